//! Pausing the index for work that somebody waits on.
//!
//! Low priority is not enough: with every core busy, the kernel takes several times as long to set
//! up a sandbox.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// Work that takes longer gains nothing that can be noticed, and must not hold the index up.
const LONGEST: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Pauses {
    /// When each runs out, the soonest first.
    ends: Mutex<Vec<Instant>>,
    ended: Condvar,
}

/// The index goes on once this is dropped, or has run out.
pub struct Pause {
    pauses: Arc<Pauses>,
    end: Instant,
}

impl Pauses {
    pub fn begin(self: &Arc<Self>) -> Pause {
        let mut ends = self.ends.lock();
        let end = Instant::now() + LONGEST;
        ends.push(end);
        Pause { pauses: self.clone(), end }
    }

    /// Waits for the newest pause under way, and not for later ones, so that a stream of them never
    /// stops the index.
    pub fn wait(&self) {
        let mut ends = self.ends.lock();
        if let Some(&last) = ends.last() {
            self.ended.wait_while_until(&mut ends, |ends| ends.contains(&last), last);
        }
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        let mut ends = self.pauses.ends.lock();
        if let Some(at) = ends.iter().position(|end| *end == self.end) {
            ends.remove(at);
        }
        self.pauses.ended.notify_all();
    }
}
