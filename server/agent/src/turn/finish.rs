//! The end of a turn, however it came: the review of what it wrote, and its result.

use std::path::Path;
use std::sync::Arc;

use pinion_protocol::{Item, ItemBody, Level, TurnResult, TurnStatus};
use tokio::task::block_in_place;

use super::{Input, Turn, route};
use crate::conversation::Hold;
use crate::review::storage_error;
use crate::{Error, Result};

pub struct TurnEnd {
    pub result: TurnResult,
    /// Why the turn failed, with the kind that picks an exit code.
    pub error: Option<Error>,
}

#[derive(Default)]
struct Files {
    changed: Vec<String>,
    pending: Vec<String>,
    checkpoint: Option<String>,
}

impl Turn {
    pub(super) async fn finish(self: &Arc<Self>, outcome: Result<()>, hold: Option<Hold>) -> TurnEnd {
        let was_stopped = outcome.is_err() && self.cancel.is_cancelled();
        let files = if hold.is_some() { self.close_files().await } else { Ok(Files::default()) };
        let error = outcome.and(files.as_ref().map(drop).map_err(Error::clone)).err().filter(|_| !was_stopped);
        let Files { changed, pending, checkpoint } = files.unwrap_or_default();
        let tally = std::mem::take(&mut *self.tally.lock());
        let status = match &error {
            _ if was_stopped => TurnStatus::Interrupted,
            Some(_) => TurnStatus::Failed,
            None if self.options.unattended && (tally.lacked_approval || !pending.is_empty()) => {
                TurnStatus::NeedsApproval
            }
            None => TurnStatus::Done,
        };
        if let Some(error) = &error {
            self.conversation.notice(Level::Error, error.to_string(), &tally.remedies);
        }
        let result = TurnResult {
            status,
            text: tally.last_reply,
            changed,
            pending,
            usage: tally.usage,
            error: error.as_ref().map(Error::to_string),
            verification: tally.verification,
            checkpoint,
            open_questions: tally.open_questions,
        };
        let item = Item { id: self.conversation.new_item_id(), body: ItemBody::TurnEnd(result.clone()) };
        // A message that came too late to join gets a turn of its own. After a stop or a failure it waits.
        if self.conversation.end_turn(item, hold) && status == TurnStatus::Done && self.workspace.origin.is_none() {
            self.engine.start_turn(&self.conversation, Input::Resume, self.options.clone()).ok();
        } else if status == TurnStatus::Done && !result.changed.is_empty() {
            self.engine.follow_up_fix(&self.conversation);
        }
        TurnEnd { result, error }
    }

    async fn close_files(&self) -> Result<Files> {
        route::answer_interrupted_calls(self).ok();
        let mut desk = self.desk().await?;
        let name = |path: &Path| self.workspace.roots.display(path);
        let pending = desk.pending().changes().iter().map(|change| name(&change.path)).collect();
        let mut files = Files { pending, ..Files::default() };
        let Some(recorder) = desk.take_recorder() else { return Ok(files) };
        if self.workspace.origin.is_some() {
            // The task takes the changes from its copy, and the copy's checkpoint goes with the copy.
            return Ok(files);
        }
        files.changed = recorder.changed_paths().iter().map(|path| name(path)).collect();
        files.checkpoint = recorder.checkpoint();
        // With nobody to look at it, a review would only cost time. The checkpoint undoes the same changes.
        if self.tally.lock().wrote_unreviewed && !self.options.unattended {
            desk.offer_written(block_in_place(|| recorder.net_change()).map_err(storage_error)?)?;
        }
        block_in_place(|| drop(recorder));
        Ok(files)
    }
}
