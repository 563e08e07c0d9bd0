//! Private copies of a workspace, in which a background task edits, builds and tests while the user
//! keeps typing.
//!
//! [`Copies::create`] makes one, [`PrivateCopy::harvest`] gives the task's own changes against the
//! user's paths, and dropping the copy removes it. All of them block.

mod git;
mod layout;
mod populate;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use self::layout::Layout;
use self::populate::Shared;
use crate::checkpoint::notes::names;
use crate::disk::read_entry;
use crate::entry::{Entry, FileChange};
use crate::paths::{Roots, is_untitled, real_path};
use crate::snapshot::{Difference, Gap, MAX_ENTRIES, Snapshot, Snapshots};
use crate::store::{Store, at};
use crate::transaction::apply_changes;
use crate::view::View;
use crate::walk;

/// The most that is stored of the files that copies start from. Changes to files past it are not
/// harvested.
const SNAPSHOT_BYTES: u64 = 1 << 30;
/// Locked for as long as the copy is in use.
const OWNER_FILE: &str = "owner";

/// Makes the copies of one workspace. Clones share their state.
#[derive(Clone)]
pub struct Copies {
    store: Store,
    excluded: Vec<PathBuf>,
    snapshots: Arc<Mutex<Snapshots>>,
}

pub struct PrivateCopy {
    copies: Copies,
    user_roots: Roots,
    layout: Layout,
    shared: Shared,
    notes: Vec<String>,
    /// What the task starts from.
    base: Snapshot,
    _folder: OwnedFolder,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Harvest {
    /// By the user's paths. Each `before` is what the task started from: stage them in a proposal,
    /// and rebase it.
    pub changes: Vec<FileChange>,
    /// What the copy lacked, and what changed in it but is not among the changes.
    pub notes: Vec<String>,
}

impl Copies {
    /// Copies live under `dir`. Those that a killed process left there are removed.
    /// `excluded` are Pinion's own folders, which are never copied.
    pub fn open(dir: &Path, excluded: &[PathBuf]) -> io::Result<Copies> {
        let store = crate::transaction::open_store(real_path(dir))?;
        let lock = store.lock()?;
        let is_abandoned = |dir: &PathBuf| {
            File::open(dir.join(OWNER_FILE)).map_or(true, |file| file.try_lock().is_ok())
        };
        let folders = fs::read_dir(store.folder("work")?)?.flatten().map(|entry| entry.path());
        let abandoned: Vec<_> = folders.filter(is_abandoned).collect();
        drop(lock);
        abandoned.iter().for_each(|dir| remove_tree(dir));

        let excluded: Vec<_> =
            excluded.iter().map(PathBuf::as_path).chain([dir]).map(real_path).collect();
        let snapshots = Arc::new(Mutex::new(Snapshots::new(store.clone(), excluded.clone())));
        Ok(Copies { store, excluded, snapshots })
    }

    /// A copy of the files as the view shows them: with uncommitted work, unsaved buffers and its
    /// overlay.
    pub fn create(&self, view: &View) -> io::Result<PrivateCopy> {
        let folder = OwnedFolder::create(&self.store)?;
        let user_roots = Roots::new(view.roots().all());
        let take = |tops: Vec<PathBuf>| {
            let layout = Layout::new(&folder.path, tops.clone());
            let starts = tops
                .iter()
                .cloned()
                .chain(user_roots.all().into_iter().filter(|root| !tops.contains(root)));
            io::Result::Ok(
                self.snapshots
                    .lock()
                    .take(starts.collect(), SNAPSHOT_BYTES)?
                    .map(|it| (layout, it)),
            )
        };
        let (layout, snapshot) = match take(layout::repositories(&user_roots))? {
            Some(taken) => taken,
            None => take(user_roots.outermost())?.ok_or_else(too_large)?,
        };
        let notes = git::clone_all(&snapshot, &layout);
        let shared = populate::populate(&snapshot, &layout, &self.excluded)?;

        self.write(
            &layout,
            view.upper_entries().into_iter().filter(|(path, _)| !is_untitled(path)),
        )?;
        let base = self.follow(&snapshot.moved(|path| layout.place(path)))?;
        Ok(PrivateCopy {
            copies: self.clone(),
            user_roots,
            layout,
            shared,
            notes,
            base,
            _folder: folder,
        })
    }

    /// Takes entries by the user's paths, and gives whether any differed from what the copy held.
    fn write(
        &self,
        layout: &Layout,
        entries: impl Iterator<Item = (PathBuf, Entry)>,
    ) -> io::Result<bool> {
        let mut changes = Vec::new();
        for (path, after) in entries {
            let Some(path) = layout.to_copy(&path).filter(|path| is_private(path)) else {
                continue;
            };
            changes.push(FileChange { before: read_entry(&path)?, after, path });
        }
        changes.retain(|change| change.before != change.after);
        apply_changes(&self.store, &changes).map_err(io::Error::other)?;
        Ok(!changes.is_empty())
    }

    fn follow(&self, snapshot: &Snapshot) -> io::Result<Snapshot> {
        self.snapshots.lock().follow(snapshot, SNAPSHOT_BYTES)?.ok_or_else(too_large)
    }
}

impl PrivateCopy {
    /// The copy's roots, in the order of the user's. They have the same names, and lie the same way
    /// to each other.
    pub fn roots(&self) -> Vec<PathBuf> {
        self.user_roots.all().iter().map(|root| self.place(root)).collect()
    }

    /// Where a path of the user's workspace lies in the copy.
    pub fn place(&self, path: &Path) -> PathBuf {
        self.layout.place(path)
    }

    /// Makes some files what the view shows, and gives whether any differed. A later harvest would
    /// hold them too.
    pub fn catch_up(
        &self,
        view: &View,
        paths: impl IntoIterator<Item = PathBuf>,
    ) -> io::Result<bool> {
        let entries =
            paths.into_iter().filter_map(|path| view.entry(&path).ok().map(|entry| (path, entry)));
        self.copies.write(&self.layout, entries)
    }

    /// Holds the roots and the repositories around them. All that is in it goes with the copy.
    pub fn folder(&self) -> &Path {
        self.layout.folder()
    }

    /// The user's dependency folders that the copy links to. The sandbox must keep commands from
    /// writing there.
    pub fn read_only(&self) -> &[PathBuf] {
        &self.shared.folders
    }

    /// Variables for the task's commands, which keep tools from reaching back into the user's
    /// workspace.
    pub fn env(&self) -> Vec<(&'static str, OsString)> {
        let mut env = vec![("GIT_CEILING_DIRECTORIES", self.layout.folder().into())];
        if !self.shared.folders.is_empty() {
            env.push(("PYTHONDONTWRITEBYTECODE", "1".into()));
        }
        if !self.shared.python_sources.is_empty() {
            let inherited = std::env::var_os("PYTHONPATH").unwrap_or_default();
            let inherited =
                std::env::split_paths(&inherited).filter(|path| !path.as_os_str().is_empty());
            let paths =
                std::env::join_paths(self.shared.python_sources.iter().cloned().chain(inherited));
            env.extend(paths.ok().map(|paths| ("PYTHONPATH", paths)));
        }
        if std::env::var_os("CARGO_TARGET_DIR").is_some() {
            env.push(("CARGO_TARGET_DIR", self.layout.folder().join("target").into()));
        }
        env
    }

    /// All that has changed in the copy, by edit or by command. Ignored files are taken for build
    /// output, and left out.
    pub fn harvest(&self) -> io::Result<Harvest> {
        let difference = Difference::between(&self.base, &self.copies.follow(&self.base)?);
        let mut rules: Vec<_> =
            self.roots().iter().flat_map(|root| walk::builder(root).build_matchers()).collect();
        let mut is_wanted = |path: &Path| {
            rules.iter_mut().any(|rules| {
                path.strip_prefix(rules.root())
                    .is_ok_and(|it| !rules.matched(it, false).is_ignore())
            })
        };
        let mut changes = Vec::new();
        let mut left_out = Vec::new();
        for (path, load) in difference.files() {
            if is_wanted(path) {
                changes.push(FileChange {
                    path: self.layout.to_user(path),
                    ..load().map_err(at(path))?
                });
            } else {
                left_out.push(self.layout.to_user(path));
            }
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        let uncovered =
            difference.gaps.iter().filter(|(gap, _)| matches!(gap, Gap::Uncovered | Gap::MovedIn));
        left_out.extend(uncovered.map(|(_, path)| self.layout.to_user(path)));
        let mut notes = self.notes.clone();
        if !left_out.is_empty() {
            let names = names(&self.user_roots, &left_out);
            notes.push(format!(
                "Left out of the result as ignored, too large or outside the workspace: {names}"
            ));
        }
        Ok(Harvest { changes, notes })
    }
}

/// False for a path behind a link, which may lead into the user's dependencies.
fn is_private(path: &Path) -> bool {
    path.parent().is_some_and(|parent| real_path(parent) == parent)
}

fn too_large() -> io::Error {
    io::Error::other(format!(
        "the workspace has over {MAX_ENTRIES} files and folders, too many to copy. List the large folders in .pinionignore"
    ))
}

/// A folder that goes when this is dropped, or else when a later process finds its lock free.
struct OwnedFolder {
    path: PathBuf,
    owner: Option<File>,
}

impl OwnedFolder {
    fn create(store: &Store) -> io::Result<OwnedFolder> {
        let _lock = store.lock()?;
        let path = store.folder("work")?.join(format!("{:012x}", fastrand::u64(..1 << 48)));
        fs::create_dir(&path).map_err(at(&path))?;
        let owner = File::create(path.join(OWNER_FILE))?;
        owner.lock()?;
        // Ignore rules stop at a `.git`, so those of a repository around Pinion's own folder don't
        // reach the copy.
        fs::create_dir(path.join(".git"))?;
        Ok(OwnedFolder { path, owner: Some(owner) })
    }
}

impl Drop for OwnedFolder {
    fn drop(&mut self) {
        self.owner = None;
        remove_tree(&self.path);
    }
}

/// Some build tools leave folders that are not writable.
fn remove_tree(dir: &Path) {
    if fs::remove_dir_all(dir).is_ok() {
        return;
    }
    let mut walk = ignore::WalkBuilder::new(dir);
    let open_up = |entry: &ignore::DirEntry| {
        entry.file_type().is_some_and(|kind| kind.is_dir())
            && crate::transaction::platform::set_mode(entry.path(), 0o700).is_ok()
    };
    walk.standard_filters(false).filter_entry(open_up).build().for_each(drop);
    if let Err(error) = fs::remove_dir_all(dir) {
        tracing::warn!("could not remove {}: {error}", dir.display());
    }
}
