//! How a reply of one code block becomes an edit, and what follows once that has landed.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use pinion_model::ModelInfo;
use pinion_protocol::{ActionKind, ActionParams, Level, Lines};
use pinion_workspace::entry::{Entry, FileChange};
use pinion_workspace::{diff, text, truncate};

use super::action::declaration;
use super::{Input, Scope, Turn, TurnOptions, comment, route};
use crate::{Conversation, Engine, Error, Result, fence};

/// Models with a window this small do far better rewriting one declaration than calling tools.
const SMALL_WINDOW: u64 = 8_192;
/// Further tries after the editor still shows the problem.
const MAX_FOLLOW_UPS: u32 = 2;

/// The lines that a reply's code block replaces.
#[derive(Clone)]
pub(crate) struct Rewrite {
    pub(super) action: ActionParams,
    pub(super) path: PathBuf,
    /// The file as the model knows it. What the user types meanwhile is merged in.
    pub(super) base: Entry,
    pub(super) lines: Range<usize>,
    pub(super) follow_ups: u32,
}

pub(super) fn suits_a_rewrite_only(input: &Input, model: &ModelInfo, turn: &Turn) -> bool {
    let is_rewrite = match input {
        Input::Action(action) => matches!(action.action, ActionKind::Fix | ActionKind::Edit),
        Input::Resume => turn.conversation.rewrite.lock().is_some(),
        Input::Prompt(_) | Input::Compact | Input::Check(_) => false,
    };
    is_rewrite && model.context_window <= SMALL_WINDOW
}

impl Rewrite {
    /// Where the lines begin after what the user has typed above them.
    fn first_line_in(&self, now: &Entry) -> usize {
        let above = diff::hunks(&self.base, now).into_iter().rfind(|hunk| hunk.old_lines.end <= self.lines.start);
        above.map_or(self.lines.start, |hunk| hunk.new_lines.end + (self.lines.start - hunk.old_lines.end))
    }
}

impl Scope {
    /// Whether all that is wanted of the model is one code block.
    pub fn only_rewrites(&self) -> bool {
        !self.model.tools && self.turn.conversation.rewrite.lock().is_some()
    }

    /// A small model goes on to explain its block, slowly, so its reply is taken to end at the closing fence.
    pub(super) fn ends_at_first_block(&self) -> bool {
        self.only_rewrites() && self.model.context_window <= SMALL_WINDOW
    }
}

pub(super) fn repair_instruction(scope: &Scope) -> &'static str {
    if scope.only_rewrites() {
        "That is still wrong. Reply with the corrected code only."
    } else {
        "Find the cause and mend it. Don't weaken the check."
    }
}

/// Turns a final reply of one code block into an edit, if the conversation is about a rewrite.
pub(super) async fn apply_reply(scope: &Scope, reply: &str) -> Result<()> {
    let turn = &scope.turn;
    comment::remove_after_tools(scope).await?;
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
        Error::Failed(format!("The fix can't be applied: {}", truncate::shorten(&error.to_string(), 500)))
    })?);
    if after == rewrite.base {
        turn.conversation.notice(Level::Info, "The model left the code as it was.", &[]);
        return Ok(());
    }
    let after = comment::removed(scope, &after).unwrap_or(after);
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
            let first =
                u32::try_from(rewrite.first_line_in(&engine.workspace.view().entry(&rewrite.path).ok()?)).ok()?;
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
