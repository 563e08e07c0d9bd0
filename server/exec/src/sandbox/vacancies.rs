//! Guards protected paths that do not exist.
//!
//! Only an existing path can be mounted read-only, and a placeholder would show in the user's
//! folder. So one that a command has created is renamed afterwards, which makes it harmless and
//! loses nothing.

use std::path::{Path, PathBuf};

use super::Plan;

#[derive(Default)]
pub(crate) struct Vacancies(Vec<PathBuf>);

impl Vacancies {
    pub fn of(plan: &Plan) -> Self {
        Self(plan.vacant.iter().map(PathBuf::from).collect())
    }

    /// Returns the paths that had been taken.
    pub fn enforce(self) -> Vec<PathBuf> {
        let taken = self.0.iter().filter(|path| path.symlink_metadata().is_ok());
        // The path had no link in it before. Renaming through a new one would move a file somewhere
        // else.
        let taken = taken
            .map(|path| path.ancestors().filter(|part| part.is_symlink()).last().unwrap_or(path));
        taken.filter(|path| set_aside(path)).map(Path::to_path_buf).collect()
    }
}

fn set_aside(path: &Path) -> bool {
    let mut free = path.with_added_extension("blocked");
    for number in 2_u32.. {
        if free.symlink_metadata().is_err() {
            break;
        }
        free = path.with_added_extension(format!("{number}.blocked"));
    }
    std::fs::rename(path, free).is_ok()
}
