//! The files of the history folder. Checkpoints and rollbacks are numbered in one sequence.
//!
//! `N.jsonl` is a checkpoint: a header line, then a line for each step. `N.json` is a rollback that
//! can be redone. Each is checked against its manifest when it is read.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::history::{ChatPosition, Header};
use super::manifest::{self, Line, Subject};
use crate::change_set::StoredChange;
use crate::snapshot::FolderChange;
use crate::store::path_serde::StoredPath;
use crate::store::{Lock, Store, at, checksum, format};

const CHECKPOINT: &str = "jsonl";
const ROLLBACK: &str = "json";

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
    /// Present if the store was damaged before the step could be recorded: the files that it is
    /// known to lack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lost: Option<Vec<StoredPath>>,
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
            lost: None,
        }
    }

    pub fn has_files(&self) -> bool {
        self.paths().next().is_some() || !self.folders.is_empty() || self.lost.is_some()
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let uncovered = self.skipped.iter().chain(self.lost.iter().flatten());
        self.files.iter().map(|file| &file.path).chain(uncovered.map(|path| &path.0))
    }
}

pub(super) struct Log {
    pub id: u64,
    pub header: Header,
    /// Those that are intact.
    pub steps: Vec<Step>,
    /// Present if it is damaged: the files whose changes are known to be missing from `steps`.
    pub lost: Option<Vec<PathBuf>>,
}

impl Log {
    /// A turn that only moved git's state has a log, for its note, but is no checkpoint to choose.
    pub fn has_files(&self) -> bool {
        self.lost.is_some() || self.steps.iter().any(Step::has_files)
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        let paths = self.steps.iter().flat_map(Step::paths).chain(self.lost.iter().flatten());
        paths.collect::<BTreeSet<_>>().into_iter().cloned().collect()
    }

    /// Begins a checkpoint, and gives its id.
    pub fn create(store: &Store, header: &Header, step: &Step, lock: &Lock) -> io::Result<u64> {
        let id = next_id(store, lock)?;
        let lines = [serde_json::to_vec(header)?, serde_json::to_vec(step)?];
        format::replace(&path(store, id, CHECKPOINT), &lines.join(&b'\n'))?;
        let listed = [
            Line::new(&lines[0], Subject::Header(header.clone()), []),
            Line::new(&lines[1], Subject::Step, step.paths()),
        ];
        manifest::append(store, id, &listed, lock);
        Ok(id)
    }

    /// Adds a step to the file. `Ok(false)` if pruning has taken it.
    pub fn append(store: &Store, id: u64, step: &Step, lock: &Lock) -> io::Result<bool> {
        let path = path(store, id, CHECKPOINT);
        let mut file = match fs::File::options().append(true).open(&path) {
            Err(error) if format::is_missing(&error) => return Ok(false),
            file => file.map_err(at(&path))?,
        };
        let length = file.metadata()?.len();
        let line = serde_json::to_vec(step)?;
        // The break comes first, so that a line never joins a torn one.
        if let Err(error) = file.write_all(&[b"\n", line.as_slice()].concat()) {
            // Half a line would read as damage.
            let _ = shorten(&path, length);
            return Err(at(&path)(error));
        }
        manifest::append(store, id, &[Line::new(&line, Subject::Step, step.paths())], lock);
        Ok(true)
    }

    /// Takes the last step back, if it is this one, and gives whether the checkpoint went with it.
    /// It needs no room on the disk.
    pub fn retract(store: &Store, id: u64, step: &Step, lock: &Lock) -> io::Result<bool> {
        let line = serde_json::to_vec(step)?;
        remove_last_line(&manifest::path(store, id), |last| {
            manifest::parse(last).is_some_and(|last| last.checksum() == checksum::of(&line))
        })?;
        let is_empty =
            Log::read(store, id)?.is_some_and(|log| log.lost.is_none() && log.steps.len() == 1);
        if is_empty {
            remove(store, id, lock)?;
        } else {
            remove_last_line(&path(store, id, CHECKPOINT), |last| last == line)?;
        }
        Ok(is_empty)
    }

    /// `None` if there is no checkpoint of this id.
    pub fn read(store: &Store, id: u64) -> io::Result<Option<Log>> {
        let path = path(store, id, CHECKPOINT);
        let mut listed = manifest::read(store, id)?;
        listed.retain(|line| !matches!(line.subject, Subject::Rollback { .. }));
        let bytes = match format::read_if_there(&path)? {
            None if listed.is_empty() => return Ok(None),
            bytes => bytes.unwrap_or_default(),
        };
        let mut lines: Vec<&[u8]> = bytes.split(|byte| *byte == b'\n').collect();
        lines.retain(|line| !line.is_empty());
        let found: HashSet<String> = lines.iter().map(|line| checksum::of(line)).collect();
        let missing: Vec<&Line> =
            listed.iter().filter(|line| !found.contains(line.checksum())).collect();
        let mut is_damaged = !missing.is_empty();
        if is_damaged {
            // An altered line may still parse.
            let known: HashSet<&str> = listed.iter().map(Line::checksum).collect();
            lines.retain(|line| known.contains(checksum::of(line).as_str()));
        }

        let header = parse_versioned(&path, lines.first().copied().unwrap_or_default())?;
        let step_lines = if header.is_some() { &lines[1..] } else { &lines[..] };
        let steps: Vec<Step> =
            step_lines.iter().filter_map(|line| serde_json::from_slice(line).ok()).collect();
        is_damaged |= header.is_none() || steps.is_empty() || steps.len() < step_lines.len();
        is_damaged |= steps.iter().any(|step| step.lost.is_some());

        let never_stored = steps.iter().flat_map(|step| step.lost.iter().flatten());
        let mut lost: Vec<PathBuf> = never_stored.map(|path| path.0.clone()).collect();
        lost.extend(missing.iter().flat_map(|line| line.paths()));
        let header = header.unwrap_or_else(|| match listed.first().map(|line| &line.subject) {
            Some(Subject::Header(header)) => header.clone(),
            _ => Header::unknown(),
        });
        Ok(Some(Log { id, header, steps, lost: if is_damaged { Some(lost) } else { None } }))
    }
}

fn remove_last_line(path: &Path, is_wanted: impl Fn(&[u8]) -> bool) -> io::Result<()> {
    let bytes = format::read_if_there(path)?.unwrap_or_default();
    match memchr::memrchr(b'\n', &bytes) {
        Some(start) if is_wanted(&bytes[start + 1..]) => shorten(path, start as u64),
        _ => Ok(()),
    }
}

fn shorten(path: &Path, length: u64) -> io::Result<()> {
    fs::File::options().write(true).open(path).and_then(|it| it.set_len(length)).map_err(at(path))
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Rollback {
    pub version: u32,
    #[serde(skip)]
    pub id: u64,
    /// The checkpoints that it undid. Empty until its changes are written.
    pub undone: Vec<u64>,
    pub files: Vec<StoredChange>,
    pub folders: Vec<FolderChange>,
    pub chats: Vec<ChatPosition>,
    /// Present if it is damaged: the files that it is known to have changed.
    #[serde(skip)]
    pub lost: Option<Vec<PathBuf>>,
}

impl Rollback {
    pub fn write(&self, store: &Store, lock: &Lock) -> io::Result<()> {
        let bytes = serde_json::to_vec(self)?;
        format::replace(&path(store, self.id, ROLLBACK), &bytes)?;
        // Until it has undone something, it is still to be replaced or removed.
        if !self.undone.is_empty() {
            let subject = Subject::Rollback { undone: self.undone.clone() };
            let line = Line::new(&bytes, subject, self.files.iter().map(|file| &file.path));
            manifest::append(store, self.id, &[line], lock);
        }
        Ok(())
    }

    fn read(store: &Store, id: u64) -> io::Result<Option<Rollback>> {
        let path = path(store, id, ROLLBACK);
        let bytes = format::read_if_there(&path)?;
        if let Some(line) = manifest::read(store, id)?.first()
            && let Subject::Rollback { undone } = &line.subject
            && line.checksum() != checksum::of(bytes.as_deref().unwrap_or_default())
        {
            let lost = Some(line.paths().collect());
            return Ok(Some(Rollback { id, undone: undone.clone(), lost, ..Rollback::default() }));
        }
        let Some(bytes) = bytes else { return Ok(None) };
        Ok(Some(match parse_versioned(&path, &bytes)? {
            Some(rollback) => Rollback { id, ..rollback },
            None => Rollback { id, lost: Some(Vec::new()), ..Rollback::default() },
        }))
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
    let mut ids = BTreeSet::new();
    for folder in ["history", manifest::FOLDER] {
        for entry in fs::read_dir(store.folder(folder)?)? {
            let path = entry?.path();
            ids.extend(path.file_stem().and_then(|stem| stem.to_str()?.parse::<u64>().ok()));
        }
    }
    Ok(ids)
}

pub(super) fn next_id(store: &Store, lock: &Lock) -> io::Result<u64> {
    Ok(ids(store, lock)?.last().map_or(1, |last| last.saturating_add(1)))
}

pub(super) fn remove(store: &Store, id: u64, _: &Lock) -> io::Result<()> {
    format::remove(&manifest::path(store, id))?;
    [CHECKPOINT, ROLLBACK].into_iter().try_for_each(|kind| format::remove(&path(store, id, kind)))
}

fn path(store: &Store, id: u64, kind: &str) -> PathBuf {
    store.dir().join("history").join(format!("{id}.{kind}"))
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
    format::check_version(path, version, Header::VERSION)?;
    Ok(serde_json::from_slice(json).ok())
}
