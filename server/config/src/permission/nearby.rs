//! Finding the secret files whose contents are masked. It is done for every result, so listings are
//! remembered.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use parking_lot::Mutex;
use pinion_workspace::stamp::Stamp;

use super::{Policy, secrets};

/// Folders are searched nearest first. Any text is checked against the `.env` files in this many.
const NEAR_FOLDERS: usize = 64;
/// What a program printed is checked against the denied files in this many.
const FAR_FOLDERS: usize = 1_000;
const MAX_FILES: usize = 500;
const MAX_REMEMBERED_FOLDERS: usize = 1_000;
const SKIPPED_FOLDERS: [&str; 9] =
    [".git", "node_modules", "target", "vendor", "dist", ".venv", "venv", "__pycache__", ".next"];

impl Policy {
    /// Ignore files are not obeyed, because secrets are usually listed in them.
    pub(super) fn secret_files(&self, of_any_kind: bool) -> Vec<PathBuf> {
        let mut pending: VecDeque<PathBuf> = self.files.roots.all().into();
        let mut files = Vec::new();
        let is_secret = |path: &Path| self.files.secrecy(path).is_some();
        for _ in 0..if of_any_kind { FAR_FOLDERS } else { NEAR_FOLDERS } {
            let Some(folder) = pending.pop_front() else { break };
            let listing = if of_any_kind {
                Listing::read(&folder, is_secret).into()
            } else {
                env_files_in(&folder)
            };
            files.extend(
                listing.files.iter().filter(|path| of_any_kind || is_secret(path)).cloned(),
            );
            pending.extend(listing.folders.iter().cloned());
        }
        files.truncate(MAX_FILES);
        files
    }
}

#[derive(Default)]
struct Listing {
    folders: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

impl Listing {
    fn read(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Listing {
        let mut listing = Listing::default();
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                listing.files.extend(is_wanted(&path).then_some(path));
            } else if !SKIPPED_FOLDERS.iter().any(|skipped| entry.file_name() == *skipped) {
                listing.folders.push(path);
            }
        }
        listing
    }
}

/// A folder's times change when a name in it does, though not on every file system of Windows.
fn env_files_in(folder: &Path) -> Arc<Listing> {
    type Stamped = (u64, Arc<Listing>);
    static REMEMBERED: LazyLock<Mutex<HashMap<PathBuf, Stamped>>> = LazyLock::new(Mutex::default);
    let read = || Arc::new(Listing::read(folder, secrets::is_env_file));
    let now = SystemTime::now();
    let Some(stamp) = Stamp::of(folder).filter(|stamp| cfg!(unix) && stamp.is_settled(now)) else {
        return read();
    };
    let digest = stamp.digest();
    if let Some((_, listing)) = REMEMBERED.lock().get(folder).filter(|(known, _)| *known == digest)
    {
        return listing.clone();
    }
    let listing = read();
    let mut remembered = REMEMBERED.lock();
    if remembered.len() >= MAX_REMEMBERED_FOLDERS {
        remembered.clear();
    }
    remembered.insert(folder.into(), (digest, listing.clone()));
    listing
}
