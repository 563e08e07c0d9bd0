//! Guards protected paths that do not exist.
//!
//! Only an existing path can be mounted read-only, and a placeholder would show in the user's
//! folder. So one that a command has created is renamed afterwards, which makes it harmless and
//! loses nothing.

use std::path::{Path, PathBuf};

use super::plan::Plan;

#[derive(Default)]
pub(crate) struct MissingProtectedPaths(Vec<PathBuf>);

impl MissingProtectedPaths {
    pub fn of(plan: &Plan) -> Self {
        Self(plan.missing_protected.iter().map(PathBuf::from).collect())
    }

    /// Renames those that now exist, and returns them.
    pub fn rename_created(self) -> Vec<PathBuf> {
        let mut renamed = Vec::new();
        for path in &self.0 {
            if path.symlink_metadata().is_err() {
                continue;
            }
            // The path had no link in it before. Renaming through a new link would move a file
            // somewhere else, so the outermost link is renamed instead.
            let path = path.ancestors().filter(|part| part.is_symlink()).last().unwrap_or(path);
            if rename_to_blocked(path) {
                renamed.push(path.to_owned());
            }
        }
        renamed
    }
}

fn rename_to_blocked(path: &Path) -> bool {
    let mut free = path.with_added_extension("blocked");
    for number in 2_u32.. {
        if free.symlink_metadata().is_err() {
            break;
        }
        free = path.with_added_extension(format!("{number}.blocked"));
    }
    std::fs::rename(path, free).is_ok()
}
