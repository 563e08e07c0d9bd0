//! Which of the user's folders are copied, and where each path lies in the copy.

use std::path::{Path, PathBuf};

use crate::paths::{Roots, real_path};
use crate::walk;

pub(super) struct Layout {
    folder: PathBuf,
    /// Each copied folder, and its place.
    tops: Vec<(PathBuf, PathBuf)>,
}

/// Each root's whole repository, since a package's build reaches for its parents' files and its
/// siblings.
pub(super) fn repositories(roots: &Roots) -> Vec<PathBuf> {
    let home = std::env::home_dir().map(|home| real_path(&home));
    let top = |root: PathBuf| {
        let holds_root = |top: &&Path| {
            let mut rules = walk::builder(top).build_matchers();
            let inner = root.strip_prefix(top).unwrap_or(&root);
            let is_ignored = *top != root
                && rules.iter_mut().any(|rules| rules.matched(inner, true).is_ignore());
            !is_ignored && home.as_deref() != Some(top)
        };
        root.ancestors()
            .find(|folder| folder.join(".git").exists())
            .filter(holds_root)
            .unwrap_or(&root)
            .to_owned()
    };
    Roots::new(roots.outermost().into_iter().map(top).collect()).outermost()
}

impl Layout {
    /// Folders keep their names and their way to each other, so that `../other` means the same in
    /// the copy.
    pub fn new(folder: &Path, tops: Vec<PathBuf>) -> Layout {
        let holds_all = |above: &&Path| tops.iter().all(|top| top.starts_with(above));
        let common = tops.first().and_then(|first| first.ancestors().skip(1).find(holds_all));
        let place = |(index, top): (usize, &PathBuf)| {
            let place = match common.and_then(|common| top.strip_prefix(common).ok()) {
                Some(relative) => folder.join("files").join(relative),
                None => {
                    folder.join(index.to_string()).join(top.file_name().unwrap_or("root".as_ref()))
                }
            };
            (top.clone(), place)
        };
        Layout { folder: folder.to_owned(), tops: tops.iter().enumerate().map(place).collect() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// `None` for a path that is not copied.
    pub fn to_copy(&self, path: &Path) -> Option<PathBuf> {
        self.tops.iter().find_map(|(top, place)| rebase(path, top, place))
    }

    /// For a path that is known to be copied. Any other gets a place of no meaning, but never one
    /// outside the copy.
    pub fn place(&self, path: &Path) -> PathBuf {
        self.to_copy(path).unwrap_or_else(|| self.folder.join("elsewhere"))
    }

    pub fn to_user(&self, path: &Path) -> PathBuf {
        self.tops
            .iter()
            .find_map(|(top, place)| rebase(path, place, top))
            .unwrap_or_else(|| path.to_owned())
    }
}

fn rebase(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.components().chain(path.strip_prefix(from).ok()?.components()).collect())
}
