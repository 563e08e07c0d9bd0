//! The words for what can't be undone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::paths::Roots;
use crate::snapshot::{Gap, MAX_ENTRIES, MAX_FILE_BYTES};
use crate::truncate;

const MAX_NAMES: usize = 20;

pub(crate) fn names<'a>(roots: &Roots, paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    roots.display_list(paths.into_iter().collect::<BTreeSet<_>>(), MAX_NAMES)
}

pub(super) fn unstored(roots: &Roots, paths: &[PathBuf]) -> String {
    format!("Too large for a checkpoint, so a rollback skips: {}", names(roots, paths))
}

pub(super) fn gaps(roots: &Roots, gaps: &[(Gap, PathBuf)]) -> Vec<String> {
    let mut by_kind: BTreeMap<Gap, Vec<&PathBuf>> = BTreeMap::new();
    for (gap, path) in gaps {
        by_kind.entry(*gap).or_default().push(path);
    }
    let note = |(gap, paths): (Gap, Vec<&PathBuf>)| match (gap, names(roots, paths)) {
        (Gap::Git, names) => {
            let place = if names == "." { String::new() } else { format!(" in {names}") };
            format!(
                "A command changed git's state{place}. A rollback restores files only: any commit, checkout or stash stays."
            )
        }
        (Gap::Uncovered, names) => format!(
            "Too large for a checkpoint (over {} or past history.maxSizeMb) or unreadable, so a rollback skips: {names}",
            truncate::size(MAX_FILE_BYTES)
        ),
        (Gap::IgnoredFolder, names) => {
            format!("A rollback skips ignored folders, which a command made or removed: {names}")
        }
        (Gap::MovedIn, names) => {
            format!(
                "Moved in from a place that checkpoints don't cover, so a rollback leaves: {names}"
            )
        }
    };
    by_kind.into_iter().map(note).collect()
}

pub(super) fn saved_meanwhile(roots: &Roots, paths: &[PathBuf]) -> String {
    format!(
        "Saved in the editor while a command ran, so a rollback leaves that change: {}",
        names(roots, paths)
    )
}

pub(super) fn changed_after_command(roots: &Roots, paths: &[PathBuf]) -> String {
    format!(
        "Changed after Pinion was killed or ran out of room, so a rollback leaves that change: {}",
        names(roots, paths)
    )
}

pub(super) fn changed_by_commands(roots: &Roots, paths: &[&PathBuf]) -> String {
    let names = names(roots, paths.iter().copied());
    format!(
        "Changed while a command ran, and so taken for the agent's work (a redo brings it back): {names}"
    )
}

pub(super) fn kept_aside(roots: &Roots, path: &Path, copy: &Path) -> String {
    format!("{} as it was before the rollback is kept at {}", roots.display(path), copy.display())
}

pub(super) fn folders_not_restored(roots: &Roots, paths: &[PathBuf]) -> String {
    format!("These folders, or their modes, could not be restored: {}", names(roots, paths))
}

pub(super) fn too_many_files() -> String {
    format!(
        "The workspace has over {MAX_ENTRIES} files and folders, so what commands change is not listed \
         and can't be undone. List the large folders in .pinionignore."
    )
}

pub(super) fn not_recorded(cause: &dyn std::fmt::Display) -> String {
    format!("What a command changed could not be recorded, and can't be undone: {cause}")
}

/// `files` are those known to be affected, and `records` the history's entries that are damaged.
pub(super) fn damage(roots: &Roots, store: &Path, files: &[PathBuf], records: &[u64]) -> String {
    let mut text = format!("Pinion's store at {} is damaged", store.display());
    if !records.is_empty() {
        let ids = truncate::listed(records, MAX_NAMES, u64::to_string);
        text.push_str(&format!(" (history entry {ids})"));
    }
    if files.is_empty() {
        format!("{text}, and no longer says which files were changed there.")
    } else {
        format!("{text}, which affects: {}.", names(roots, files))
    }
}
