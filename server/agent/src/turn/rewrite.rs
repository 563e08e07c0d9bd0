//! How a reply of one code block becomes an edit.

use pinion_model::ModelInfo;
use pinion_protocol::{ActionKind, Level};
use pinion_workspace::entry::FileChange;
use pinion_workspace::{text, truncate};

use super::{Input, Step, Turn, comment, tool_dispatch};
use crate::error::{Error, Result};
use crate::fence;
use crate::session::RewriteTarget;
use crate::tools::shown;

/// Models with a window this small do far better rewriting one declaration than calling tools.
const SMALL_WINDOW: u64 = 8_192;

pub(super) fn suits_a_rewrite_only(input: &Input, model: &ModelInfo, turn: &Turn) -> bool {
    let is_rewrite = match input {
        Input::Action(action) => matches!(action.action, ActionKind::Fix | ActionKind::Edit),
        Input::Resume => turn.session.rewrite.lock().is_some(),
        Input::Prompt(_) | Input::Compact | Input::Check(_) | Input::CheckAgain(_) => false,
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
    let old_lines = roots
        .decode(&rewrite.path, &rewrite.base)
        .map_or(0, |old| text::lines::split(old.text()).count());
    if step.stats.called_tools {
        return Ok(());
    }
    let Some(block) = fence::only_block(reply).filter(|block| !block.trim().is_empty()) else {
        turn.conversation().notice(
            Level::Warning,
            "The reply was not one code block, so nothing was changed.",
            &[],
        );
        return Ok(());
    };
    let range = rewrite.lines.start..rewrite.lines.end.min(old_lines);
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
    if drops_unseen_lines(step, &rewrite, &block) {
        return Err(Error::Failed(
            "The fix can't be applied: the model no longer has the code in view. Run the action again.".into(),
        ));
    }
    let after = comment::removed(step, &after).unwrap_or(after);
    tool_dispatch::run_rewrite(
        step,
        FileChange { path: rewrite.path.clone(), before: rewrite.base, after: after.clone() },
    )
    .await?;
    let new_lines =
        roots.decode(&rewrite.path, &after).map_or(0, |new| text::lines::split(new.text()).count());
    rewrite.lines = range.start..(range.end + new_lines).saturating_sub(old_lines);
    rewrite.base = after;
    *turn.session.rewrite.lock() = Some(rewrite);
    Ok(())
}

/// The lines were sent whole, but a compaction may have dropped them since.
fn drops_unseen_lines(step: &Step, rewrite: &RewriteTarget, block: &str) -> bool {
    let Some(file) = step.env.roots().decode(&rewrite.path, &rewrite.base) else { return false };
    let lines = text::lines::whole(file.text());
    let old: String = lines.into_iter().take(rewrite.lines.end).skip(rewrite.lines.start).collect();
    let conversation = step.turn.conversation();
    !shown::dropped_unseen(conversation, &step.env, &rewrite.path, &old, block).is_empty()
}
