//! Proposed files to and from the store.

use std::io;

use super::file::ProposedFile;
use crate::change_set::{ChangeSet, StoredChange};
use crate::entry::FileChange;
use crate::paths::Roots;
use crate::store::path_serde::StoredPath;
use crate::store::{Lock, Store};

/// Hold the lock until the contents are pinned.
pub(super) fn save<'a>(
    files: impl Iterator<Item = &'a ProposedFile>,
    is_written: bool,
    store: &Store,
    lock: &Lock,
) -> io::Result<ChangeSet> {
    let save = |file: &ProposedFile| {
        let change = StoredChange::save(&file.path, &file.before, &file.after, store, lock)?;
        Ok(StoredChange { from: file.from.clone().map(StoredPath), ..change })
    };
    ChangeSet::new(is_written, files.map(save).collect::<io::Result<_>>()?)
}

pub(super) fn load(
    saved: &ChangeSet,
    store: &Store,
    roots: &Roots,
) -> io::Result<Vec<ProposedFile>> {
    saved.expect_intact()?;
    let load = |file: &StoredChange| {
        let FileChange { path, before, after } = file.load(store)?;
        Ok(ProposedFile::new(path, file.from.clone().map(|from| from.0), before, after, roots))
    };
    saved.files.iter().map(load).collect()
}
