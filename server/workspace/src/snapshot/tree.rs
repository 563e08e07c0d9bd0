//! What a snapshot knows of each folder and file.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::store::path_serde::StoredPath;
use crate::walk::IGNORE_FILE;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tree {
    pub roots: Vec<StoredPath>,
    /// When the scan began.
    pub time: Option<SystemTime>,
    /// Unchanged folders are shared between snapshots.
    pub folders: BTreeMap<StoredPath, Arc<Folder>>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Folder {
    pub mode: u32,
    pub readable: bool,
    /// A digest of where git's HEAD is, for the top of a repository and for a root inside one.
    pub git: Option<u64>,
    /// Sorted by name.
    pub entries: Vec<(StoredPath, Node)>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Node {
    File(FileNode),
    Link(StoredPath),
    Folder,
    IgnoredFolder,
    /// A pipe, a socket, version control's own folder, or what could not be looked at.
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct FileNode {
    /// A digest of all that `stat` changes on a write.
    pub stamp: u64,
    pub inode: u64,
    pub mode: u32,
    /// Written so shortly before the scan that a second write could have had the same stamp.
    pub racy: bool,
    /// `None` for a file that is not covered.
    pub content: Option<Content>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Content {
    pub hash: [u8; 32],
    pub offset: u64,
    pub size: u32,
}

impl Tree {
    pub fn folder(&self, path: &Path) -> Option<&Arc<Folder>> {
        self.folders.get(path)
    }

    pub fn packed_bytes(&self) -> u64 {
        let nodes = self.folders.values().flat_map(|folder| &folder.entries);
        nodes.filter_map(|(_, node)| node.file()?.content).map(|content| u64::from(content.size)).sum()
    }

    /// A digest of the ignore files.
    pub fn rules(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for (path, folder) in &self.folders {
            for name in [".gitignore", ".ignore", IGNORE_FILE] {
                if let Some(file) = folder.get(Path::new(name)).and_then(Node::file) {
                    (&path.0, name, file.stamp, file.content.map(|content| content.hash)).hash(&mut hasher);
                }
            }
        }
        hasher.finish()
    }
}

impl Folder {
    pub fn get(&self, name: &Path) -> Option<&Node> {
        let index = self.entries.binary_search_by(|(other, _)| other.0.as_os_str().cmp(name.as_os_str())).ok()?;
        Some(&self.entries[index].1)
    }
}

impl Node {
    pub fn file(&self) -> Option<&FileNode> {
        match self {
            Node::File(file) => Some(file),
            _ => None,
        }
    }
}

pub(super) fn stamp(metadata: &Metadata) -> u64 {
    let mut hasher = DefaultHasher::new();
    (metadata.len(), metadata.modified().ok(), changed_at(metadata), inode(metadata)).hash(&mut hasher);
    hasher.finish()
}

/// A file's times lag the clock by up to a tick of the kernel's, or by two seconds on some file systems.
pub(super) fn is_surely_before(file_time: SystemTime, clock: SystemTime) -> bool {
    let has_fraction = file_time.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|since| since.subsec_nanos() != 0);
    let tick = if has_fraction { Duration::from_millis(20) } else { Duration::from_secs(2) };
    clock.duration_since(file_time).is_ok_and(|age| age > tick)
}

/// When the file last changed in any way. Unlike its modification time, no program can set this back.
#[cfg(unix)]
pub(crate) fn changed_at(metadata: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let since_epoch = Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
    SystemTime::UNIX_EPOCH.checked_add(since_epoch)
}

#[cfg(not(unix))]
pub(crate) fn changed_at(metadata: &Metadata) -> Option<SystemTime> {
    metadata.modified().ok()
}

#[cfg(unix)]
pub(super) fn inode(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

/// A creation time stays through a rename, as an inode number does.
#[cfg(windows)]
pub(super) fn inode(metadata: &Metadata) -> u64 {
    std::os::windows::fs::MetadataExt::creation_time(metadata)
}
