//! Marks a command as running, so that its changes can still be recorded if Pinion is killed
//! meanwhile.
//!
//! The mark is a locked file, beside a copy of the snapshot. Its time is moved on while the process
//! lives, which tells the command's changes from those that the user made afterwards.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::history::Limits;
use super::log::{self, Header};
use crate::snapshot::Snapshot;
use crate::stamp::Stamp;
use crate::store::{Store, at, format};

const HEARTBEAT: Duration = Duration::from_millis(100);
const MARK: &str = "json";
const SNAPSHOT: &str = "snapshot";

#[derive(Serialize, Deserialize)]
pub(super) struct Mark {
    #[serde(flatten)]
    pub header: Header,
    pub limits: Limits,
    pub checkpoint: Option<u64>,
}

pub(super) struct Running {
    path: PathBuf,
    _locked: File,
    _heartbeat: mpsc::Sender<()>,
}

impl Running {
    pub fn begin(
        store: &Store,
        header: &Header,
        limits: Limits,
        checkpoint: Option<u64>,
        snapshot: &Snapshot,
    ) -> io::Result<Running> {
        let path = store.folder("running")?.join(format!("{:016x}.{MARK}", fastrand::u64(..)));
        // Until the mark is locked it would pass for a dead process's.
        let lock = store.lock()?;
        let mut file =
            format::private().write(true).create_new(true).open(&path).map_err(at(&path))?;
        let (heartbeat, stopped) = mpsc::channel();
        let running = Running { path, _locked: file.try_clone()?, _heartbeat: heartbeat };
        file.lock()?;
        drop(lock);
        snapshot.save_as(&running.path.with_extension(SNAPSHOT))?;
        file.write_all(&serde_json::to_vec(&Mark { header: header.clone(), limits, checkpoint })?)?;
        std::thread::Builder::new().name("heartbeat".into()).spawn(move || {
            while stopped.recv_timeout(HEARTBEAT) == Err(mpsc::RecvTimeoutError::Timeout) {
                let _ = file.set_modified(SystemTime::now());
            }
        })?;
        Ok(running)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

fn remove(mark: &Path) {
    for path in [&mark.with_extension(SNAPSHOT), mark] {
        let _ = fs::remove_file(path);
    }
}

/// A command whose process died while it ran.
pub(super) struct Killed {
    pub mark: Mark,
    /// The workspace before the command, unless that record is lost.
    pub before: Option<Snapshot>,
    pub last_beat: SystemTime,
}

impl Killed {
    /// Whether the path last changed after the process had died, and so not by the command.
    pub fn changed_later(&self, path: &Path) -> bool {
        let Ok(metadata) = path.symlink_metadata() else { return false };
        let Some(changed) = Stamp::from(&metadata).changed else { return false };
        changed.duration_since(self.last_beat).is_ok_and(|gap| gap > 2 * HEARTBEAT)
    }
}

/// Gives `record` each killed command, and then removes its mark.
pub(super) fn take_killed(
    store: &Store,
    record: impl Fn(&Killed) -> io::Result<()>,
) -> io::Result<()> {
    let Ok(entries) = fs::read_dir(store.dir().join("running")) else { return Ok(()) };
    for path in entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension() == Some(MARK.as_ref()))
    {
        let lock = store.lock()?;
        let Ok(mut file) = File::open(&path) else { continue };
        if file.try_lock().is_err() || !path.exists() {
            continue;
        }
        drop(lock);
        let mut json = Vec::new();
        file.read_to_end(&mut json)?;
        if let Some(mark) = log::parse_versioned(&path, &json)? {
            let before = Snapshot::load(store, &path.with_extension(SNAPSHOT))?;
            record(&Killed { mark, before, last_beat: file.metadata()?.modified()? })?;
        }
        remove(&path);
    }
    Ok(())
}
