//! The difference between two snapshots.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::pack::Pack;
use super::state::Snapshot;
use super::tree::{FileNode, Folder, Node, Tree};
use crate::entry::{Entry, FileChange};
use crate::stamp::is_surely_before;
use crate::store::path_serde;

pub(crate) struct Difference {
    files: Vec<(PathBuf, Option<Node>, Option<Node>)>,
    pack: Arc<Pack>,
    pub folders: Vec<FolderChange>,
    pub gaps: Vec<(Gap, PathBuf)>,
}

/// A folder's mode before and after; `None` where it did not exist.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FolderChange {
    #[serde(with = "path_serde")]
    pub path: PathBuf,
    pub before: Option<u32>,
    pub after: Option<u32>,
}

/// A change that can't be undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gap {
    /// Of a repository whose HEAD moved.
    Git,
    /// Of a file that is too large or can't be read.
    Uncovered,
    /// Of an ignored folder that came or went.
    IgnoredFolder,
    /// Of a file that came from a place which is not covered, so that deleting it would lose it.
    MovedIn,
}

impl Difference {
    pub fn between(before: &Snapshot, after: &Snapshot) -> Difference {
        let mut difference = Difference {
            files: Vec::new(),
            pack: after.pack.clone(),
            folders: Vec::new(),
            gaps: Vec::new(),
        };
        let mut touched_inodes = HashSet::new();
        let old = &*before.tree;
        let new = &*after.tree;
        let added = new.folders.keys().filter(|path| !old.folders.contains_key(*path));
        for path in old.folders.keys().chain(added).map(|path| path.0.as_path()) {
            let was = old.folder(path);
            let is = new.folder(path);
            if was != is && !is_hidden(old, path) && !is_hidden(new, path) {
                difference.compare(
                    path,
                    was.map(Arc::as_ref),
                    is.map(Arc::as_ref),
                    &mut touched_inodes,
                );
            }
        }
        let is_moved_in = |path: &Path, file: &FileNode| {
            let is_old = |born| old.time.is_some_and(|start| is_surely_before(born, start));
            !touched_inodes.contains(&file.inode)
                && path.symlink_metadata().and_then(|it| it.created()).is_ok_and(is_old)
        };
        let moved_in = difference.files.extract_if(.., |(path, was, is)| {
            was.is_none()
                && is.as_ref().and_then(Node::file).is_some_and(|file| is_moved_in(path, file))
        });
        difference.gaps.extend(moved_in.map(|(path, _, _)| (Gap::MovedIn, path)));
        difference
    }

    /// Each changed file, with its contents read on demand.
    pub fn files(&self) -> impl Iterator<Item = (&Path, impl Fn() -> io::Result<FileChange>)> {
        self.files.iter().map(move |(path, before, after)| {
            let load = move || {
                Ok(FileChange {
                    path: path.clone(),
                    before: self.entry(before)?,
                    after: self.entry(after)?,
                })
            };
            (path.as_path(), load)
        })
    }

    fn entry(&self, node: &Option<Node>) -> io::Result<Entry> {
        Ok(match node {
            Some(Node::File(FileNode { content: Some(content), mode, .. })) => {
                Entry::File { bytes: self.pack.read(*content)?.into(), mode: *mode }
            }
            Some(Node::Link(target)) => Entry::Link(target.0.clone()),
            _ => Entry::Absent,
        })
    }

    fn compare(
        &mut self,
        folder: &Path,
        old: Option<&Folder>,
        new: Option<&Folder>,
        inodes: &mut HashSet<u64>,
    ) {
        let before = old.map(|folder| folder.mode);
        let after = new.map(|folder| folder.mode);
        if before != after {
            self.folders.push(FolderChange { path: folder.to_owned(), before, after });
        }
        if [old, new].into_iter().flatten().any(|folder| !folder.readable) {
            return;
        }
        if old.and_then(|folder| folder.git) != new.and_then(|folder| folder.git) {
            self.gaps.push((Gap::Git, folder.to_owned()));
        }
        let entries = [old, new].into_iter().flatten().flat_map(|folder| &folder.entries);
        for name in entries.map(|(name, _)| name.0.as_os_str()).collect::<BTreeSet<_>>() {
            let [was, is] = [old, new].map(|folder| folder?.get(Path::new(name)));
            if was == is {
                continue;
            }
            let path = folder.join(name);
            let [old_file, new_file] = [was, is].map(|node| node?.file());
            inodes.extend(old_file.map(|file| file.inode));
            let is_same =
                old_file.zip(new_file).is_some_and(|(old, new)| match (old.content, new.content) {
                    (Some(was), Some(is)) => was.hash == is.hash && old.mode == new.mode,
                    _ => old.stamp == new.stamp,
                });
            let [old_leaf, new_leaf] =
                [was, is].map(|node| node.filter(|it| matches!(it, Node::File(_) | Node::Link(_))));
            if is_same || [was, is].contains(&Some(&Node::Other)) {
                continue;
            } else if [old_file, new_file].into_iter().flatten().any(|file| file.content.is_none())
            {
                self.gaps.push((Gap::Uncovered, path));
            } else if [was, is].contains(&Some(&Node::IgnoredFolder)) {
                self.gaps.push((Gap::IgnoredFolder, path));
            } else if old_leaf != new_leaf {
                self.files.push((path, old_leaf.cloned(), new_leaf.cloned()));
            }
        }
    }
}

/// Whether a folder is missing from the tree only because one above it could not be read.
fn is_hidden(tree: &Tree, path: &Path) -> bool {
    tree.folder(path).is_none()
        && path.ancestors().find_map(|above| tree.folder(above)).is_some_and(|it| !it.readable)
}
