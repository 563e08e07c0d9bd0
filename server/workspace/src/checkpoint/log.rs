//! The files of the history folder. Checkpoints and rollbacks are numbered in one sequence.
//!
//! `N.jsonl` is a checkpoint: a header line, then a line for each step. `N.json` is a rollback that
//! can be redone.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::history::{ChatPosition, Turn};
use crate::change_set::StoredChange;
use crate::snapshot::FolderChange;
use crate::store::path_serde::StoredPath;
use crate::store::{Lock, Store, at, format};

pub(super) const VERSION: u32 = 1;
const CHECKPOINT: &str = "jsonl";
const ROLLBACK: &str = "json";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Header {
    pub version: u32,
    pub time: SystemTime,
    #[serde(flatten)]
    pub turn: Turn,
}

/// One edit, or one command.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Step {
    /// Orders the steps of turns that ran side by side.
    pub time: SystemTime,
    pub by_command: bool,
    pub files: Vec<StoredChange>,
    pub folders: Vec<FolderChange>,
    /// Files that changed and can't be restored.
    pub skipped: Vec<StoredPath>,
    pub notes: Vec<String>,
}

impl Step {
    pub fn new(by_command: bool) -> Step {
        let time = SystemTime::now();
        Step {
            time,
            by_command,
            files: Vec::new(),
            folders: Vec::new(),
            skipped: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn has_files(&self) -> bool {
        self.paths().next().is_some() || !self.folders.is_empty()
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().map(|file| &file.path).chain(self.skipped.iter().map(|path| &path.0))
    }
}

pub(super) struct Log {
    pub id: u64,
    pub header: Header,
    pub steps: Vec<Step>,
}

impl Log {
    /// A turn that only moved git's state has a log, for its note, but is no checkpoint to choose.
    pub fn has_files(&self) -> bool {
        self.steps.iter().any(Step::has_files)
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.steps
            .iter()
            .flat_map(Step::paths)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .cloned()
            .collect()
    }

    /// Replaces the whole file.
    pub fn write(&self, store: &Store, _: &Lock) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(&self.header)?;
        for step in &self.steps {
            bytes.extend(line(step)?);
        }
        format::replace(&path(store, self.id, CHECKPOINT), &bytes)
    }

    /// Adds a step to the file. `Ok(false)` if pruning has taken it.
    pub fn append(store: &Store, id: u64, step: &Step, _: &Lock) -> io::Result<bool> {
        let path = path(store, id, CHECKPOINT);
        match fs::File::options().append(true).open(&path) {
            Err(error) if format::is_missing(&error) => Ok(false),
            file => file
                .and_then(|mut file| file.write_all(&line(step)?))
                .map(|()| true)
                .map_err(at(&path)),
        }
    }

    /// `None` if the header is damaged. A step that a kill or a full disk tore is passed over.
    pub fn read(store: &Store, id: u64) -> io::Result<Option<Log>> {
        let path = path(store, id, CHECKPOINT);
        let bytes = read_if_there(&path)?;
        let mut lines = bytes.split(|byte| *byte == b'\n');
        let header = parse_versioned(&path, lines.next().unwrap_or_default())?;
        let steps = lines.filter_map(|line| serde_json::from_slice(line).ok());
        Ok(header.map(|header| Log { id, header, steps: steps.collect() }))
    }
}

/// The break comes first, so that a line never joins a torn one.
fn line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![b'\n'];
    serde_json::to_writer(&mut bytes, value)?;
    Ok(bytes)
}

#[derive(Serialize, Deserialize)]
pub(super) struct Rollback {
    pub version: u32,
    #[serde(skip)]
    pub id: u64,
    /// The checkpoints that it undid. Empty until its changes are written.
    pub undone: Vec<u64>,
    pub files: Vec<StoredChange>,
    pub folders: Vec<FolderChange>,
    pub chats: Vec<ChatPosition>,
}

impl Rollback {
    pub fn write(&self, store: &Store, _: &Lock) -> io::Result<()> {
        format::replace(&path(store, self.id, ROLLBACK), &serde_json::to_vec(self)?)
    }

    fn read(store: &Store, id: u64) -> io::Result<Option<Rollback>> {
        let path = path(store, id, ROLLBACK);
        Ok(parse_versioned(&path, &read_if_there(&path)?)?
            .map(|rollback| Rollback { id, ..rollback }))
    }
}

/// Everything in the history folder, oldest first.
pub(super) struct Catalogue {
    pub logs: Vec<Log>,
    pub rollbacks: Vec<Rollback>,
}

impl Catalogue {
    pub fn read(store: &Store, lock: &Lock) -> io::Result<Catalogue> {
        let mut catalogue = Catalogue { logs: Vec::new(), rollbacks: Vec::new() };
        for id in ids(store, lock)? {
            match Log::read(store, id)? {
                Some(log) => catalogue.logs.push(log),
                None => catalogue.rollbacks.extend(Rollback::read(store, id)?),
            }
        }
        Ok(catalogue)
    }

    /// The checkpoints that are not rolled back.
    pub fn active(&self) -> impl DoubleEndedIterator<Item = &Log> {
        self.logs
            .iter()
            .filter(|log| !self.rollbacks.iter().any(|rollback| rollback.undone.contains(&log.id)))
    }
}

pub(super) fn ids(store: &Store, _: &Lock) -> io::Result<BTreeSet<u64>> {
    let names = fs::read_dir(store.folder("history")?)?.map(|entry| Ok(entry?.file_name()));
    let names = names.collect::<io::Result<Vec<_>>>()?;
    Ok(names
        .iter()
        .filter_map(|name| Path::new(name).file_stem()?.to_str()?.parse().ok())
        .collect())
}

pub(super) fn next_id(store: &Store, lock: &Lock) -> io::Result<u64> {
    Ok(ids(store, lock)?.last().map_or(1, |last| last.saturating_add(1)))
}

pub(super) fn remove(store: &Store, id: u64, _: &Lock) -> io::Result<()> {
    [CHECKPOINT, ROLLBACK].into_iter().try_for_each(|kind| format::remove(&path(store, id, kind)))
}

fn path(store: &Store, id: u64, kind: &str) -> PathBuf {
    store.dir().join("history").join(format!("{id}.{kind}"))
}

fn read_if_there(path: &Path) -> io::Result<Vec<u8>> {
    fs::read(path).or_else(|error| {
        if format::is_missing(&error) { Ok(Vec::new()) } else { Err(at(path)(error)) }
    })
}

/// `None` for damaged JSON; an error for a newer format.
pub(super) fn parse_versioned<T: DeserializeOwned>(
    path: &Path,
    json: &[u8],
) -> io::Result<Option<T>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let Ok(Versioned { version }) = serde_json::from_slice(json) else { return Ok(None) };
    format::check_version(path, version, VERSION)?;
    Ok(serde_json::from_slice(json).ok())
}
