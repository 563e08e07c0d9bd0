//! The work that judging one script may take.
//!
//! A short script can stand for a vast one: variables double, loops and braces multiply, and globs
//! walk the disk. So whatever is built or copied is paid for here, in units of about one byte.

use std::time::{Duration, Instant};

const MAX_UNITS: usize = 16 << 20;
/// For what can't be counted: the grammar's error recovery, and a slow disk.
const MAX_TIME: Duration = Duration::from_secs(5);
/// What a word, a variable or a folder's entry costs besides its text.
pub const ITEM: usize = 32;

pub struct Budget {
    left: usize,
    deadline: Instant,
}

impl Default for Budget {
    fn default() -> Self {
        Self { left: MAX_UNITS, deadline: Instant::now() + MAX_TIME }
    }
}

impl Budget {
    /// Whether there was enough left. After one refusal, there never is.
    #[must_use]
    pub fn spend(&mut self, units: usize) -> bool {
        self.left =
            if Instant::now() < self.deadline { self.left.saturating_sub(units) } else { 0 };
        !self.is_spent()
    }

    pub fn exhaust(&mut self) {
        self.left = 0;
    }

    pub fn is_spent(&self) -> bool {
        self.left == 0
    }
}
