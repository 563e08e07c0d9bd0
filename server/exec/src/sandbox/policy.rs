//! What one command may touch.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Weak;

use pinion_workspace::shadow::{CopyPlace, Layer};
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
    /// Shows the command a shadow in place of the real workspace.
    pub shadow: Option<InShadow>,
    /// Set where the command runs in a copy of the workspace instead.
    pub copy: Option<CopyPlace>,
    /// Tells this command's processes from others in the same shadow.
    pub visit: Option<u64>,
}

/// How one command is to see a mounted shadow. [`ShadowMounts`](super::ShadowMounts) makes it.
#[derive(Clone, Debug)]
pub struct InShadow {
    /// It is not kept alive from here, since a finished job keeps its policy.
    pub(super) namespace: Weak<File>,
    /// The overlays of the workspace.
    pub(super) workspace: Vec<Layer>,
    /// The overlays of temporary folders and caches that could be mounted.
    pub(super) outside: Vec<Layer>,
    /// Holds the upper folders of those, which stand alone where there is no overlay.
    pub(super) outside_folder: PathBuf,
    /// Git's folders, to be mounted for this command alone.
    pub(super) git: Vec<Layer>,
    /// Nobody approved the command. It can't see the user's home or terminals, and its caches stay
    /// in the shadow.
    pub is_narrow: bool,
}

impl InShadow {
    pub(super) fn covers(&self, path: &Path) -> bool {
        self.workspace.iter().chain(&self.git).any(|layer| path.starts_with(&layer.target))
    }

    /// Where the shadow keeps its own version of a folder outside the workspace.
    pub(super) fn outside_upper(outside_folder: &Path, folder: &Path) -> PathBuf {
        let hash = blake3::hash(folder.as_os_str().as_encoded_bytes());
        outside_folder.join(&hash.to_hex()[..16])
    }
}

/// Each counts all the processes of one command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Resident memory.
    pub memory_mb: Option<u64>,
    pub processes: Option<u64>,
}
