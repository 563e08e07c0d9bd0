//! One wait for all the turns of a queue, when the provider limits the rate of requests.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// The time before which no request is sent. Clones share it.
#[derive(Clone, Default)]
pub struct SharedBackoff(Arc<Mutex<Option<Instant>>>);

impl SharedBackoff {
    pub(super) fn hold_for(&self, delay: Duration) {
        let mut until = self.0.lock();
        *until = (*until).max(Instant::now().checked_add(delay));
    }

    pub(super) fn held_until(&self) -> Option<Instant> {
        self.0.lock().filter(|until| *until > Instant::now())
    }
}
