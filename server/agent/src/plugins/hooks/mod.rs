//! Hooks: the user's shell commands at four points of a turn. They can stop things and add to them,
//! never allow them.
//!
//! Each function here runs the hooks of one event and returns an [`Outcome`], which the turn
//! records.

mod run;
mod tool_use;

use pinion_config::{Hook, HookEvent};
use serde_json::{Value, json};

pub(crate) use self::run::HookContext;
use self::run::Verdict;
pub(crate) use self::tool_use::{ToolUse, misspelt_matchers};

/// How often `Stop` hooks may send one turn back to work.
const MAX_CONTINUATIONS: u32 = 5;

/// What the hooks of one event said. Each text is a whole message, and is masked.
#[derive(Default)]
pub(crate) struct Outcome {
    /// For the user: hooks that did not work.
    pub warnings: Vec<String>,
    /// For the model.
    pub remarks: Vec<String>,
    /// Why a hook wants the user asked.
    pub ask_reason: Option<String>,
    /// Why a hook stops the call or the message. No later hook has run.
    pub block_reason: Option<String>,
}

impl Outcome {
    /// An invalid hook was named when the config was read, and one that the user stopped is not at
    /// fault.
    fn warn(&mut self, context: &HookContext, hook: &Hook, how: &str) {
        if hook.command.is_ok() && !context.cancel.is_cancelled() {
            self.warnings.push(format!("The hook `{}` {how}", hook.name));
        }
    }

    /// One that was held when the config was read has been named.
    fn warn_of_trust(&mut self, hook: &Hook, why: &str) {
        if hook.held.is_none() {
            let name = &hook.name;
            self.warnings.push(format!(
                "The hook `{name}` is not run: it {why}. Read that, then run `pinion trust`."
            ));
        }
    }
}

/// The `PreToolUse` hooks. One that gives no answer blocks the call.
pub(crate) async fn before_tool(context: &HookContext, tool: &ToolUse) -> Outcome {
    let mut outcome = Outcome::default();
    for hook in context.env.config.hooks.on(HookEvent::PreToolUse) {
        let name = &hook.name;
        for input in tool.as_seen_by(hook) {
            match context.run(hook, input).await {
                Verdict::Pass(text) if text.is_empty() => {}
                Verdict::Pass(text) => outcome.remarks.push(format!("A hook adds: {text}")),
                Verdict::Ask(why) => {
                    outcome.ask_reason = Some(format!("The hook `{name}` asks: {why}"))
                }
                Verdict::Block(why) => {
                    outcome.block_reason =
                        Some(format!("The hook `{name}` blocked this call: {why}"));
                }
                Verdict::Held(why) => {
                    outcome.warn_of_trust(hook, &why);
                    outcome.block_reason = Some(format!(
                        "This call was blocked, because the hook `{name}` that guards it can't run: it {why}.\n\
                         The user must run `pinion trust`, or change the hook."
                    ));
                }
                Verdict::Failed(how) => outcome.warn(context, hook, &how),
                Verdict::Broken(how) => {
                    outcome.warn(context, hook, &how);
                    outcome.block_reason = Some(format!(
                        "This call was blocked, because the hook `{name}` that guards it {how}\n\
                         The user must mend the hook."
                    ));
                }
            }
            if outcome.block_reason.is_some() || context.cancel.is_cancelled() {
                return outcome;
            }
        }
    }
    outcome
}

/// The `PostToolUse` hooks that are due, each with its input.
pub(crate) struct AfterTool<'a> {
    context: &'a HookContext,
    due: Vec<(&'a Hook, Value)>,
}

impl<'a> AfterTool<'a> {
    pub fn of(context: &'a HookContext, tools: &[ToolUse]) -> AfterTool<'a> {
        let mut due = Vec::new();
        for tool in tools {
            for hook in context.env.config.hooks.on(HookEvent::PostToolUse) {
                due.extend(tool.as_seen_by(hook).into_iter().map(|input| (hook, input)));
            }
        }
        AfterTool { context, due }
    }

    pub fn is_empty(&self) -> bool {
        self.due.is_empty()
    }

    pub fn add_response(&mut self, output: &str, success: bool) {
        let response = json!({ "output": self.context.env.mask(output), "success": success });
        for (_, input) in &mut self.due {
            input["tool_response"] = response.clone();
        }
    }

    pub async fn run(self) -> Outcome {
        let mut outcome = Outcome::default();
        for (hook, input) in self.due {
            match self.context.run(hook, input).await {
                Verdict::Pass(text) if text.is_empty() => {}
                Verdict::Pass(text) | Verdict::Ask(text) | Verdict::Block(text) => {
                    outcome.remarks.push(format!("The hook `{}` says: {text}", hook.name));
                }
                Verdict::Held(why) => outcome.warn_of_trust(hook, &why),
                Verdict::Failed(how) | Verdict::Broken(how) => {
                    outcome.warn(self.context, hook, &how)
                }
            }
        }
        outcome
    }
}

/// The `UserPromptSubmit` hooks. Their remarks are what they printed, to go with the message.
pub(crate) async fn before_message(context: &HookContext, message: &str) -> Outcome {
    let mut outcome = Outcome::default();
    for hook in valid_hooks(context, HookEvent::UserPromptSubmit) {
        match context.run(hook, json!({ "prompt": message })).await {
            Verdict::Pass(text) if text.is_empty() => {}
            Verdict::Pass(text) => outcome.remarks.push(text),
            Verdict::Ask(why) | Verdict::Block(why) => {
                let name = &hook.name;
                outcome.block_reason = Some(format!(
                    "The hook `{name}` blocked the message, so it was not sent: {why}"
                ));
                break;
            }
            Verdict::Held(why) => outcome.warn_of_trust(hook, &why),
            Verdict::Failed(how) | Verdict::Broken(how) => outcome.warn(context, hook, &how),
        }
    }
    outcome
}

/// The `Stop` hooks. Any remark sends the model back to work, which has happened `continuations`
/// times in this turn.
pub(crate) async fn before_stopping(context: &HookContext, continuations: u32) -> Outcome {
    let mut outcome = Outcome::default();
    for hook in valid_hooks(context, HookEvent::Stop) {
        match context.run(hook, json!({ "stop_hook_active": continuations > 0 })).await {
            Verdict::Pass(_) | Verdict::Ask(_) => {}
            Verdict::Block(why) if continuations >= MAX_CONTINUATIONS => {
                let how = format!(
                    "still objects after {MAX_CONTINUATIONS} more tries, so the turn ends: {why}"
                );
                outcome.warn(context, hook, &how);
            }
            Verdict::Block(why) => {
                outcome
                    .remarks
                    .push(format!("The hook `{}` says that you are not done: {why}", hook.name));
            }
            Verdict::Held(why) => outcome.warn_of_trust(hook, &why),
            Verdict::Failed(how) | Verdict::Broken(how) => outcome.warn(context, hook, &how),
        }
    }
    outcome
}

pub(crate) fn has_stop_hooks(context: &HookContext) -> bool {
    !valid_hooks(context, HookEvent::Stop).is_empty()
}

fn valid_hooks(context: &HookContext, event: HookEvent) -> Vec<&Hook> {
    context.env.config.hooks.on(event).filter(|hook| hook.command.is_ok()).collect()
}
