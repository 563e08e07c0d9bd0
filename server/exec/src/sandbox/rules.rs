//! What a command may do with each path, while its plan is put together.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pinion_workspace::paths::real_path;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Access {
    /// Writable, and its Unix sockets can be reached.
    Own,
    /// Writable, but other programs keep their sockets here.
    Shared,
    Read,
    /// Looks empty, where the level allows that.
    Hidden,
    /// Looks as it is but cannot be opened, so that git does not take a tracked file for changed.
    Sealed,
}

impl Access {
    pub fn is_writable(self) -> bool {
        matches!(self, Self::Own | Self::Shared)
    }
}

#[derive(Default)]
pub(super) struct Rules(pub BTreeMap<PathBuf, Access>);

impl Rules {
    pub fn set(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>, access: Access) {
        let existing = paths.into_iter().filter(|path| path.as_ref().exists());
        self.0.extend(existing.map(|path| (real_path(path.as_ref()), access)));
    }

    /// A rule is a mount, and files cannot be renamed between mounts, so none is added that changes
    /// nothing.
    pub fn grant(&mut self, paths: &[PathBuf]) {
        for path in paths.iter().map(|path| real_path(path)) {
            if self.access(&path) != Access::Own {
                self.set([path], Access::Own);
            }
        }
    }

    pub fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|folder| self.0.get(folder)).copied().unwrap_or(Access::Read)
    }

    pub fn seal_within(&mut self, roots: &[PathBuf]) {
        for (path, access) in &mut self.0 {
            if *access == Access::Hidden && roots.iter().any(|root| path.starts_with(root)) {
                *access = Access::Sealed;
            }
        }
    }

    /// Returns those that do not exist yet.
    pub fn protect(&mut self, paths: &[PathBuf]) -> Vec<OsString> {
        let mut missing_protected = Vec::new();
        for path in paths.iter().map(|path| real_path(path)).collect::<BTreeSet<_>>() {
            // `git init` may make a repository where there was none.
            let is_in_new_repository =
                || path.ancestors().any(|folder| folder.ends_with(".git") && !folder.exists());
            if !self.access(&path).is_writable() {
                continue;
            } else if path.exists() {
                self.0.insert(path, Access::Read);
            } else if !is_in_new_repository() {
                missing_protected.push(path.into());
            }
        }
        missing_protected
    }

    pub fn paths_to_pin(&self, protected: &[PathBuf]) -> Vec<OsString> {
        let links = protected.iter().filter(|path| path.is_symlink());
        let links: Vec<_> = links
            .filter_map(|link| Some(real_path(link.parent()?).join(link.file_name()?)))
            .collect();
        let guarded =
            self.0.iter().filter(|(_, access)| !access.is_writable()).map(|(path, _)| path);
        let names = guarded.chain(&links).flat_map(|path| path.ancestors());
        let renamable =
            names.filter(|&path| !self.0.contains_key(path) && self.access(path).is_writable());
        renamable.collect::<BTreeSet<_>>().into_iter().map(Into::into).collect()
    }
}
