//! Which of the user's folders are copied, and where each path lies in the copy.

use std::path::{Path, PathBuf};

pub(super) struct Layout {
    folder: PathBuf,
    /// Each copied folder, and its place.
    tops: Vec<(PathBuf, PathBuf)>,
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

    /// Where the copied folders lie.
    pub fn places(&self) -> Vec<PathBuf> {
        self.tops.iter().map(|(_, place)| place.clone()).collect()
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
