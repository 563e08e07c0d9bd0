//! The folders that a copy does not hold as they are, because they are too large or are Pinion's
//! own.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::Tree;
use super::classify::{Classifier, is_cache_by};

/// The most that is copied of ignored folders, which takes about a second.
const ALLOWANCE: Size = Size { entries: 20_000, bytes: 512 << 20 };

#[derive(Clone, Copy, PartialEq)]
enum Handling {
    /// Each package is a link to the real one, so that new packages and caches go into the copy.
    LinkPackages,
    /// The same for all that lies directly in the folder.
    LinkEntries,
    /// A build must be able to write there, so it starts with nothing.
    LeaveOut,
}

#[derive(Default)]
pub(super) struct Uncopied {
    folders: BTreeMap<PathBuf, Handling>,
}

#[derive(Clone, Copy)]
struct Size {
    entries: u64,
    bytes: u64,
}

impl Uncopied {
    pub fn find(tops: &[PathBuf], own_folders: &[PathBuf]) -> Uncopied {
        let mut folders: BTreeMap<PathBuf, Handling> =
            own_folders.iter().map(|folder| (folder.clone(), Handling::LeaveOut)).collect();
        let (packages, others): (Vec<_>, Vec<_>) = ignored_folders(tops, own_folders)
            .into_iter()
            .partition(|(_, handling)| *handling == Handling::LinkPackages);
        // All packages or none: with a mix, one could be loaded twice, from the copy and through a
        // link.
        let groups = std::iter::once(&packages[..]).chain(others.chunks(1));
        let mut allowance = ALLOWANCE;
        for group in groups {
            match allowance.less(group.iter().map(|(folder, _)| folder)) {
                Some(left) => allowance = left,
                None => folders.extend(group.iter().cloned()),
            }
        }
        Uncopied { folders }
    }

    pub fn is_left_out(&self, folder: &Path) -> bool {
        self.folders.get(folder) == Some(&Handling::LeaveOut)
    }

    /// Whether a link to the real file or folder stands for it in the copy.
    pub fn is_linked(&self, path: &Path, is_folder: bool) -> bool {
        if self.folders.is_empty() {
            return false;
        }
        let mut above = path.ancestors().skip(1).enumerate();
        match above.find_map(|(level, folder)| Some((level, self.folders.get(folder)?))) {
            Some((level, Handling::LinkEntries)) => level == 0,
            Some((_, Handling::LinkPackages)) => is_folder && is_package(path),
            _ => false,
        }
    }
}

impl Size {
    /// What is left after these folders, if they fit.
    fn less<'a>(mut self, folders: impl Iterator<Item = &'a PathBuf>) -> Option<Size> {
        for folder in folders {
            for entry in ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten()
            {
                self.entries = self.entries.checked_sub(1)?;
                self.bytes = self.bytes.checked_sub(entry.metadata().map_or(0, |it| it.len()))?;
            }
        }
        Some(self)
    }
}

/// The outermost ones, each with what is done if it is too large.
fn ignored_folders(tops: &[PathBuf], own_folders: &[PathBuf]) -> Vec<(PathBuf, Handling)> {
    let tree = Tree::of_real(tops);
    let mut classifier = Classifier::new(&tree, tops);
    let mut ignored = Vec::new();
    for top in tops {
        let mut to_visit = vec![top.clone()];
        while let Some(parent) = to_visit.pop() {
            for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
                let folder = entry.path();
                if !entry.file_type().is_ok_and(|kind| kind.is_dir())
                    || folder.ends_with(".git")
                    || own_folders.contains(&folder)
                    || is_cache_by(&folder, Path::exists)
                {
                    continue;
                }
                match classifier.unit(&folder, top) {
                    None => to_visit.push(folder),
                    Some(true) => ignored.push((folder, Handling::LeaveOut)),
                    Some(false) if holds_packages(&folder) => {
                        ignored.push((folder, Handling::LinkPackages));
                    }
                    Some(false) => ignored.push((folder, Handling::LinkEntries)),
                }
            }
        }
    }
    ignored.sort_by(|a, b| a.0.cmp(&b.0));
    ignored
}

pub(super) fn holds_packages(folder: &Path) -> bool {
    folder.ends_with("node_modules") || folder.join("pyvenv.cfg").exists()
}

/// npm's scopes and `.bin` are no packages: they may hold links to the project's own.
fn is_package(folder: &Path) -> bool {
    let is_scope = |folder: &Path| {
        folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"))
    };
    let is_among_packages = folder.parent().is_some_and(|parent| {
        parent.ends_with("node_modules") || parent.ends_with("site-packages") || is_scope(parent)
    });
    is_among_packages && !is_scope(folder) && !folder.ends_with(".bin")
}
