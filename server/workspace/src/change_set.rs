//! The stored form of changes: small, because contents stay in the store.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::entry::{Entry, FileChange};
use crate::store::path_serde::{self, StoredPath};
use crate::store::{BlobId, Lock, Store, checksum};

/// A saved `Proposal`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangeSet {
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) written: bool,
    pub(crate) files: Vec<StoredChange>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    checksum: Option<String>,
}

impl ChangeSet {
    pub(crate) fn new(written: bool, files: Vec<StoredChange>) -> io::Result<ChangeSet> {
        let mut set = ChangeSet { written, files, checksum: None };
        set.checksum = Some(set.expected_checksum()?);
        Ok(set)
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().map(|file| &file.path)
    }

    /// With the old names of renamed files too.
    pub fn all_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths().chain(self.files.iter().filter_map(|file| Some(&file.from.as_ref()?.0)))
    }

    pub(crate) fn blobs(&self) -> impl Iterator<Item = BlobId> {
        self.files.iter().flat_map(StoredChange::blobs).map(|(id, _)| id)
    }

    pub(crate) fn expect_intact(&self) -> io::Result<()> {
        match &self.checksum {
            Some(checksum) if *checksum != self.expected_checksum()? => {
                Err(io::Error::new(io::ErrorKind::InvalidData, "their record fails its checksum"))
            }
            _ => Ok(()),
        }
    }

    fn expected_checksum(&self) -> io::Result<String> {
        Ok(checksum::of(&serde_json::to_vec(&(self.written, &self.files))?))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StoredChange {
    #[serde(with = "path_serde")]
    pub path: PathBuf,
    /// Where the file was, if it moved. `before` is then the state of that path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<StoredPath>,
    pub before: State,
    pub after: State,
}

impl StoredChange {
    pub fn save(
        path: &Path,
        before: &Entry,
        after: &Entry,
        store: &Store,
        lock: &Lock,
    ) -> io::Result<StoredChange> {
        let (before, after) = (State::save(before, store, lock)?, State::save(after, store, lock)?);
        Ok(StoredChange { path: path.to_owned(), from: None, before, after })
    }

    pub fn load(&self, store: &Store) -> io::Result<FileChange> {
        Ok(FileChange {
            path: self.path.clone(),
            before: self.before.load(store)?,
            after: self.after.load(store)?,
        })
    }

    /// The contents that this change needs, with their sizes.
    pub fn blobs(&self) -> impl Iterator<Item = (BlobId, u64)> {
        [&self.before, &self.after].into_iter().filter_map(|state| match state {
            State::File { blob, size, .. } => Some((*blob, *size)),
            State::Absent | State::Link(_) => None,
        })
    }
}

/// An [`Entry`] whose bytes are in the store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    Absent,
    Link(#[serde(with = "path_serde")] PathBuf),
    File { blob: BlobId, size: u64, mode: u32 },
}

impl State {
    pub fn save(entry: &Entry, store: &Store, lock: &Lock) -> io::Result<State> {
        Ok(match entry {
            Entry::Absent => State::Absent,
            Entry::Link(target) => State::Link(target.clone()),
            Entry::File { bytes, mode } => {
                State::File { blob: store.put(bytes, lock)?, size: bytes.len() as u64, mode: *mode }
            }
        })
    }

    pub fn load(&self, store: &Store) -> io::Result<Entry> {
        Ok(match self {
            State::Absent => Entry::Absent,
            State::Link(target) => Entry::Link(target.clone()),
            State::File { blob, mode, .. } => Entry::File { bytes: store.get(*blob)?, mode: *mode },
        })
    }
}
