//! Knowing whether the user is typing, so that no prompt takes a key that was meant for the text.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use pinion_workspace::text::lines;
use tokio::time::Instant;

/// Typing is over after this long without a change.
const PAUSE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Typing(Mutex<HashMap<PathBuf, Activity>>);

#[derive(Default)]
struct Activity {
    typed_at: Option<Instant>,
    /// The text that Pinion's own edit leads to, and `typed_at` from before that edit.
    expected: Option<(String, Option<Instant>)>,
}

impl Typing {
    /// The changes that lead to this text will be Pinion's own edit coming back.
    pub fn expect(&self, path: &Path, text: &str) {
        let mut documents = self.0.lock();
        let activity = documents.entry(path.into()).or_default();
        activity.expected = Some((lines::with_lf(text).into(), activity.typed_at));
    }

    pub(super) fn changed(&self, path: &Path, text: &str) {
        let mut documents = self.0.lock();
        let activity = documents.entry(path.into()).or_default();
        let echo = activity.expected.take_if(|(expected, _)| *expected == lines::with_lf(text));
        activity.typed_at = echo.map_or(Some(Instant::now()), |(_, earlier)| earlier);
    }

    pub(super) fn typed(&self, path: &Path) {
        self.0.lock().entry(path.into()).or_default().typed_at = Some(Instant::now());
    }

    /// The user ran a command, so whatever they typed before is finished.
    pub fn ended(&self) {
        self.0.lock().clear();
    }

    /// When the present typing will be over, if nothing more is typed.
    pub(super) fn ends_at(&self) -> Option<Instant> {
        let last = self.0.lock().values().filter_map(|activity| activity.typed_at).max()?;
        Some(last + PAUSE).filter(|end| *end > Instant::now())
    }
}
