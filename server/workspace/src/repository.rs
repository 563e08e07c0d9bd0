//! The repository around a workspace's root, whose rules and secrets hold inside it too.

use std::path::{Path, PathBuf};

use crate::paths::real_path;

/// The root of the git repository that holds `root`, a real path. It may be `root` itself.
///
/// It is never the home folder or one above it, where a repository of dotfiles would take in every
/// project, and never another user's, who could plant one in a shared folder such as `/tmp`.
pub fn root_of(root: &Path) -> Option<PathBuf> {
    let top = root.ancestors().find(|folder| folder.join(".git").exists())?;
    if top != root && (holds_home(top) || !is_own(top) || !is_own(&top.join(".git"))) {
        return None;
    }
    Some(top.to_owned())
}

/// The folders from the repository's root down to the parent of `root`.
pub fn folders_above(root: &Path) -> Vec<PathBuf> {
    let Some(top) = root_of(root) else { return Vec::new() };
    let above = root.ancestors().skip(1).take_while(|folder| folder.starts_with(&top));
    let mut folders: Vec<PathBuf> = above.map(Path::to_owned).collect();
    folders.reverse();
    folders
}

/// Whether a real path is the user's home folder, or lies above it.
pub fn holds_home(folder: &Path) -> bool {
    std::env::home_dir().is_some_and(|home| real_path(&home).starts_with(folder))
}

#[cfg(unix)]
fn is_own(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: the call only reads this process's user id.
    let user = unsafe { libc::geteuid() };
    path.symlink_metadata().is_ok_and(|metadata| metadata.uid() == user)
}

/// On Windows the folder that every user can write to is a drive's root.
#[cfg(not(unix))]
fn is_own(path: &Path) -> bool {
    path.parent().is_some()
}
