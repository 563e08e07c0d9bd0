//! Whether a turn is running, and the messages that wait to join it.

use std::sync::Arc;

use pinion_protocol::{Event, Item, PromptParams, QueuedMessage};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::{Conversation, State, WriteLock};
use crate::error::{Error, Result};

const MAX_QUEUED: usize = 100;

/// What a conversation can do to its running turn.
#[derive(Clone)]
pub(crate) struct TurnControls {
    pub cancel: CancellationToken,
    /// Moves the running command to the background, or skips the running check.
    pub detach: Arc<Notify>,
    pub in_copy: bool,
}

pub(super) struct Queued {
    id: u32,
    prompt: PromptParams,
}

impl Conversation {
    /// Stops the running turn. Its end is reported as usual.
    pub fn cancel(&self) {
        if let Some(turn) = &self.state.lock().turn {
            turn.cancel.cancel();
        }
    }

    /// Moves the running command to the background, or skips the running check.
    pub fn detach(&self) {
        if let Some(turn) = &self.state.lock().turn {
            turn.detach.notify_waiters();
        }
    }

    pub fn unqueue(&self, id: u32) {
        let mut state = self.state.lock();
        state.queue.retain(|queued| queued.id != id);
        state.announce_queue();
    }

    pub(crate) fn begin_turn(&self, controls: TurnControls) -> Result<()> {
        let mut state = self.state.lock();
        if state.turn.is_some() {
            return Err(Error::Usage(
                "A turn is running in this conversation. Stop it, or wait for it.".into(),
            ));
        }
        state.turn = Some(controls);
        state.update_status(|status| status.busy = true);
        Ok(())
    }

    /// Gives whether messages are still waiting. From here on, none joins the turn.
    pub(crate) fn end_turn(&self, result: Item, lock: Option<WriteLock>) -> bool {
        let mut state = self.state.lock();
        state.post(result);
        state.turn = None;
        // Whoever hears that the turn is over must find the conversation free, in this process or
        // another.
        if let Some(lock) = lock {
            lock.end(&mut state);
        }
        state.update_status(|status| (status.busy, status.activity) = (false, None));
        !state.queue.is_empty()
    }

    pub(crate) fn works_in_a_copy(&self) -> bool {
        self.state.lock().turn.as_ref().is_some_and(|turn| turn.in_copy)
    }

    /// Queues the message if a turn is running, and else gives it back.
    pub(crate) fn steer(&self, prompt: PromptParams) -> Result<Option<PromptParams>> {
        let mut state = self.state.lock();
        if state.turn.is_none() {
            return Ok(Some(prompt));
        }
        if state.queue.len() >= MAX_QUEUED {
            return Err(Error::Usage(format!(
                "{MAX_QUEUED} messages are already waiting. Let the agent catch up."
            )));
        }
        state.last_id += 1;
        let id = state.last_id;
        state.queue.push(Queued { id, prompt });
        state.announce_queue();
        state.close_questions_that_a_message_answers();
        Ok(None)
    }

    pub(crate) fn has_queued(&self) -> bool {
        !self.state.lock().queue.is_empty()
    }

    pub(crate) fn take_queued(&self) -> Vec<PromptParams> {
        let mut state = self.state.lock();
        let queue = std::mem::take(&mut state.queue);
        if !queue.is_empty() {
            state.announce_queue();
        }
        queue.into_iter().map(|queued| queued.prompt).collect()
    }
}

impl State {
    pub(super) fn queued_messages(&self) -> Vec<QueuedMessage> {
        self.queue
            .iter()
            .map(|queued| QueuedMessage { id: queued.id, text: queued.prompt.text.clone() })
            .collect()
    }

    fn announce_queue(&mut self) {
        self.emit(Event::QueueChanged { queued: self.queued_messages() });
    }
}
