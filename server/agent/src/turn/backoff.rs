//! One wait for all the turns of a queue, when the provider limits the rate of requests.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::Turn;

/// The time before which no request is sent. Clones share it.
#[derive(Clone, Default)]
pub struct SharedBackoff(Arc<Mutex<Option<Instant>>>);

impl SharedBackoff {
    pub(super) fn hold_for(&self, delay: Duration) {
        let mut until = self.0.lock();
        *until = (*until).max(Instant::now().checked_add(delay));
    }

    fn held_until(&self) -> Option<Instant> {
        self.0.lock().filter(|until| *until > Instant::now())
    }
}

/// Returns when a request may be sent, or the turn is stopped.
pub(super) async fn wait(turn: &Turn) {
    while !turn.cancel.is_cancelled()
        && let Some(until) = turn.options.backoff.held_until()
    {
        let activity = "Waiting, because the provider is limiting requests";
        turn.conversation().update_status(|status| status.activity = Some(activity.into()));
        turn.cancel.run_until_cancelled(tokio::time::sleep_until(until)).await;
        turn.conversation().update_status(|status| status.activity = None);
    }
}
