//! What a snapshot knows of each folder and file.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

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

    pub fn contents(&self) -> impl Iterator<Item = Content> {
        let nodes = self.folders.values().flat_map(|folder| &folder.entries);
        nodes.filter_map(|(_, node)| node.file()?.content)
    }

    pub fn packed_bytes(&self) -> u64 {
        self.contents().map(|content| u64::from(content.size)).sum()
    }

    /// A digest of the ignore files.
    pub fn rules(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for (path, folder) in &self.folders {
            for name in [".gitignore", ".ignore", IGNORE_FILE] {
                if let Some(file) = folder.get(Path::new(name)).and_then(Node::file) {
                    (&path.0, name, file.stamp, file.content.map(|content| content.hash))
                        .hash(&mut hasher);
                }
            }
        }
        hasher.finish()
    }
}

impl Folder {
    pub fn get(&self, name: &Path) -> Option<&Node> {
        let index = self
            .entries
            .binary_search_by(|(other, _)| other.0.as_os_str().cmp(name.as_os_str()))
            .ok()?;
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
