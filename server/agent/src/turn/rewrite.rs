//! How a reply of one code block becomes an edit.

use std::ops::Range;

use pinion_model::ModelInfo;
use pinion_protocol::{ActionKind, Level};
use pinion_workspace::entry::{Entry, FileChange};
use pinion_workspace::{text, truncate};

use super::{Input, Step, Turn, comment, placement, tool_dispatch};
use crate::error::{Error, Result};
use crate::fence;
use crate::session::{Extent, RewriteTarget};
use crate::tools::shown;

/// Models with a window this small do far better rewriting one declaration than calling tools.
const SMALL_WINDOW: u64 = 8_192;

pub(super) fn suits_a_rewrite_only(input: &Input, model: &ModelInfo, turn: &Turn) -> bool {
    let is_rewrite = match input {
        Input::Action(action) => matches!(action.action, ActionKind::Fix | ActionKind::Edit),
        Input::Resume => turn.session.rewrite.lock().is_some(),
        Input::Prompt(prompt) => prompt.about.is_some(),
        Input::Compact | Input::Check(_) | Input::CheckAgain(_) => false,
    };
    is_rewrite && model.context_window <= SMALL_WINDOW
}

/// A small model goes on to explain its block, slowly, so its reply is taken to end at the closing
/// fence.
pub(super) fn ends_at_first_block(step: &Step) -> bool {
    step.only_rewrites() && step.env.model.context_window <= SMALL_WINDOW
}

pub(super) fn repair_instruction(step: &Step) -> &'static str {
    if step.only_rewrites() {
        "That is still wrong. Reply with the corrected code only."
    } else {
        "Find the cause and mend it. Don't weaken the check."
    }
}

/// Turns a final reply of one code block into an edit, if the conversation is about a rewrite.
pub(super) async fn apply_reply(step: &mut Step<'_>, reply: &str) -> Result<()> {
    let turn = step.turn;
    comment::remove_after_tools(step).await?;
    let Some(mut rewrite) = turn.session.rewrite.lock().clone() else { return Ok(()) };
    let roots = step.env.roots().clone();
    if step.stats.called_tools {
        return Ok(());
    }
    let Some(block) = code_in(reply, &rewrite) else {
        turn.conversation().notice(
            Level::Warning,
            "The reply was not one code block, so nothing was changed.",
            &[],
        );
        return Ok(());
    };
    let text_of = |entry: &Entry| {
        roots.decode(&rewrite.path, entry).map(text::Decoded::into_text).unwrap_or_default()
    };
    let old = text_of(&rewrite.base);
    let (range, block) = placement::place(&old, &rewrite.extent, &block);
    let raw = roots.raw_file(&rewrite.path, rewrite.base.bytes().unwrap_or_default());
    let bytes = text::replace_lines(raw, range.clone(), &block);
    let after = rewrite.base.with_bytes(bytes.map_err(|error| {
        Error::Failed(format!(
            "The fix can't be applied: {}",
            truncate::shorten(&error.to_string(), 500)
        ))
    })?);
    if after == rewrite.base {
        turn.conversation().notice(Level::Info, "The model left the code as it was.", &[]);
        return Ok(());
    }
    if drops_unseen_lines(step, &rewrite, &old, &range, &block) {
        return Err(Error::Failed(
            "The fix can't be applied: the model no longer has the code in view. Run the action again.".into(),
        ));
    }
    let after = comment::removed(step, &after).unwrap_or(after);
    let change = FileChange {
        path: rewrite.path.clone(),
        before: rewrite.base.clone(),
        after: after.clone(),
    };
    tool_dispatch::run_rewrite(step, change).await?;

    // A failed check or a comment may bring another block for the same lines.
    let old_count = text::lines::split(&old).count();
    let new_count = text::lines::split(&text_of(&after)).count();
    let grown = |lines: &Range<usize>| {
        let end = lines.end.max(range.end).min(old_count) + new_count;
        lines.start.min(range.start)..end.saturating_sub(old_count)
    };
    rewrite.extent = Extent {
        lines: grown(&rewrite.extent.lines),
        shown: grown(&rewrite.extent.shown),
        focus: rewrite.extent.focus,
        ..Extent::default()
    };
    rewrite.base = after;
    *turn.session.rewrite.lock() = Some(rewrite);
    Ok(())
}

/// The reply's one block. A comment quotes a diff, and a diff in answer to it is no code.
fn code_in(reply: &str, rewrite: &RewriteTarget) -> Option<String> {
    let is_diff = |name: &str| ["diff", "patch"].contains(&name);
    let edits_a_diff = rewrite.path.extension().and_then(|it| it.to_str()).is_some_and(is_diff);
    if fence::first_language(reply).is_some_and(is_diff) && !edits_a_diff {
        return None;
    }
    fence::only_block(reply).filter(|block| !block.trim().is_empty())
}

/// The lines were sent whole, but a compaction may have dropped them since.
fn drops_unseen_lines(
    step: &Step,
    rewrite: &RewriteTarget,
    source: &str,
    range: &Range<usize>,
    block: &str,
) -> bool {
    let lines = text::lines::whole(source);
    let old: String = lines.into_iter().take(range.end).skip(range.start).collect();
    let conversation = step.turn.conversation();
    !shown::dropped_unseen(conversation, &step.env, &rewrite.path, &old, block).is_empty()
}
