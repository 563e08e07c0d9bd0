//! A task's changes to what snapshots leave out: ignored files, ignored folders and large files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::layout::Layout;
use super::populate::is_dependency_folder;
use crate::disk::read_disk;
use crate::entry::{Entry, FileChange};
use crate::shadow::{Class, Classifier, Listing, Tree};
use crate::stamp::Stamp;

/// The most of them that one result holds.
const MAX_BYTES: u64 = 256 << 20;

/// The copy's files when the task began.
pub(super) struct Uncovered {
    roots: Vec<PathBuf>,
    before: BTreeMap<PathBuf, Stamp>,
    /// A file of the user's that is older than this is still what was copied.
    copied_at: SystemTime,
}

impl Uncovered {
    /// `roots` are the copy's.
    pub fn note(roots: Vec<PathBuf>, copied_at: SystemTime) -> io::Result<Uncovered> {
        let before = Listing::of_real(&roots)?.files.into_iter().collect();
        Ok(Uncovered { roots, before, copied_at })
    }

    /// Adds to `changes` what they lack, but for build output. Gives the user's paths of what can't
    /// be added.
    pub fn harvest(
        &self,
        layout: &Layout,
        changes: &mut Vec<FileChange>,
    ) -> io::Result<BTreeSet<PathBuf>> {
        let now: BTreeMap<PathBuf, Stamp> =
            Listing::of_real(&self.roots)?.files.into_iter().collect();
        let harvested: BTreeSet<PathBuf> =
            changes.iter().map(|change| change.path.clone()).collect();
        let tops = layout.places();
        let tree = Tree::new(
            tops.iter().filter_map(|top| Some((top.clone(), File::open(top).ok()?))).collect(),
        );
        let mut classifier = Classifier::new(&tree, &tops);
        let mut left_out = BTreeSet::new();
        let mut bytes = 0;
        for path in now.keys().chain(self.before.keys().filter(|path| !now.contains_key(*path))) {
            let users = layout.to_user(path);
            if now.get(path) == self.before.get(path) || harvested.contains(&users) {
                continue;
            }
            // Packages are links to the user's own, or are installed anew from the lock file.
            let within_root =
                path.ancestors().take_while(|folder| !self.roots.iter().any(|root| root == folder));
            if let Some(packages) =
                within_root.skip(1).filter(|folder| is_dependency_folder(folder)).last()
            {
                left_out.insert(layout.to_user(packages));
                continue;
            }
            let size = now.get(path).map_or(0, |stamp| stamp.len);
            if matches!(classifier.classify(path, size), Class::Held { is_output: true, .. }) {
                continue;
            }
            bytes += size;
            match self.before_of(path, &users) {
                Some(before) if bytes <= MAX_BYTES => {
                    let after = tree.read(path)?;
                    if before != after {
                        changes.push(FileChange { path: users, before, after });
                    }
                }
                _ => drop(left_out.insert(users)),
            }
        }
        Ok(left_out)
    }

    /// What the task started from, if that can still be had.
    fn before_of(&self, path: &Path, users: &Path) -> Option<Entry> {
        if !self.before.contains_key(path) {
            return Some(Entry::Absent);
        }
        let changed = Stamp::from(&users.symlink_metadata().ok()?).changed?;
        if changed < self.copied_at { read_disk(users).ok() } else { None }
    }
}
