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

    pub(super) fn changed(&self, path: &Path, text: &str, now: Instant) {
        let mut documents = self.0.lock();
        let activity = documents.entry(path.into()).or_default();
        let echo = activity.expected.take_if(|(expected, _)| *expected == lines::with_lf(text));
        activity.typed_at = echo.map_or(Some(now), |(_, earlier)| earlier);
    }

    pub(super) fn typed(&self, path: &Path, now: Instant) {
        self.0.lock().entry(path.into()).or_default().typed_at = Some(now);
    }

    /// The user ran a command, so whatever they typed before is finished.
    pub fn ended(&self) {
        self.0.lock().clear();
    }

    /// When the present typing will be over, if nothing more is typed.
    pub(super) fn ends_at(&self, now: Instant) -> Option<Instant> {
        let last = self.0.lock().values().filter_map(|activity| activity.typed_at).max()?;
        Some(last + PAUSE).filter(|end| *end > now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typing_ends_one_pause_after_the_last_change_in_any_document() {
        let typing = Typing::default();
        let first = Instant::now();
        let second = first + PAUSE / 2;
        typing.changed(Path::new("a.ts"), "a", first);
        typing.changed(Path::new("b.ts"), "b", second);
        assert_eq!(typing.ends_at(first + PAUSE), Some(second + PAUSE));
        assert_eq!(typing.ends_at(second + PAUSE), None);
    }

    #[test]
    fn the_echo_of_pinions_own_edit_is_not_typing() {
        let typing = Typing::default();
        let now = Instant::now();
        typing.expect(Path::new("a.ts"), "edited\n");
        typing.changed(Path::new("a.ts"), "edited\r\n", now);
        assert_eq!(typing.ends_at(now), None);
    }
}
