//! The handle on a workspace's checkpoints, and the values that callers give it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::paths::{Roots, real_path};
use crate::snapshot::Snapshots;
use crate::store::Store;

/// A workspace's checkpoints. Clones share one snapshot. Every method but [`History::warm`] may
/// block on the disk.
#[derive(Clone)]
pub struct History {
    pub(super) store: Store,
    pub(super) roots: Roots,
    pub(super) snapshots: Arc<Mutex<Snapshots>>,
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub label: String,
    pub conversation: String,
    pub turn: String,
    /// The run of tasks that it belongs to. A run's checkpoints are kept or dropped as one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
}

/// The first line of a checkpoint.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Header {
    pub version: u32,
    pub time: SystemTime,
    #[serde(flatten)]
    pub turn: Turn,
}

impl Header {
    pub const VERSION: u32 = 1;

    pub fn new(turn: Turn) -> Header {
        Header { version: Header::VERSION, time: SystemTime::now(), turn }
    }

    /// In place of one that is lost.
    pub fn unknown() -> Header {
        Header::new(Turn { label: "An unknown turn".into(), ..Turn::default() })
    }
}

/// Where a conversation ended before a rollback rewound it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChatPosition {
    pub conversation: String,
    pub record: u32,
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
}
