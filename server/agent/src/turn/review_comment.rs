//! A comment on proposed lines, which a model may answer with one code block as it did the action
//! that made them.

use pinion_model::Message;
use pinion_protocol::FileLines;
use pinion_workspace::text::{LineMap, lines};

use super::Step;
use super::action::{ASKS_FOR_A_BLOCK, is_shown_whole};
use super::target::{self, to_lines};
use crate::error::Result;
use crate::fence;
use crate::prompt::user_message::{UserMessageBuilder, excerpt, label, language};
use crate::session::{Extent, RewriteTarget};

/// Adds the lines as they are now to the message, and makes them what a block replaces.
pub(super) fn offer_rewrite(
    step: &Step,
    about: &FileLines,
    message: &mut UserMessageBuilder,
) -> Result<()> {
    let earlier = step.turn.session.rewrite.lock().take();
    // In any other conversation, a block in a reply is an example.
    if step.stats.called_tools || step.env.model.tools && !has_asked_for_a_block(step) {
        return Ok(());
    }
    let context = step.prompt_context();
    let Ok(path) = context.readable(&about.file) else { return Ok(()) };
    let (Ok(base), Ok(source)) = (step.env.view.entry(&path), step.env.view.text(&path)) else {
        return Ok(());
    };
    let Some(end) = lines::split(&source).count().checked_sub(1) else { return Ok(()) };
    let first = (about.lines.first as usize).min(end);
    let hunk = first..(about.lines.last as usize).clamp(first, end) + 1;

    let around = target::around(&path, &source, hunk.clone());
    let mut extent =
        Extent { lines: around.clone(), shown: around, focus: Some(first), ..Extent::default() };
    if let Some(earlier) = earlier.filter(|earlier| earlier.path == path)
        && let Some(text) = step.env.roots().decode(&path, &earlier.base)
    {
        let map = LineMap::new(text.text(), &source);
        let lines = map.follow(earlier.extent.lines);
        if lines.start <= hunk.start && hunk.end <= lines.end {
            let focus = earlier.extent.focus.map(|_| first);
            extent = Extent { lines, shown: map.follow(earlier.extent.shown), focus, ..extent };
        }
    }
    if !is_shown_whole(step, &source, &step.env.mask(&source), &extent.shown) {
        return Ok(());
    }
    let lines = to_lines(&extent.lines);
    let place = label(&step.env.display(&path), lines);
    let code = fence::wrap(&excerpt(&source, lines), language(&path));
    message.sections.push(if step.env.model.tools {
        format!("With your edit, {place} is:\n{code}\n\n{ASKS_FOR_A_BLOCK}")
    } else {
        format!("The code is now:\n{code}\n\nReply with the new code only.")
    });
    context.seen().record(&path, &base)?;
    *step.turn.session.rewrite.lock() = Some(RewriteTarget { path, base, extent });
    Ok(())
}

/// The messages tell, so that it holds after a restart too.
fn has_asked_for_a_block(step: &Step) -> bool {
    step.turn.conversation().read(|transcript| {
        transcript.messages.iter().any(|message| {
            matches!(message, Message::User { .. }) && message.text().contains(ASKS_FOR_A_BLOCK)
        })
    })
}
