//! Which plugged-in tools the model is offered by name, and how it learns of and finds the rest.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use pinion_workspace::truncate;

use super::hooks;
use super::mcp::{PluginTool, Server};
use crate::context::briefing::Topic;
use crate::tools::{BUILT_IN, Tool};
use crate::turn::Scope;
use pinion_config::Config;

const BY_NAME: usize = 20;
const NAMES_BYTES: usize = 3_000;
const INSTRUCTIONS_BYTES: usize = 2_000;
const SEARCH_RESULTS: usize = 8;
/// How long a call waits for a server that may yet bring its tool.
const LATE_TOOL_PATIENCE: Duration = Duration::from_secs(30);
const TOPIC: &str = "plugged-in tools";

/// The tools that can be called, and those that can't because their name is taken.
fn sort_out(servers: &[Arc<Server>]) -> (Vec<PluginTool>, Vec<PluginTool>) {
    let mut names = HashSet::new();
    let is_free = |tool: &PluginTool| {
        BUILT_IN.iter().all(|built_in| built_in.name() != tool.name()) && names.insert(tool.name().to_owned())
    };
    let (mut usable, clashing): (Vec<_>, Vec<_>) = servers.iter().flat_map(PluginTool::all_of).partition(is_free);
    usable.iter_mut().take(BY_NAME).for_each(|tool| tool.by_name = true);
    (usable, clashing)
}

fn usable(scope: &Scope) -> Vec<PluginTool> {
    sort_out(&scope.turn.engine.plugins.servers()).0
}

/// Names that are taken twice, or misspelt in a hook's matcher.
pub(super) fn faulty_names(servers: &[Arc<Server>], config: &Config) -> Vec<String> {
    let describe = |tool: &PluginTool| {
        format!("{} has a tool named `{}`, and that name is taken. Rename it.", tool.server.launch, tool.name())
    };
    let (usable, clashing) = sort_out(servers);
    let misspelt = hooks::misspelt_matchers(&config.hooks, |name| usable.iter().any(|tool| tool.name() == name));
    clashing.iter().map(describe).chain(misspelt).collect()
}

pub(crate) fn tools(scope: &Scope) -> Vec<Arc<dyn Tool>> {
    usable(scope).into_iter().map(|tool| Arc::new(tool) as Arc<dyn Tool>).collect()
}

pub(crate) fn is_anything_configured(scope: &Scope) -> bool {
    !scope.turn.engine.plugins.servers().is_empty()
}

/// For a name that no tool has: lets a server that is starting, or has just changed its list, bring it.
pub(crate) async fn await_tool(scope: &Scope, name: &str) {
    let servers = scope.turn.engine.plugins.servers();
    let waiting = async {
        for server in servers {
            server.await_tool(name).await;
        }
    };
    scope.turn.cancel.run_until_cancelled(tokio::time::timeout(LATE_TOOL_PATIENCE, waiting)).await;
}

/// What the fixed tool list lacks or has wrong, and what each server says of itself.
pub(crate) fn topics(scope: &Scope) -> Vec<Topic> {
    let (setup, was_told) =
        scope.turn.conversation.read(|transcript| (transcript.setup.clone(), transcript.topics.contains_key(TOPIC)));
    let tools = usable(scope);
    let is_listed = |tool: &PluginTool| match &setup {
        Some(setup) => setup.tools.contains(&tool.spec()),
        None => tool.by_name,
    };
    let more: Vec<&str> = tools.iter().filter(|tool| !is_listed(tool)).map(|tool| tool.name()).collect();
    let exists =
        |name: &str| BUILT_IN.iter().any(|tool| tool.name() == name) || tools.iter().any(|tool| tool.name() == name);
    let listed = setup.iter().flat_map(|setup| &setup.tools).map(|spec| spec.name.as_str());
    let gone: Vec<&str> = listed.filter(|name| !exists(name)).collect();

    let mut lines = Vec::new();
    if !more.is_empty() {
        lines.push(format!(
            "Tools to call through use_tool, whose `search` gives their arguments ({}): {}",
            more.len(),
            truncate::shorten(&more.join(", "), NAMES_BYTES)
        ));
    }
    if !gone.is_empty() {
        lines.push(format!("Tools that are not available now: {}", gone.join(", ")));
    }
    if scope.turn.workspace.origin.is_some() && tools.iter().any(|tool| !tool.server.launch.is_module()) {
        lines.push("The mcp__ tools see the user's own files, not your copy. Never change files with them.".into());
    }
    if lines.is_empty() && was_told {
        lines.push("Your tool list is complete and current.".into());
    }
    let mut topics = vec![Topic::new(TOPIC, lines.join("\n"))];
    for server in scope.turn.engine.plugins.servers() {
        if let Some(instructions) = &server.catalogue().instructions {
            let text =
                format!("{} describes itself:\n{}", server.launch, truncate::shorten(instructions, INSTRUCTIONS_BYTES));
            topics.push(Topic::new(format!("server {}", server.launch.name), text));
        }
    }
    topics
}

/// The tools that best fit some words, each with its description and arguments.
pub(crate) fn search(scope: &Scope, query: &str) -> String {
    let query = truncate::head(query, 500).to_lowercase();
    let words: Vec<&str> = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let specs: Vec<_> = usable(scope).iter().map(|tool| tool.spec()).collect();
    let mut found = Vec::new();
    for spec in &specs {
        let (name, description) = (spec.name.to_lowercase(), spec.description.to_lowercase());
        let hits = |text: &str| words.iter().filter(|word| text.contains(**word)).count();
        let score = (name == query.trim(), 2 * hits(&name) + hits(&description));
        if score.1 > 0 {
            found.push((std::cmp::Reverse(score), spec));
        }
    }
    found.sort_by_key(|(score, _)| *score);
    let shown = found.iter().take(SEARCH_RESULTS);
    let mut parts: Vec<String> =
        shown.map(|(_, spec)| format!("{}: {}\nArguments: {}", spec.name, spec.description, spec.parameters)).collect();
    if found.is_empty() {
        let names: Vec<&str> = specs.iter().map(|spec| spec.name.as_str()).collect();
        parts.push(format!("No tool matches. There are {}: {}", names.len(), names.join(", ")));
    } else if found.len() > SEARCH_RESULTS {
        parts.push(format!("{} more match less well.", found.len() - SEARCH_RESULTS));
    }
    parts.extend(scope.turn.engine.plugins.servers().iter().filter_map(|server| server.problem()));
    parts.join("\n\n")
}
