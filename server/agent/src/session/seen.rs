//! Which version of each file the model has seen, so that it is told of changes and never
//! overwrites one blindly.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use pinion_workspace::entry::Entry;
use pinion_workspace::stamp::Stamp;
use pinion_workspace::view::View;

use crate::conversation::{Conversation, RecordBody};
use crate::digest::digest;
use crate::error::Result;

/// How a file stands to what the model knows of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seen {
    Never,
    Current,
    /// It has changed since the model read or wrote it.
    Stale,
}

/// The files that the model has seen in one conversation.
#[derive(Clone, Copy)]
pub(crate) struct SeenFiles<'a>(pub &'a Conversation);

impl SeenFiles<'_> {
    pub fn state(self, path: &Path, now: &Entry) -> Seen {
        match self.0.read(|transcript| transcript.seen.get(path).cloned()) {
            None => Seen::Never,
            Some(seen) if seen == fingerprint(now) => Seen::Current,
            Some(_) => Seen::Stale,
        }
    }

    /// Notes that the model now knows the file in this state, because it read it or wrote it.
    pub fn record(self, path: &Path, entry: &Entry) -> Result<()> {
        if self.state(path, entry) == Seen::Current {
            return Ok(());
        }
        self.0.record(RecordBody::Seen(BTreeMap::from([(path.to_owned(), fingerprint(entry))])))
    }
}

fn fingerprint(entry: &Entry) -> String {
    entry.bytes().map(digest).unwrap_or_default()
}

/// Finds seen files that have changed. It hashes only those whose stamp or buffer differs from its
/// last look.
#[derive(Default)]
pub(crate) struct StaleFileWatch {
    versions: HashMap<PathBuf, Version>,
}

#[derive(Clone, Copy, PartialEq)]
struct Version {
    on_disk: Option<Stamp>,
    in_buffer: Option<i32>,
}

impl StaleFileWatch {
    /// The files that have changed since the last call, and are no longer as the model saw them.
    pub fn newly_stale(&mut self, seen: SeenFiles, view: &View) -> Vec<PathBuf> {
        let paths: Vec<PathBuf> =
            seen.0.read(|transcript| transcript.seen.keys().cloned().collect());
        let mut stale = Vec::new();
        for path in paths {
            // A task's conversation can outlive its private copy, whose files are not reported.
            if !view.roots().contains(&path) && !path.exists() {
                continue;
            }
            let version = Version {
                on_disk: Stamp::of(&path),
                in_buffer: view.documents().get(&path).map(|document| document.version),
            };
            if self.versions.insert(path.clone(), version) == Some(version) {
                continue;
            }
            if view.entry(&path).is_ok_and(|entry| seen.state(&path, &entry) == Seen::Stale) {
                stale.push(path);
            }
        }
        stale
    }
}
