//! Actions on code, such as "Fix this": what the model is sent, and how a reply of one code block becomes an edit.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_model::ModelInfo;
use pinion_protocol::{ActionKind, ActionParams, Level, Lines};
use pinion_workspace::entry::{Entry, FileChange};
use pinion_workspace::{budget, syntax, text};

use super::{Input, Scope, Turn, TurnOptions, route};
use crate::context::request::{Draft, excerpt, label, language};
use crate::{Conversation, Engine, Error, Result, Workspace, fence};

/// Models with a window this small do far better rewriting one declaration than calling tools.
const SMALL_WINDOW: u64 = 8_192;
/// Further tries after the editor still shows the problem.
const MAX_FOLLOW_UPS: u32 = 2;

/// The lines that a reply's code block replaces.
#[derive(Clone)]
pub(crate) struct Rewrite {
    action: ActionParams,
    path: PathBuf,
    /// The file as the model knows it. What the user types meanwhile is merged in.
    base: Entry,
    lines: Range<usize>,
    follow_ups: u32,
}

pub(super) fn title(action: &ActionParams, workspace: &Workspace) -> String {
    let name = workspace.resolve(&action.file).map_or(action.file.clone(), |path| workspace.roots.display(path.real()));
    let place = label(&name, action.lines);
    let problem = action.diagnostics.iter().flatten().next().map(|problem| problem.message.as_str());
    let subject = match action.action {
        ActionKind::Fix => format!("Fix {place}"),
        ActionKind::FixAll => return format!("Fix all problems in {name}"),
        ActionKind::Explain => format!("Explain {place}"),
        ActionKind::Refactor => format!("Refactor {place}"),
        ActionKind::Test => format!("Write tests for {place}"),
        ActionKind::Edit => format!("Edit {place}"),
    };
    action.instruction.as_deref().or(problem).map_or(subject.clone(), |detail| format!("{subject}: {detail}"))
}

pub(super) fn suits_a_rewrite_only(input: &Input, model: &ModelInfo, turn: &Turn) -> bool {
    let is_rewrite = match input {
        Input::Action(action) => matches!(action.action, ActionKind::Fix | ActionKind::Edit),
        Input::Resume => turn.conversation.rewrite.lock().is_some(),
        Input::Prompt(_) | Input::Compact => false,
    };
    is_rewrite && model.context_window <= SMALL_WINDOW
}

pub(super) async fn draft(scope: &Scope, action: ActionParams) -> Result<Draft> {
    let path = scope.readable(&action.file)?;
    let name = scope.display(&path);
    let unreadable = |error| Error::Usage(format!("{name} {error}."));
    let (base, source) = (scope.view.entry(&path).map_err(unreadable)?, scope.view.text(&path).map_err(unreadable)?);
    let lines = target(&action, &path, &source).map_err(|count| {
        Error::Usage(format!("{name} has {count} lines, so there is no line {}.", u64::from(action.lines.first) + 1))
    })?;
    let code = excerpt(&source, lines);
    let shown_whole = code.len() <= scope.output_limit();

    let mut draft = Draft { shown: title(&action, &scope.turn.workspace), ..Draft::default() };
    for (place, definition) in definitions_used(scope, &path, lines) {
        draft
            .sections
            .push(format!("For reference, {place}:\n{}", fence::wrap(&scope.mask(&definition), language(&path))));
    }
    draft.quote(scope, label(&name, lines), &code, language(&path));
    let problems = match action.diagnostics.clone().filter(|given| !given.is_empty()) {
        Some(given) => given,
        None if action.action == ActionKind::FixAll => {
            scope.problems(std::slice::from_ref(&path), false).await.unwrap_or_default()
        }
        None => Vec::new(),
    };
    if !problems.is_empty() {
        draft.sections.push(format!("Problems:\n{}", scope.mask(&scope.describe_problems(&problems))));
    }
    // A block made from masked or shortened code would write the mask, or drop the rest.
    let rewrites = shown_whole
        && scope.mask(&code) == code
        && match action.action {
            ActionKind::Fix | ActionKind::Edit | ActionKind::Refactor => true,
            ActionKind::FixAll => !scope.model.tools,
            ActionKind::Explain | ActionKind::Test => false,
        };
    draft.sections.push(instruction(&action, rewrites, scope.model.tools));
    scope.saw(&path, &base)?;

    let mut rewrite = scope.turn.conversation.rewrite.lock();
    let follow_ups = rewrite.take().filter(|earlier| earlier.path == path).map_or(0, |earlier| earlier.follow_ups);
    let lines = lines.first as usize..lines.last as usize + 1;
    *rewrite = rewrites.then_some(Rewrite { action, path, base, lines, follow_ups });
    Ok(draft)
}

/// The lines that an action is about. The error is the file's count of lines.
fn target(action: &ActionParams, path: &Path, source: &str) -> Result<Lines, u32> {
    let count = u32::try_from(text::lines::split(source).count()).unwrap_or(u32::MAX);
    // An editor's cursor can stand on the empty line after the last line end.
    if action.lines.first > count {
        return Err(count);
    }
    let end = count.saturating_sub(1);
    let given = Lines {
        first: action.lines.first.min(end),
        last: action.lines.last.clamp(action.lines.first, u32::MAX).min(end),
    };
    Ok(match action.action {
        ActionKind::FixAll => Lines { first: 0, last: end },
        ActionKind::Edit | ActionKind::Explain if given.last > given.first => given,
        _ => {
            let around = |line: u32| declaration(path, source, line).unwrap_or(Lines { first: line, last: line });
            let (top, bottom) = (around(given.first), around(given.last));
            Lines { first: top.first.min(bottom.first), last: top.last.max(bottom.last) }
        }
    })
}

fn declaration(path: &Path, source: &str, line: u32) -> Option<Lines> {
    let found = syntax::declaration_at(path, source, line as usize + 1)?.lines;
    let from_zero = |line: usize| u32::try_from(line.saturating_sub(1)).ok();
    Some(Lines { first: from_zero(*found.start())?, last: from_zero(*found.end())? })
}

/// The place and text of each definition that the lines use.
fn definitions_used(scope: &Scope, path: &Path, lines: Lines) -> Vec<(String, String)> {
    let (index, lines) =
        (scope.turn.workspace.index(&scope.config), lines.first as usize + 1..=lines.last as usize + 1);
    let used = tokio::task::block_in_place(|| {
        index.definitions_used(&scope.view, path, &lines, &|it| scope.policy.may_show(it))
    });
    used.into_iter().map(|it| (format!("{}:{}", scope.display(&it.path), it.lines.start()), it.text)).collect()
}

fn instruction(action: &ActionParams, rewrites: bool, has_tools: bool) -> String {
    let task = match action.action {
        ActionKind::Fix => "Fix this code, at the cause of its problem.",
        ActionKind::FixAll => "Fix every problem in this file.",
        ActionKind::Explain => "Explain what this code does, and why.",
        ActionKind::Refactor => "Refactor this code to be clearer, keeping its behaviour.",
        ActionKind::Test => "Write tests for this code.",
        ActionKind::Edit => "Change this code as follows.",
    };
    let form = match (rewrites, has_tools) {
        (false, _) => None,
        (true, false) => Some("Reply with the whole corrected code in one fenced code block, and nothing else."),
        (true, true) => Some(
            "If only these lines need to change, reply with their whole new text in one fenced code block, which \
             replaces them. Otherwise use your tools.",
        ),
    };
    [Some(task), action.instruction.as_deref(), form].into_iter().flatten().collect::<Vec<_>>().join("\n")
}

pub(super) fn repair_instruction(scope: &Scope) -> &'static str {
    if scope.turn.conversation.rewrite.lock().is_some() && !scope.model.tools {
        "Your code is still wrong. Reply with the whole corrected code in one fenced code block, and nothing else."
    } else {
        "Find the cause and mend it. Don't weaken the check."
    }
}

/// Turns a final reply of one code block into an edit, if the conversation is about a rewrite.
pub(super) async fn apply_reply(scope: &Scope, reply: &str) -> Result<()> {
    let turn = &scope.turn;
    let Some(mut rewrite) = turn.conversation.rewrite.lock().clone() else { return Ok(()) };
    let old_lines = rewrite.base.bytes().and_then(text::decode).map_or(0, |old| text::lines::split(old.text()).count());
    let used_tools = turn.tally.lock().called_tools;
    let Some(block) = fence::only_block(reply).filter(|block| !block.trim().is_empty() && !used_tools) else {
        if !used_tools {
            turn.conversation.notice(Level::Warning, "The reply was not one code block, so nothing was changed.", &[]);
        }
        return Ok(());
    };
    let range = rewrite.lines.start..rewrite.lines.end.min(old_lines);
    let bytes = text::replace_lines(&rewrite.path, rewrite.base.bytes().unwrap_or_default(), range.clone(), &block);
    let after = rewrite.base.with_bytes(bytes.map_err(|error| {
        Error::Failed(format!("The fix can't be applied: {}", budget::shorten(&error.to_string(), 500)))
    })?);
    if after == rewrite.base {
        turn.conversation.notice(Level::Info, "The model left the code as it was.", &[]);
        return Ok(());
    }
    route::run_rewrite(scope, FileChange { path: rewrite.path.clone(), before: rewrite.base, after: after.clone() })
        .await?;
    let new_lines = after.bytes().and_then(text::decode).map_or(0, |new| text::lines::split(new.text()).count());
    rewrite.lines = range.start..(range.end + new_lines).saturating_sub(old_lines);
    rewrite.base = after;
    *turn.conversation.rewrite.lock() = Some(rewrite);
    Ok(())
}

impl Engine {
    /// Once a fix has landed: says whether the editor's problem is gone, and tries again if it is not.
    pub(crate) fn follow_up_fix(self: &Arc<Self>, conversation: &Arc<Conversation>) {
        let is_open = conversation.review().is_some_and(|review| review.kind == pinion_protocol::ReviewKind::Pending);
        if is_open || conversation.status().busy {
            return;
        }
        let Some(mut rewrite) = conversation.rewrite.lock().take() else { return };
        let (engine, conversation) = (self.clone(), conversation.clone());
        tokio::spawn(async move {
            let fixed = rewrite.action.diagnostics.take().filter(|fixed| !fixed.is_empty())?;
            let mut left = engine.workspace.editor()?.diagnostics(std::slice::from_ref(&rewrite.path), true).await?;
            let source = engine.workspace.view().text(&rewrite.path).ok()?;
            let first = u32::try_from(rewrite.lines.start).ok()?;
            let lines = declaration(&rewrite.path, &source, first).unwrap_or(rewrite.action.lines);
            left.retain(|problem| {
                (lines.first..=lines.last).contains(&problem.line)
                    && fixed.iter().any(|old| old.message == problem.message)
            });
            let Some(line) = left.first().map(|problem| problem.line) else {
                conversation.notice(Level::Info, "The problem is gone.", &[]);
                return None;
            };
            if rewrite.follow_ups >= MAX_FOLLOW_UPS {
                conversation.notice(Level::Warning, "The problem is still there. Try a stronger model.", &[]);
                return None;
            }
            conversation.notice(Level::Warning, "The problem is still there, so Pinion tries again.", &[]);
            let action = ActionParams {
                lines: Lines { first: line, last: line },
                diagnostics: Some(left),
                ..rewrite.action.clone()
            };
            rewrite.follow_ups += 1;
            *conversation.rewrite.lock() = Some(rewrite);
            let options = TurnOptions::for_action(action.action);
            engine.start_turn(&conversation, Input::Action(action), options).ok().map(drop)
        });
    }
}
