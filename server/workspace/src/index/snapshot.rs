//! The index at one moment. Readers hold one while the next is being made.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cache::Entry;
use super::history::{History, Past};
use super::record::Record;

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub(super) files: FxHashMap<Arc<Path>, Arc<Record>>,
    /// By root.
    pub(super) histories: Vec<(PathBuf, Arc<History>)>,
}

impl Snapshot {
    /// The indexed files, in no order.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&Path, &Record)> {
        self.files.iter().filter(|(_, record)| record.is_wanted).map(|(path, record)| (&**path, &**record))
    }

    pub(crate) fn record(&self, path: &Path) -> Option<&Record> {
        self.files.get(path).map(|record| &**record).filter(|record| record.is_wanted)
    }

    pub(crate) fn past(&self, path: &Path) -> Option<&Past> {
        self.histories.iter().find_map(|(root, history)| history.of(path.strip_prefix(root).ok()?))
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files().map(|(path, _)| path)
    }

    pub fn file_count(&self) -> usize {
        self.files().count()
    }

    pub(super) fn absorb(&mut self, entries: &[Entry]) {
        for entry in entries {
            match entry {
                Entry::File(path, record) => drop(self.files.insert(path.clone(), record.clone())),
                Entry::History(root, history) => {
                    self.histories.retain(|(known, _)| known != root);
                    self.histories.push((root.clone(), history.clone()));
                }
            }
        }
    }
}
