//! One wait for all the turns of a queue, when the provider limits the rate of requests.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::Turn;

/// The time before which no request is sent. Clones share it.
#[derive(Clone, Default)]
pub struct Pace(Arc<Mutex<Option<Instant>>>);

impl Pace {
    pub(super) fn hold_for(&self, delay: Duration) {
        let mut until = self.0.lock();
        *until = (*until).max(Instant::now().checked_add(delay));
    }

    fn held_until(&self) -> Option<Instant> {
        self.0.lock().filter(|until| *until > Instant::now())
    }
}

impl Turn {
    /// Returns when a request may be sent, or the turn is stopped.
    pub(super) async fn keep_pace(&self) {
        while let Some(until) = self.options.pace.held_until().filter(|_| !self.cancel.is_cancelled()) {
            let activity = "Waiting, because the provider is limiting requests";
            self.conversation.update_status(|status| status.activity = Some(activity.into()));
            self.cancel.run_until_cancelled(tokio::time::sleep_until(until)).await;
            self.conversation.update_status(|status| status.activity = None);
        }
    }
}
