//! Secrets in what a command changed in the shadow, where a look at the disk does not find them.

use std::path::{Path, PathBuf};

use pinion_workspace::entry::FileChange;
use pinion_workspace::shadow::{Shadow, Taken, covered_folders};

use crate::error::{Error, Result};
use crate::tools::MaskGuard;

/// A larger ignored file is data or build output.
const MAX_BYTES: u64 = 8 << 20;

/// Learns the values in the `.env` files and config that a command wrote, since it may have printed
/// them. Gives those of its changes to ignored files that may have cost a secret.
pub(super) fn inspect(guard: &MaskGuard, taken: &Taken) -> Result<Vec<FileChange>> {
    learn(guard, &taken.changes);
    if taken.held.is_empty() && taken.refused.is_empty() {
        return Ok(Vec::new());
    }
    let folder = guard.workspace.shadows_folder().join(guard.conversation.id());
    let shadow = Shadow::open(folder, covered_folders(guard.env.roots()))
        .map_err(|error| Error::Failed(format!("The shadow can't be read: {error}.")))?;
    // Not those in an ignored folder, such as the files of installed packages.
    let held = taken.held.iter().filter(|path| shadow.unit_holding(path).as_ref() == Some(*path));
    let paths = held.chain(&taken.refused).filter(|path| guard.env.policy.may_hold_values(path));
    learn(guard, &paths.filter_map(|path| load(&shadow, path)).collect::<Vec<_>>());
    Ok(held_suspects(guard, &shadow, taken))
}

fn learn(guard: &MaskGuard, changes: &[FileChange]) {
    for change in changes {
        guard.env.policy.learn_values(&change.path, change.after.bytes().unwrap_or_default());
    }
}

/// Ignored files can be too many to keep in memory at once.
fn held_suspects(guard: &MaskGuard, shadow: &Shadow, taken: &Taken) -> Vec<FileChange> {
    let mut suspects = Vec::new();
    for path in &taken.held {
        if guard.knows(path) {
            suspects.extend(load(shadow, path));
        } else if path.is_file() && !shadow.is_removed(path) {
            suspects.extend(load(shadow, path).filter(|change| guard.adds_mask(change)));
        }
    }
    suspects
}

fn load(shadow: &Shadow, path: &Path) -> Option<FileChange> {
    let (before, after) = shadow.sizes(path);
    if before.max(after) > MAX_BYTES {
        return None;
    }
    shadow.load(&[PathBuf::from(path)]).ok()?.pop()
}
