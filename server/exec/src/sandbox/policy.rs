//! What one command may touch.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Paths are absolute and need not exist. Where one lies inside another, the inner one's rule
/// counts.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The workspace. With a root come its repository's git folder, and the build output of its
    /// Cargo workspace.
    pub roots: Vec<PathBuf>,
    /// Nothing but temporary folders can be written.
    pub read_only: bool,
    /// More to write to. A Unix socket here can be reached.
    pub writable: Vec<PathBuf>,
    /// Read-only even inside a root. So are git's hooks and config, unless `writable` names them.
    pub protected: Vec<PathBuf>,
    /// Unreadable. The usual credentials in the home folder always are.
    pub hidden: Vec<PathBuf>,
    /// The machine's network. Without it there is only a loopback that sandboxed commands share.
    pub network: bool,
    pub limits: Limits,
}

/// Each counts all the processes of one command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Resident memory.
    pub memory_mb: Option<u64>,
    pub processes: Option<u64>,
}
