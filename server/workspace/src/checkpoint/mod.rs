//! What the agent did to files, turn by turn, and taking it back.
//!
//! A checkpoint is not a copy of the workspace. It is the list of one turn's steps, each with the
//! state of its paths before and after. A rollback merges the reverse of each step into the files
//! as they are now, newest first, so whatever the user did between the steps and since stays.

mod log;
pub(crate) mod notes;
mod prune;
mod recorder;
mod restore;
mod running;
#[cfg(test)]
mod tests;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use self::log::Catalogue;
pub use self::recorder::{CommandChanges, TurnRecorder};
pub use self::restore::{ChatPosition, Current, Restore, RestoreError};
use crate::paths::{Roots, real_path};
use crate::snapshot::Snapshots;
use crate::store::Store;

/// Leaves the processor to the turn's first request, and spares a turn that is over at once.
const WARM_DELAY: Duration = Duration::from_millis(250);

/// A workspace's checkpoints. Clones share one snapshot. Every method but [`History::warm`] may
/// block on the disk.
#[derive(Clone)]
pub struct History {
    store: Store,
    roots: Roots,
    snapshots: Arc<Mutex<Snapshots>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    /// How many checkpoints are kept.
    pub keep: usize,
    /// Disk space: half for the checkpoints, and half for the snapshot.
    pub max_bytes: u64,
}

/// The turn that a checkpoint comes before.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub label: String,
    pub conversation: String,
    pub turn: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub id: String,
    pub time: SystemTime,
    pub turn: Turn,
    pub files: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    /// Newest first, without those that are rolled back.
    pub checkpoints: Vec<Checkpoint>,
    pub can_redo: bool,
}

impl History {
    /// `excluded` are Pinion's own folders, which are never covered even if they lie in the
    /// workspace.
    pub fn new(store: Store, roots: Roots, excluded: Vec<PathBuf>) -> History {
        let excluded =
            excluded.iter().map(PathBuf::as_path).chain([store.dir()]).map(real_path).collect();
        History {
            snapshots: Arc::new(Mutex::new(Snapshots::new(store.clone(), excluded))),
            store,
            roots,
        }
    }

    /// Takes a snapshot in the background, so that the first command need not wait. The process may
    /// exit meanwhile.
    pub fn warm(&self, limits: Limits) {
        let history = self.clone();
        let warm = move || {
            std::thread::sleep(WARM_DELAY);
            if history.snapshots.lock().has_taken_one() {
                return;
            }
            let taken = running::recover(&history).and_then(|()| {
                history.snapshots.lock().take(history.roots.all(), limits.max_bytes / 2)
            });
            if let Err(error) = taken {
                tracing::warn!("could not take a snapshot of the workspace: {error}");
            }
        };
        // Without the thread, the first command takes the snapshot itself.
        let _ = std::thread::Builder::new().name("snapshot".into()).spawn(warm);
    }

    /// Stores nothing until the turn changes something. If the newest checkpoint is of the same
    /// turn, it goes on.
    pub fn begin(&self, turn: Turn, limits: Limits) -> TurnRecorder {
        TurnRecorder::new(self.clone(), turn, limits)
    }

    pub fn list(&self) -> io::Result<Listing> {
        let catalogue = self.catalogue()?;
        let listed = catalogue.active().rev().filter(|log| log.has_files());
        let checkpoints = listed.map(|log| Checkpoint {
            id: log.id.to_string(),
            time: log.header.time,
            turn: log.header.turn.clone(),
            files: log.paths(),
        });
        Ok(Listing {
            checkpoints: checkpoints.collect(),
            can_redo: !catalogue.rollbacks.is_empty(),
        })
    }

    fn catalogue(&self) -> io::Result<Catalogue> {
        running::recover(self)?;
        Catalogue::read(&self.store, &self.store.lock()?)
    }
}
