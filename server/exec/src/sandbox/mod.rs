//! The operating system's wall around a command.
//!
//! A [`Policy`] says what one command may touch. The plan turns it into one rule for each path,
//! adding the temporary folders, caches and credentials that every command has. The platform's
//! module enforces the plan, at the best [`Level`] that this machine allows.

mod hint;
mod level;
#[cfg(target_os = "linux")]
mod linux;
mod places;
mod plan;
mod project;
#[cfg(any(target_os = "macos", all(test, unix)))]
mod seatbelt;
mod vacancies;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use level::Level;
#[cfg(target_os = "linux")]
pub(crate) use linux::Enclosure;
pub(crate) use plan::Plan;
#[cfg(target_os = "macos")]
pub(crate) use seatbelt::Enclosure;
pub(crate) use vacancies::Vacancies;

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
