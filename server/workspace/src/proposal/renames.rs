//! Recognises a deletion and a creation as one rename, so that a review cannot take one without the
//! other.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::entry::{Entry, FileChange};

/// Each deleted file is compared with each created one, so a step with more pairs than this has no
/// renames.
const MAX_PAIRS: usize = 10_000;

/// The renames among changes made in one step, as old and new path.
pub fn find(changes: &[FileChange]) -> Vec<(PathBuf, PathBuf)> {
    let changes = changes.iter().filter(|change| change.before != change.after);
    let mut deleted: Vec<_> =
        changes.clone().filter(|change| change.after == Entry::Absent).collect();
    let created: Vec<_> = changes.filter(|change| change.before == Entry::Absent).collect();
    let mut renames = Vec::new();
    if deleted.len().saturating_mul(created.len()) > MAX_PAIRS {
        return renames;
    }
    let is_lone_pair = deleted.len() == 1 && created.len() == 1;
    for new in created {
        let is_same = |old: &&FileChange| old.before == new.after;
        let has_same_name = |old: &&FileChange| old.path.file_name() == new.path.file_name();
        let source = (deleted.iter().position(|old| is_same(old) && has_same_name(old)))
            .or_else(|| deleted.iter().position(is_same))
            .or_else(|| {
                (deleted.iter())
                    .position(|old| (is_lone_pair || has_same_name(old)) && is_alike(old, new))
            });
        renames.extend(source.map(|index| (deleted.remove(index).path.clone(), new.path.clone())));
    }
    renames
}

/// At least half of the lines are shared.
fn is_alike(deleted: &FileChange, created: &FileChange) -> bool {
    let (Some(old), Some(new)) = (deleted.before.bytes(), created.after.bytes()) else {
        return false;
    };
    let [old, new] = [old, new]
        .map(|bytes| bytes.split_inclusive(|byte| *byte == b'\n').collect::<HashSet<_>>());
    old.intersection(&new).count() * 2 >= old.len().max(new.len())
}
