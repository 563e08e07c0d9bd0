//! Which version of each file the model has seen, so that it is told of changes and never overwrites one blindly.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pinion_workspace::entry::Entry;

use super::digest;
use crate::Result;
use crate::conversation::Body;
use crate::turn::Scope;

/// How a file stands to what the model knows of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seen {
    Never,
    Current,
    /// It has changed since the model read or wrote it.
    Stale,
}

/// Cheap signs that a file may have changed: its time, its size and its buffer's version.
type Stamp = (Option<(SystemTime, u64)>, Option<i32>);

/// The stamps at the last look, so that a step hashes only the files that may have changed.
#[derive(Default)]
pub(crate) struct Watch(HashMap<PathBuf, Stamp>);

fn fingerprint(entry: &Entry) -> String {
    entry.bytes().map(digest).unwrap_or_default()
}

impl Scope {
    pub fn seen(&self, path: &Path, now: &Entry) -> Seen {
        match self.turn.conversation.read(|transcript| transcript.seen.get(path).cloned()) {
            None => Seen::Never,
            Some(seen) if seen == fingerprint(now) => Seen::Current,
            Some(_) => Seen::Stale,
        }
    }

    /// Notes that the model now knows the file in this state, because it read it or wrote it.
    pub fn saw(&self, path: &Path, entry: &Entry) -> Result<()> {
        if self.seen(path, entry) == Seen::Current {
            return Ok(());
        }
        self.turn.conversation.record(Body::Seen(BTreeMap::from([(path.to_owned(), fingerprint(entry))])))
    }
}

impl Watch {
    /// Tells the model of files that are no longer as it saw them.
    pub fn report_changes(&mut self, scope: &Scope) -> Result<()> {
        let paths: Vec<PathBuf> = scope.turn.conversation.read(|transcript| transcript.seen.keys().cloned().collect());
        // The files of a private copy that has gone are no news.
        let changed = paths.iter().filter(|path| scope.roots().contains(path) || path.exists()).filter(|path| {
            let on_disk = path.metadata().and_then(|metadata| Ok((metadata.modified()?, metadata.len())));
            let stamp = (on_disk.ok(), scope.view.documents().get(path).map(|document| document.version));
            self.0.insert(path.to_path_buf(), stamp) != Some(stamp)
                && scope.view.entry(path).is_ok_and(|entry| scope.seen(path, &entry) == Seen::Stale)
        });
        let Some(names) = scope.name_paths(changed) else { return Ok(()) };
        scope.turn.note(format!(
            "Changed by the user or by a command since you last saw them; read again before editing: {names}."
        ))
    }
}
