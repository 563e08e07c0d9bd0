//! The workspace as it was a moment ago, so that what a command changed can be found and its old
//! contents had.
//!
//! A snapshot is a tree of what `stat` said, and one pack file with a copy of every covered file.
//! Taking the next one reads only the files whose `stat` differs. All of it is a cache: checkpoints
//! copy what they need into the store.

mod compare;
mod git;
mod pack;
mod scan;
mod tree;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::compare::{Difference, FolderChange, Gap};
use self::pack::Pack;
use self::scan::{Judge, Scan};
use self::tree::{Node, Tree};
use crate::store::path_serde::StoredPath;
use crate::store::{Lock, Store, at, format};

const VERSION: u32 = 1;
/// Commands' changes to a larger file are named, and not undone.
pub const MAX_FILE_BYTES: u64 = 8 << 20;
/// A workspace with more files and folders than this has no snapshot.
pub const MAX_ENTRIES: usize = 200_000;
/// A pack is begun afresh once it holds this much that is out of date, and half as much as is
/// current.
const MAX_STALE_BYTES: u64 = 32 << 20;

#[derive(Clone)]
pub(crate) struct Snapshot {
    tree: Arc<Tree>,
    pack: Arc<Pack>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Item {
    Folder,
    IgnoredFolder,
    File,
    Link,
}

impl Snapshot {
    /// Reads what [`Self::save_as`] wrote. `None` if it or its pack is gone or damaged.
    pub fn load(store: &Store, index: &Path) -> io::Result<Option<Snapshot>> {
        let Ok(bytes) = fs::read(index) else { return Ok(None) };
        let Ok((version, body)) = postcard::take_from_bytes(&bytes) else { return Ok(None) };
        format::check_version(index, version, VERSION)?;
        let Ok((name, length, tree)) = postcard::from_bytes::<(u64, u64, Tree)>(body) else {
            return Ok(None);
        };
        let pack =
            Pack::open(&store.folder("snapshot")?, name).ok().filter(|pack| pack.len() >= length);
        Ok(pack.map(|pack| Snapshot { tree: Arc::new(tree), pack: Arc::new(pack) }))
    }

    /// Writes the snapshot where another process can find it after a kill.
    pub fn save_as(&self, index: &Path) -> io::Result<()> {
        let mut file =
            format::private().write(true).create_new(true).open(index).map_err(at(index))?;
        file.write_all(&self.encode()?).map_err(at(index))
    }

    /// Every covered folder and all that is directly in one. A folder comes before its contents.
    pub fn items(&self) -> impl Iterator<Item = (PathBuf, Item)> {
        self.tree.folders.iter().flat_map(|(path, folder)| {
            let children = folder.entries.iter().filter_map(|(name, node)| {
                let item = match node {
                    Node::File(_) => Item::File,
                    Node::Link(_) => Item::Link,
                    Node::IgnoredFolder => Item::IgnoredFolder,
                    Node::Folder | Node::Other => return None,
                };
                Some((path.0.join(&name.0), item))
            });
            std::iter::once((path.0.clone(), Item::Folder)).chain(children)
        })
    }

    /// The starting point for snapshots of a copy, which then share this one's contents and ignore
    /// decisions.
    pub fn moved(&self, place: impl Fn(&Path) -> PathBuf) -> Snapshot {
        let place = |path: &StoredPath| StoredPath(place(&path.0));
        let folders =
            self.tree.folders.iter().map(|(path, folder)| (place(path), folder.clone())).collect();
        let tree = Tree {
            roots: self.tree.roots.iter().map(place).collect(),
            time: self.tree.time,
            folders,
        };
        Snapshot { tree: Arc::new(tree), pack: self.pack.clone() }
    }

    fn encode(&self) -> io::Result<Vec<u8>> {
        postcard::to_stdvec(&(VERSION, self.pack.name(), self.pack.len(), &*self.tree))
            .map_err(io::Error::other)
    }

    fn is_worth_keeping(&self) -> bool {
        let live = self.tree.packed_bytes();
        self.pack.exists() && self.pack.len().saturating_sub(live) <= MAX_STALE_BYTES.max(live / 2)
    }
}

/// Takes one process's snapshots, each from the one before.
pub(crate) struct Snapshots {
    store: Store,
    excluded: Vec<PathBuf>,
    latest: Option<Snapshot>,
    /// The roots and ignore files by which `latest` covers its folders.
    judged: Option<(Vec<PathBuf>, u64)>,
    /// Roots that were found to hold too much, and are not walked again.
    too_large: Option<Vec<PathBuf>>,
}

impl Snapshots {
    pub fn new(store: Store, excluded: Vec<PathBuf>) -> Snapshots {
        Snapshots { store, excluded, latest: None, judged: None, too_large: None }
    }

    pub fn has_taken_one(&self) -> bool {
        self.latest.is_some()
    }

    /// The workspace now, by today's ignore rules, with at most `budget` bytes of contents. `None`
    /// if it is too large.
    pub fn take(&mut self, roots: Vec<PathBuf>, budget: u64) -> io::Result<Option<Snapshot>> {
        if self.too_large.as_ref() == Some(&roots) {
            return Ok(None);
        }
        let folder = self.store.folder("snapshot")?;
        let _lock = Lock::take(&folder.join("lock"))?;
        let index = folder.join("index");
        if !self.latest.as_ref().is_some_and(|latest| latest.pack.exists()) {
            (self.latest, self.judged) = (Snapshot::load(&self.store, &index)?, None);
        }
        let previous = match self.latest.take().filter(Snapshot::is_worth_keeping) {
            Some(latest) => latest,
            None => {
                self.judged = None;
                Snapshot { tree: Arc::default(), pack: Arc::new(Pack::create(&folder)?) }
            }
        };
        let scan = |from: &Snapshot, judge| Scan::run(from, &roots, &self.excluded, budget, judge);
        let now = match self.judged.take() {
            Some((judged, rules)) if judged == roots => match scan(&previous, Judge::AsBefore)? {
                Some(now) if now.tree.rules() != rules => scan(&now, Judge::Afresh)?,
                now => now,
            },
            _ => scan(&previous, Judge::Afresh)?,
        };
        let Some(now) = now else {
            self.too_large = Some(roots);
            return Ok(None);
        };
        if now.tree.folders != previous.tree.folders {
            format::replace(&index, &now.encode()?)?;
        }
        self.judged = Some((roots, now.tree.rules()));
        self.latest = Some(now.clone());
        Ok(Some(now))
    }

    /// The same roots now, by the ignore rules of `before`. `None` if they have grown too large.
    pub fn follow(&mut self, before: &Snapshot, budget: u64) -> io::Result<Option<Snapshot>> {
        let folder = self.store.folder("snapshot")?;
        let _lock = Lock::take(&folder.join("lock"))?;
        let roots: Vec<_> = before.tree.roots.iter().map(|root| root.0.clone()).collect();
        let Some(now) = Scan::run(before, &roots, &self.excluded, budget, Judge::AsBefore)? else {
            return Ok(None);
        };
        let is_latest =
            self.latest.as_ref().is_some_and(|latest| Arc::ptr_eq(&latest.tree, &before.tree));
        if is_latest && now.pack.exists() {
            self.latest = Some(now.clone());
            // Only the next process's speed depends on this.
            if now.tree.folders != before.tree.folders {
                let _ =
                    now.encode().and_then(|bytes| format::replace(&folder.join("index"), &bytes));
            }
        }
        Ok(Some(now))
    }
}
