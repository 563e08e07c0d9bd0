//! Removing a mount's work folders, which no command should have to wait for.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Sender};

use crate::transaction::platform::remove_tree;

/// Removing a folder can take a millisecond, and each command leaves about thirty. Any that are
/// still there when Pinion exits go with their shadow.
pub(super) fn remove_later(folder: &Path) {
    static REMOVER: LazyLock<Sender<PathBuf>> = LazyLock::new(|| {
        let (sender, folders) = mpsc::channel::<PathBuf>();
        std::thread::spawn(move || folders.iter().for_each(|folder| remove_tree(&folder)));
        sender
    });
    let _ = REMOVER.send(folder.into());
}
