//! The system text and the tool list. Both stay fixed until a compaction or a change of model.

use std::sync::Arc;

use pinion_exec::process::Shell;
use pinion_protocol::Access;

use crate::Result;
use crate::conversation::{Body, Setup};
use crate::turn::Scope;

const AGENT: &str = include_str!("system.md");

/// Short, because the models that get it read slowly and are easily led astray.
const WITHOUT_TOOLS: &str = "You are Pinion, an expert programmer. Answer briefly and exactly. \
    You can't read files or run commands; you see only what the user sends.";
const REWRITER: &str = "You fix bugs. Reply with only the corrected code, in one fenced block.";

/// The conversation's set-up, made anew if it was for another model or kind of work.
pub(crate) fn setup(scope: &Scope) -> Result<Arc<Setup>> {
    let kind = match (scope.model.tools, scope.turn.only_reads()) {
        (false, _) if scope.only_rewrites() => "rewrite",
        (false, _) => "chat",
        (true, true) => "read",
        (true, false) => "edit",
    };
    // The system text names the root, and a task's conversation can go on after its copy has gone.
    let place = if scope.turn.workspace.origin.is_some() { " in a copy" } else { "" };
    let purpose = format!("{} {kind}{place}", scope.model.qualified_id());
    let stored = scope.turn.conversation.read(|transcript| transcript.setup.clone());
    if let Some(setup) = stored.filter(|setup| setup.purpose == purpose) {
        return Ok(setup);
    }
    let setup = Arc::new(if scope.model.tools {
        let tools = scope
            .tools()
            .into_iter()
            .filter(|tool| tool.is_offered(scope) && !(scope.turn.only_reads() && tool.access() == Access::Write));
        let system = format!("{AGENT}\n{}", environment(scope));
        Setup { purpose, system, tools: tools.map(|tool| tool.spec()).collect() }
    } else {
        Setup {
            purpose,
            system: if scope.only_rewrites() { REWRITER } else { WITHOUT_TOOLS }.into(),
            tools: Vec::new(),
        }
    });
    scope.turn.conversation.record(Body::Setup(setup.clone()))?;
    Ok(setup)
}

/// Last in the system text, since it differs between conversations.
fn environment(scope: &Scope) -> String {
    let project = &scope.config.project;
    let shell = Shell::choose(scope.config.tools.terminal.shell.as_deref());
    let for_all = |command| pinion_config::project::narrow(command, &scope.roots().primary(), &[]);
    let facts = [
        ("Workspace", Some(format!("{} (paths are relative to it)", scope.roots().primary().display()))),
        ("Project", project.name.clone()),
        ("Language", project.language.clone()),
        ("Build command", project.build_command.as_deref().map(for_all)),
        ("Test command", project.test_command.as_deref().map(for_all)),
        ("OS", Some(std::env::consts::OS.to_owned())),
        ("Shell", Some(shell.description())),
        ("Date", Some(jiff::Timestamp::now().strftime("%F").to_string())),
    ];
    let lines: Vec<String> = facts.into_iter().filter_map(|(name, fact)| Some(format!("{name}: {}", fact?))).collect();
    lines.join("\n")
}
