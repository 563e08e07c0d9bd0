//! A shadow as one lasting copy, for systems that can't mount an overlay.
//!
//! The copy lies where an overlay's upper folder would, and mirrors every file. So the rest of the
//! shadow treats both kinds alike.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::record::Record;
use super::upper::Differences;
use super::{InUse, Shadow, Tree, classify};
use crate::disk;
use crate::stamp::Stamp;
use crate::store::at;
use crate::transaction::platform::{self, remove_tree};

/// A workspace with more than this, not counting caches, is not copied.
const MAX_FILES: usize = 300_000;
const MAX_BYTES: u64 = 4 << 30;
/// The most of a cache that a new copy starts with. Past it, the first build there is cold.
const MAX_SEEDED_BYTES: u64 = 4 << 30;
/// How many of a copied folder's neighbours are linked to.
const MAX_NEIGHBOURS: usize = 500;

/// What lies in the real folders, or in their copy. The paths are the real ones.
#[derive(Default)]
pub(crate) struct Listing {
    pub files: Vec<(PathBuf, Stamp)>,
    pub folders: BTreeSet<PathBuf>,
    caches: BTreeSet<PathBuf>,
    /// Each `.git`, whether a folder or a file.
    pub repositories: Vec<PathBuf>,
}

impl Listing {
    /// `place` gives where a real path is to be found.
    fn of(tops: &[PathBuf], place: &dyn Fn(&Path) -> PathBuf) -> io::Result<Listing> {
        let mut listing = Listing::default();
        let mut to_visit = tops.to_vec();
        while let Some(folder) = to_visit.pop() {
            for entry in fs::read_dir(place(&folder)).into_iter().flatten().flatten() {
                let Ok(metadata) = entry.metadata() else { continue };
                let path = folder.join(entry.file_name());
                if entry.file_name() == ".git" {
                    listing.repositories.push(path);
                } else if metadata.is_file() || metadata.is_symlink() {
                    listing.files.push((path, Stamp::from(&metadata)));
                } else if !metadata.is_dir() {
                    continue;
                } else if is_kept_apart(&path, &entry.path()) {
                    listing.caches.insert(path);
                } else {
                    listing.folders.insert(path.clone());
                    to_visit.push(path);
                }
            }
            if listing.files.len() > MAX_FILES {
                return Err(io::Error::other(format!("it has over {MAX_FILES} files to copy")));
            }
        }
        Ok(listing)
    }

    pub fn of_real(tops: &[PathBuf]) -> io::Result<Listing> {
        Listing::of(tops, &Path::to_path_buf)
    }
}

/// Caches, and CMake's build folders, which name their own place and so can't be shared with the
/// real tree.
fn is_kept_apart(real: &Path, found_at: &Path) -> bool {
    let judged = if real.is_dir() { real } else { found_at };
    let is_cmake_output =
        judged.join("CMakeCache.txt").exists() && !judged.join("CMakeLists.txt").exists();
    is_cmake_output || classify::is_cache_by(judged, Path::exists)
}

impl Shadow {
    /// Says why these folders can't have a copy in `folder`, if they can't.
    pub fn check_copyable(folder: &Path, tops: &[PathBuf]) -> io::Result<()> {
        if tops.iter().any(|top| folder.starts_with(top)) {
            return Err(io::Error::other("the workspace holds Pinion's own folder"));
        }
        let bytes: u64 = Listing::of_real(tops)?.files.iter().map(|(_, stamp)| stamp.len).sum();
        if bytes > MAX_BYTES {
            return Err(io::Error::other(format!("it has over {} GB to copy", MAX_BYTES >> 30)));
        }
        Ok(())
    }

    pub fn is_copy(&self) -> bool {
        self.record.is_copy
    }

    /// Starts afresh as the other kind, as when a conversation is resumed under another sandbox.
    pub fn set_kind(&mut self, is_copy: bool) -> io::Result<()> {
        if self.record.is_copy != is_copy && self.units().is_empty() {
            self.while_unmounted(|shadow| {
                remove_tree(&shadow.folder.join("upper"));
                shadow.record = Record { is_copy, ..Record::default() };
                shadow.has_unsaved_record = true;
                Ok(())
            })?;
        }
        if self.record.is_copy != is_copy {
            return Err(io::Error::other(
                "it was made under another sandbox, so accept or reject what it holds first",
            ));
        }
        Ok(())
    }

    /// Opens the copy, which the next sync fills.
    pub fn open_copy(&mut self) -> io::Result<(Tree, InUse)> {
        let in_use = self.begin_use()?;
        let mut folders = Vec::new();
        for top in &self.tops {
            let copy = self.upper(top);
            fs::create_dir_all(&copy).map_err(at(&copy))?;
            folders.push((top.clone(), File::open(&copy).map_err(at(&copy))?));
            self.link_neighbours(top);
        }
        Ok((Tree::new(folders).in_copy(self.copy_prefix()), in_use))
    }

    /// A real path lies in the copy with this before it.
    pub(super) fn copy_prefix(&self) -> PathBuf {
        self.folder.join("upper")
    }

    /// So that `../other` means the same in the copy.
    fn link_neighbours(&self, top: &Path) {
        let entries = top.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
        for path in entries.take(MAX_NEIGHBOURS).map(|entry| entry.path()) {
            if !path.ends_with(".git") && !self.tops.iter().any(|top| top.starts_with(&path)) {
                // It fails if it is there from the last time.
                let _ = platform::symlink(&path, &self.upper(&path));
            }
        }
    }

    /// After the files are synced: gives the copy the real folders, empty ones too, and no others.
    pub(super) fn sync_folders(&mut self, tree: &Tree, real: Listing) -> io::Result<()> {
        let mut wanted = real.folders.clone();
        for (folder, mode) in &self.record.folders {
            match mode {
                Some(_) => wanted.insert(folder.clone()),
                None => wanted.remove(folder),
            };
        }
        let unwanted = self.synced_folders.iter().rev().filter(|folder| !wanted.contains(*folder));
        for folder in unwanted {
            tree.remove_empty_folder(folder);
        }
        for folder in wanted.difference(&self.synced_folders) {
            // A proposed file may stand in its place.
            let is_free = folder.parent().is_some_and(|parent| tree.is_folder(parent))
                && !tree.exists(folder);
            if is_free {
                tree.make_folder(folder)?;
            }
        }
        self.synced_folders = wanted;
        self.real_repositories = real.repositories;
        Ok(())
    }

    pub(super) fn seed_caches(&mut self, real: &Listing) -> io::Result<()> {
        for cache in &real.caches {
            seed_cache(cache, &self.upper(cache));
        }
        self.mark_caches_written()
    }

    /// Lists the whole copy. The record then tells which files a command has changed.
    pub(super) fn differences_in_copy(&mut self) -> io::Result<Differences> {
        let own = Listing::of(&self.tops, &|path| self.upper(path))?;
        let mut differences = Differences { caches: own.caches, ..Differences::default() };
        differences.folders = self.record.folders.clone();
        differences.folders.retain(|folder, mode| mode.is_some() == own.folders.contains(folder));
        for folder in self.synced_folders.difference(&own.folders).filter(|folder| folder.is_dir())
        {
            differences.folders.insert(folder.clone(), None);
        }
        for folder in own.folders.difference(&self.synced_folders).filter(|folder| !folder.is_dir())
        {
            let copy = self.upper(folder);
            if copy.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
                differences.folders.insert(folder.clone(), Some(disk::mode(&copy.metadata()?)));
            }
        }
        self.synced_folders = own.folders;
        differences.files =
            own.files.into_iter().map(|(path, stamp)| (path, Some(stamp))).collect();
        differences.repositories = own.repositories;
        differences.repositories.retain(|path| path.symlink_metadata().is_err());
        Ok(differences)
    }
}

/// Starts a new copy with a real build cache, so that dependencies need not be built again. Gives
/// whether it did. The copy's sources must then get new times, since what was built from them may
/// hold their real paths.
pub(crate) fn seed_cache(cache: &Path, to: &Path) -> bool {
    if !cache.join("CACHEDIR.TAG").exists() || to.exists() {
        return false;
    }
    let mut walk = ignore::WalkBuilder::new(cache);
    // This is of use only for the project's own code, which the copy builds anew.
    walk.standard_filters(false).filter_entry(|entry| entry.file_name() != "incremental");
    let files = walk.build().flatten().filter_map(|entry| {
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((entry.path().strip_prefix(cache).ok()?.to_owned(), metadata))
    });
    let files: Vec<_> = files.collect();
    if files.iter().map(|(_, metadata)| metadata.len()).sum::<u64>() > MAX_SEEDED_BYTES {
        return false;
    }
    let seeded = files.iter().try_for_each(|(inner, metadata)| {
        let copy = to.join(inner);
        fs::create_dir_all(copy.parent().unwrap_or(to))?;
        fs::copy(cache.join(inner), &copy)?;
        File::open(&copy)?.set_modified(metadata.modified()?)
    });
    if seeded.is_err() {
        // A build may be changing it, and half a cache is worse than none.
        remove_tree(to);
    }
    seeded.is_ok()
}
