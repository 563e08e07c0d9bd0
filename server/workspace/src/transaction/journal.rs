//! The record of a transaction in progress. It holds every byte needed to take the transaction
//! back.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::step::Step;
use crate::entry::Entry;
use crate::store::path_serde::StoredPath;
use crate::store::{Lock, Store, at, checksum, format};

pub(crate) const FILE: &str = "journal";
const VERSION: u32 = 1;

pub(super) struct Journal {
    pub steps: Vec<Step>,
    /// Folders that the transaction makes, parents first.
    pub new_folders: Vec<PathBuf>,
}

impl Journal {
    pub fn write(&self, store: &Store, _: &Lock) -> io::Result<()> {
        let steps: Vec<_> = self.steps.iter().map(StoredStep::from).collect();
        let new_folders: Vec<_> = self.new_folders.iter().cloned().map(StoredPath).collect();
        let bytes =
            postcard::to_stdvec(&(VERSION, steps, new_folders)).map_err(io::Error::other)?;
        format::replace(&path(store), &checksum::append(bytes))
    }

    /// `None` for one that is damaged.
    pub fn decode(path: &Path, bytes: &[u8]) -> io::Result<Option<Journal>> {
        let Some(bytes) = checksum::check(bytes).body() else { return Ok(None) };
        let Ok((version, body)) = postcard::take_from_bytes::<u32>(bytes) else { return Ok(None) };
        format::check_version(path, version, VERSION)?;
        let stored = postcard::take_from_bytes::<(Vec<StoredStep>, Vec<StoredPath>)>(body);
        let Ok(((steps, folders), [])) = stored else { return Ok(None) };
        Ok(Some(Journal {
            steps: steps.into_iter().map(Step::from).collect(),
            new_folders: folders.into_iter().map(|folder| folder.0).collect(),
        }))
    }

    /// Takes back whatever part of the transaction was made. Safe to repeat.
    pub fn undo(&self) -> io::Result<()> {
        let mut result = Ok(());
        // These go first, to free the room that putting files back may need.
        for step in &self.steps {
            let _ = fs::remove_file(&step.temporary);
        }
        let (deletions, writes): (Vec<_>, Vec<_>) =
            self.steps.iter().partition(|step| step.after == Entry::Absent);
        // A link that was to make way for a folder is still there: what lies behind it is not ours.
        let links: Vec<_> = self.new_folders.iter().filter(|folder| folder.is_symlink()).collect();
        for step in
            writes.iter().filter(|step| !links.iter().any(|link| step.path.starts_with(link)))
        {
            result = result.and(step.undo());
        }
        for folder in self.new_folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
        for step in deletions {
            result = result.and(step.undo());
        }
        result
    }
}

fn path(store: &Store) -> PathBuf {
    store.dir().join(FILE)
}

pub(super) fn clear(store: &Store, _: &Lock) -> io::Result<()> {
    format::remove(&path(store))
}

/// A journal that is there when the lock is free belongs to a transaction that did not finish. One
/// that can't be taken back is an error once, and is then set aside: trying for ever would block
/// every later write, but the old contents in it must not be lost.
pub(super) fn recover(store: &Store, lock: &Lock) -> io::Result<()> {
    let Some(cause) = recover_if_possible(store, lock)? else { return Ok(()) };
    let path = path(store);
    let kept = path.with_extension(format!("{:08x}.failed", fastrand::u32(..)));
    fs::rename(&path, &kept).map_err(at(&path))?;
    let message = format!(
        "A write that was interrupted can't be taken back, because {cause}. Its files may be half \
         written: `pinion history list` names them, and a rollback restores them. Its journal is \
         kept at {}",
        kept.display()
    );
    Err(io::Error::new(io::ErrorKind::InvalidData, message))
}

/// Leaves a journal that can't be taken back where it is, and gives the cause.
pub(super) fn recover_if_possible(store: &Store, lock: &Lock) -> io::Result<Option<String>> {
    let path = path(store);
    let Some(bytes) = format::read_if_there(&path)? else { return Ok(None) };
    let Some(journal) = Journal::decode(&path, &bytes)? else {
        return Ok(Some("Pinion's store is damaged".into()));
    };
    let Err(error) = journal.undo() else { return clear(store, lock).map(|()| None) };
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Err(error),
        _ => Ok(Some(format!("of {error}"))),
    }
}

#[derive(Serialize, Deserialize)]
struct StoredStep<'a> {
    path: StoredPath,
    temporary: StoredPath,
    in_place: bool,
    #[serde(borrow)]
    before: StoredEntry<'a>,
    #[serde(borrow)]
    after: StoredEntry<'a>,
}

#[derive(Serialize, Deserialize)]
enum StoredEntry<'a> {
    Absent,
    Link(StoredPath),
    File(#[serde(serialize_with = "in_one_piece")] &'a [u8], u32),
}

fn in_one_piece<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

impl<'a> From<&'a Step> for StoredStep<'a> {
    fn from(step: &'a Step) -> Self {
        let stored = |entry: &'a Entry| match entry {
            Entry::Absent => StoredEntry::Absent,
            Entry::Link(target) => StoredEntry::Link(StoredPath(target.clone())),
            Entry::File { bytes, mode } => StoredEntry::File(bytes, *mode),
        };
        StoredStep {
            path: StoredPath(step.path.clone()),
            temporary: StoredPath(step.temporary.clone()),
            in_place: step.in_place,
            before: stored(&step.before),
            after: stored(&step.after),
        }
    }
}

impl From<StoredStep<'_>> for Step {
    fn from(step: StoredStep) -> Step {
        let entry = |stored| match stored {
            StoredEntry::Absent => Entry::Absent,
            StoredEntry::Link(target) => Entry::Link(target.0),
            StoredEntry::File(bytes, mode) => Entry::File { bytes: bytes.into(), mode },
        };
        Step {
            path: step.path.0,
            temporary: step.temporary.0,
            in_place: step.in_place,
            before: entry(step.before),
            after: entry(step.after),
        }
    }
}
