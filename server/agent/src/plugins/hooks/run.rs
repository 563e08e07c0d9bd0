//! Running one hook, and reading its answer from its exit code and output.

use std::sync::Arc;

use pinion_config::home::Home;
use pinion_config::permission::Grant;
use pinion_config::{Hook, HookEvent};
use pinion_exec::process::End;
use pinion_workspace::truncate;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::session::Workspace;
use crate::tools::{Commands, ToolEnv};

const REASON_BYTES: usize = 4_000;
const BLOCK: i32 = 2;
/// What a shell exits with when it can't find or run a program.
const NOT_STARTED: [i32; 2] = [126, 127];

/// Where hooks run: in a turn, or after a review when the turn is over.
pub(crate) struct HookContext {
    pub(super) env: ToolEnv,
    pub(super) cancel: CancellationToken,
    commands: Commands,
    conversation_id: String,
}

/// What a hook said is masked in each of these.
pub(super) enum Verdict {
    /// With what it adds for the model, which may be nothing.
    Pass(String),
    Ask(String),
    Block(String),
    /// It ended with a code that means nothing. The text completes "The hook …".
    Failed(String),
    /// It gave no answer at all. The text completes "The hook …".
    Broken(String),
}

impl HookContext {
    pub fn new(
        workspace: &Arc<Workspace>,
        home: &Home,
        env: &ToolEnv,
        conversation_id: &str,
        cancel: &CancellationToken,
    ) -> HookContext {
        HookContext {
            commands: Commands::new(workspace, home, env, grant(), cancel.clone()),
            env: env.clone(),
            cancel: cancel.clone(),
            conversation_id: conversation_id.into(),
        }
    }

    pub(super) async fn run(&self, hook: &Hook, mut input: Value) -> Verdict {
        let command = match &hook.command {
            Ok(command) => command,
            Err(problem) => return Verdict::Broken(format!("is invalid: {problem}.")),
        };
        let root = self.env.roots().primary();
        let folder = root.to_string_lossy().into_owned();
        input["hook_event_name"] = hook.event.name().into();
        input["session_id"] = self.conversation_id.as_str().into();
        input["cwd"] = folder.as_str().into();
        let mut spec = self.commands.spec(&command.text, root);
        spec.timeout = command.timeout;
        spec.stdin = format!("{input}\n").into_bytes();
        spec.env.push(("CLAUDE_PROJECT_DIR".into(), folder));
        match self.commands.run(spec, &mut |_| {}).await {
            Ok(outcome) => self.judge(
                hook.event,
                outcome.end,
                &outcome.stdout.to_string(),
                &outcome.stderr.to_string(),
            ),
            Err(error) => Verdict::Broken(format!("could not start: {error}.")),
        }
    }

    fn judge(&self, event: HookEvent, end: End, stdout: &str, stderr: &str) -> Verdict {
        let (stdout, stderr) = (stdout.trim(), stderr.trim());
        let how = |what: String| format!("{what}. {}", self.quote(stderr)).trim_end().to_owned();
        match end {
            End::Exited(0) => self.read_answer(event, stdout),
            End::Exited(BLOCK) => Verdict::Block(self.reason(&[Some(stderr), Some(stdout)])),
            End::Exited(code) if NOT_STARTED.contains(&code) => {
                Verdict::Broken(how("could not start".into()))
            }
            // A shell reports a program that a signal killed as 128 and the signal's number.
            End::Exited(1..=128) => Verdict::Failed(how(end.to_string())),
            _ => Verdict::Broken(how(end.to_string())),
        }
    }

    /// Claude Code's hooks may answer in JSON. Other output counts only from a hook on the user's
    /// message.
    fn read_answer(&self, event: HookEvent, stdout: &str) -> Verdict {
        let Ok(answer @ Value::Object(_)) = serde_json::from_str::<Value>(stdout) else {
            return Verdict::Pass(if event == HookEvent::UserPromptSubmit {
                self.mask(stdout)
            } else {
                String::new()
            });
        };
        let specific = &answer["hookSpecificOutput"];
        let reasons =
            [&specific["permissionDecisionReason"], &answer["reason"], &answer["stopReason"]];
        let why = || self.reason(&reasons.map(Value::as_str));
        match specific["permissionDecision"].as_str().or(answer["decision"].as_str()) {
            Some("deny" | "block") => Verdict::Block(why()),
            _ if answer["continue"] == false && event != HookEvent::Stop => Verdict::Block(why()),
            Some("ask") => Verdict::Ask(why()),
            _ => {
                Verdict::Pass(self.mask(specific["additionalContext"].as_str().unwrap_or_default()))
            }
        }
    }

    fn reason(&self, candidates: &[Option<&str>]) -> String {
        let first = candidates.iter().flatten().find(|text| !text.is_empty());
        first.map_or_else(|| "it gave no reason.".into(), |text| self.quote(text))
    }

    /// Masked before it is cut, since half of a secret would not be known for one.
    fn quote(&self, text: &str) -> String {
        truncate::head_and_tail(&self.mask(text), REASON_BYTES).into()
    }

    fn mask(&self, text: &str) -> String {
        self.env.masker.mask_output(text, &grant())
    }
}

/// A hook runs outside the sandbox, so it may have read any denied file.
fn grant() -> Grant {
    Grant { unsandboxed: true, may_read_secrets: true, ..Grant::default() }
}
