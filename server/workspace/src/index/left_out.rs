//! What a look-up could not search, so that its answer can say so.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::paths::Roots;

const NAMED_FILES: usize = 5;

#[derive(Default)]
pub struct LeftOut {
    has_too_many_files: AtomicBool,
    files: Mutex<BTreeSet<PathBuf>>,
}

impl LeftOut {
    pub(super) fn too_many_files(&self) {
        self.has_too_many_files.store(true, Ordering::Relaxed);
    }

    /// A file that could not be read or parsed.
    pub(super) fn file(&self, path: &Path) {
        self.files.lock().insert(path.to_owned());
    }

    /// `None` if the search was whole.
    pub fn describe(&self, roots: &Roots) -> Option<String> {
        let mut sentences = Vec::new();
        if self.has_too_many_files.load(Ordering::Relaxed) {
            sentences.push(
                "Only 100,000 files were searched, and the rest were left out. Name a smaller \
                 folder, or use grep, which has no such limit."
                    .to_owned(),
            );
        }
        let files = self.files.lock();
        if !files.is_empty() {
            let mut names: Vec<String> =
                files.iter().take(NAMED_FILES).map(|path| roots.display(path)).collect();
            if files.len() > NAMED_FILES {
                names.push(format!("and {} more", files.len() - NAMED_FILES));
            }
            sentences.push(format!(
                "Left out as unreadable, or too large, deep or slow to parse: {}. Use grep there.",
                names.join(", ")
            ));
        }
        if sentences.is_empty() { None } else { Some(sentences.join(" ")) }
    }
}
