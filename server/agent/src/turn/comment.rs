//! Removes a `pinion:` comment once the edit that it asked for is made, if the model has not.

use pinion_workspace::entry::{Entry, FileChange};
use pinion_workspace::text;

use super::comment_source::CommentSource;
use super::{Step, tool_dispatch};
use crate::error::Result;
use crate::instruction_comment;

/// The file without the turn's comment. Nothing if there is none to remove.
pub(super) fn removed(step: &Step, file: &Entry) -> Option<Entry> {
    let CommentSource { path, line, instruction, count } = step.comment.clone()?;
    let raw = step.env.roots().raw_file(&path, file.bytes()?);
    let old =
        raw.decode().filter(|old| instruction_comment::count(old.text(), &instruction) >= count)?;
    let new = instruction_comment::remove(old.text(), &instruction, line)?;
    Some(file.with_bytes(text::rewrite(raw, &new).ok()?))
}

/// After the model's own edits by tool.
pub(super) async fn remove_after_tools(step: &mut Step<'_>) -> Result<()> {
    let Some(CommentSource { path, .. }) = step.comment.clone() else { return Ok(()) };
    if !step.stats.called_tools || !step.turn.review().await?.state.this_turn.edited {
        return Ok(());
    }
    let Ok(before) = step.env.view.entry(&path) else { return Ok(()) };
    let Some(after) = removed(step, &before) else { return Ok(()) };
    tool_dispatch::run_rewrite(step, FileChange { path, before, after }).await
}
