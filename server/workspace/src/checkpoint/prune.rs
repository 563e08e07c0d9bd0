//! Keeps the history within its limits, by dropping the oldest of it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;

use super::history::Limits;
use super::log::{self, Catalogue};
use crate::change_set::StoredChange;
use crate::store::Store;

/// What is kept or dropped as one: a checkpoint, all the checkpoints of a run of tasks, or a
/// rollback together with the checkpoints that it undid.
struct Unit<'a> {
    ids: Vec<u64>,
    changes: Vec<&'a StoredChange>,
    kind: Kind,
}

/// Each kind has its own count, so that no number of the others pushes a checkpoint out.
#[derive(Clone, Copy)]
enum Kind {
    Checkpoint,
    NotesOnly,
    Rollback,
}

pub(super) fn prune(store: &Store, limits: Limits) -> io::Result<()> {
    let lock = store.lock()?;
    let catalogue = Catalogue::read(store, &lock)?;
    let (mut live, mut released) = (HashSet::new(), HashSet::new());
    let (mut counts, mut bytes) = ([0; 3], 0u64);
    let mut is_full = false;
    let mut is_any_dropped = false;
    let mut oldest_kept = u64::MAX;
    for (newest_id, unit) in units(&catalogue).into_iter().rev() {
        let blobs: HashSet<_> = unit.changes.iter().flat_map(|change| change.blobs()).collect();
        let fresh = blobs.iter().filter(|(id, _)| !live.contains(id));
        bytes = fresh.fold(bytes, |total, (_, size)| total.saturating_add(*size));
        let count = &mut counts[unit.kind as usize];
        *count += 1;
        // The newest always stays. Past a dropped checkpoint nothing does, since a rollback needs
        // every later one.
        is_full |= !live.is_empty() && bytes > limits.max_bytes / 2;
        is_full |= matches!(unit.kind, Kind::Checkpoint) && *count > limits.keep;
        let is_inside_kept_run = newest_id > oldest_kept;
        if (is_full || *count > limits.keep) && !is_inside_kept_run {
            is_any_dropped = true;
            released.extend(blobs.into_iter().map(|(id, _)| id));
            unit.ids.into_iter().try_for_each(|id| log::remove(store, id, &lock))?;
        } else {
            live.extend(blobs.into_iter().map(|(id, _)| id));
            if matches!(unit.kind, Kind::Checkpoint) {
                oldest_kept = unit.ids.into_iter().fold(oldest_kept, u64::min);
            }
        }
    }
    if is_any_dropped { store.prune(live, &released, &lock) } else { Ok(()) }
}

/// By the newest id in each.
fn units(catalogue: &Catalogue) -> BTreeMap<u64, Unit<'_>> {
    let changes = |id: u64| {
        let logs = catalogue.logs.iter().filter(move |log| log.id == id);
        logs.flat_map(|log| &log.steps).flat_map(|step| &step.files)
    };
    let mut units = BTreeMap::new();
    let mut newest_of_run = HashMap::new();
    for log in catalogue.active().rev() {
        let newest = match &log.header.turn.run {
            Some(run) => *newest_of_run.entry(run).or_insert(log.id),
            None => log.id,
        };
        let empty = Unit { ids: Vec::new(), changes: Vec::new(), kind: Kind::NotesOnly };
        let unit = units.entry(newest).or_insert(empty);
        unit.ids.push(log.id);
        unit.changes.extend(log.steps.iter().flat_map(|step| &step.files));
        if log.has_files() {
            unit.kind = Kind::Checkpoint;
        }
    }
    let rollbacks = catalogue.rollbacks.iter().map(|rollback| {
        let changes =
            rollback.undone.iter().flat_map(|id| changes(*id)).chain(&rollback.files).collect();
        let ids = rollback.undone.iter().copied().chain([rollback.id]).collect();
        (rollback.id, Unit { ids, changes, kind: Kind::Rollback })
    });
    units.extend(rollbacks);
    units
}
