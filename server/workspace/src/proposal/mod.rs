//! Changes under review, by file and by hunk.
//!
//! A pending proposal is not on disk yet: [`Proposal::plan`] says what to write, and
//! [`Proposal::mark_accepted`] follows once that is done. A [written](Proposal::written) one is on
//! disk already: Keep is `mark_accepted` alone, and Undo is [`Proposal::plan_undo`], then
//! [`Proposal::reject`]. Call [`Proposal::rebase`] before either plan.

mod file;
mod renames;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

pub use self::file::{Kind, ProposedFile};
use crate::change_set::{ChangeSet, StoredChange};
use crate::entry::{Entry, FileChange, Overlay};
use crate::merge::{Conflict, merge};
use crate::paths::Roots;
use crate::store::Store;
use crate::store::path_serde::StoredPath;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selection {
    All,
    /// A renamed file answers to both of its names.
    File(PathBuf),
    Files(Vec<PathBuf>),
    Hunk {
        path: PathBuf,
        id: String,
    },
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "That change is no longer under review: it was decided already, or the file has changed there."
)]
pub struct UnknownSelection;

/// The parts of one file's change that gave way to the user's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileConflict {
    pub path: PathBuf,
    pub conflicts: Vec<Conflict>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Proposal {
    written: bool,
    files: BTreeMap<PathBuf, ProposedFile>,
}

/// A file's change as two in a row; either may be nothing.
type Halves = (Option<ProposedFile>, Option<ProposedFile>);

impl Proposal {
    /// A review of changes that are on disk already.
    pub fn written(changes: Vec<FileChange>, roots: &Roots) -> Proposal {
        let mut proposal = Proposal { written: true, ..Proposal::default() };
        proposal.stage(changes, roots);
        proposal
    }

    pub fn is_written(&self) -> bool {
        self.written
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// In order of path.
    pub fn files(&self) -> impl Iterator<Item = &ProposedFile> {
        self.files.values()
    }

    pub fn file(&self, path: &Path) -> Option<&ProposedFile> {
        self.files
            .get(path)
            .or_else(|| self.files().find(|file| file.from.as_deref() == Some(path)))
    }

    /// Everything under review, path by path. A rename is a deletion and a creation.
    pub fn changes(&self) -> Vec<FileChange> {
        self.files().flat_map(ProposedFile::changes).collect()
    }

    /// What a view should show over buffers and disk. Nothing, if the changes are written.
    pub fn overlay(&self) -> Overlay {
        let pending = if self.written { Vec::new() } else { self.changes() };
        pending.into_iter().map(|change| (change.path, change.after)).collect()
    }

    /// Adds one step's changes on top of those that are here.
    pub fn stage(&mut self, changes: Vec<FileChange>, roots: &Roots) {
        let mut moves = renames::find(&changes);
        // Renames come apart for the step, and are put together again where they still hold.
        let mut origins = BTreeMap::new();
        for change in &changes {
            let Some(file) = self.file(&change.path).filter(|file| file.from.is_some()).cloned()
            else {
                continue;
            };
            origins.insert(file.path.clone(), file.origin().to_owned());
            for FileChange { path, before, after } in file.changes() {
                self.insert(ProposedFile::new(path, None, before, after, roots));
            }
        }
        for FileChange { path, before, after } in changes {
            match self.files.remove(&path) {
                Some(mut file) => {
                    // Whatever happened between the two steps is the user's, and so belongs to both
                    // sides.
                    file.update(
                        merge(&file.after, &before, &file.before, file.configured).entry,
                        after,
                    );
                    self.insert(file);
                }
                None => self.insert(ProposedFile::new(path, None, before, after, roots)),
            }
        }
        for (from, _) in &mut moves {
            if let Some(origin) = origins.remove(from) {
                *from = origin;
            }
        }
        for (from, to) in moves.into_iter().chain(origins.into_iter().map(|(to, from)| (from, to)))
        {
            let of_kind =
                |path: &Path, kind| self.files.get(path).filter(|file| file.kind() == kind);
            if let (Some(old), Some(new)) =
                (of_kind(&from, Kind::Deleted), of_kind(&to, Kind::Created))
            {
                let renamed = ProposedFile::new(
                    to,
                    Some(from.clone()),
                    old.before.clone(),
                    new.after.clone(),
                    roots,
                );
                self.files.remove(&from);
                self.insert(renamed);
            }
        }
    }

    /// Moves the user's later changes into both sides. `current` gives a path as the user has it,
    /// without this proposal's overlay. Hunks that clash with the user's text are dropped and
    /// returned. A file that `current` cannot read is left as it is, for the write to refuse.
    pub fn rebase(&mut self, current: &dyn Fn(&Path) -> io::Result<Entry>) -> Vec<FileConflict> {
        let mut found = Vec::new();
        for (path, mut file) in std::mem::take(&mut self.files) {
            let (here, there) =
                if self.written { (&*path, file.origin()) } else { (file.origin(), &*path) };
            let Ok(now) = current(here) else {
                self.insert(file);
                continue;
            };
            let is_rename_blocked = here != there
                && (now == Entry::Absent
                    || current(there).is_ok_and(|entry| entry != Entry::Absent));
            let conflicts = if is_rename_blocked {
                vec![Conflict { lines: None, dropped: String::new() }]
            } else if self.written {
                let merged = merge(&file.after, &now, &file.before, file.configured);
                file.update(merged.entry, now);
                merged.conflicts
            } else {
                let merged = merge(&file.before, &now, &file.after, file.configured);
                file.update(now, merged.entry);
                merged.conflicts
            };
            if !is_rename_blocked {
                self.insert(file);
            }
            if !conflicts.is_empty() {
                found.push(FileConflict { path, conflicts });
            }
        }
        found
    }

    /// As [`Proposal::rebase`], but a file with a conflict stays as it was, so that nothing is
    /// dropped. Such a file must not be accepted.
    pub fn rebase_keeping_conflicts(
        &mut self,
        current: &dyn Fn(&Path) -> io::Result<Entry>,
    ) -> Vec<FileConflict> {
        let mut before = self.files.clone();
        let conflicts = self.rebase(current);
        for conflict in &conflicts {
            self.replace(&conflict.path, before.remove(&conflict.path));
        }
        conflicts
    }

    /// What to write in order to accept the selection of a pending proposal.
    pub fn plan(&self, selection: &Selection) -> Result<Vec<FileChange>, UnknownSelection> {
        let halves = self.split(selection, true)?;
        Ok(halves
            .iter()
            .filter_map(|(_, halves)| halves.0.as_ref())
            .flat_map(ProposedFile::changes)
            .collect())
    }

    /// Ends the review of a selection that was written or is kept.
    pub fn mark_accepted(&mut self, selection: &Selection) -> Result<(), UnknownSelection> {
        for (path, (_, rest)) in self.split(selection, true)? {
            self.replace(&path, rest);
        }
        Ok(())
    }

    /// What to write in order to take back the selection of a written proposal.
    pub fn plan_undo(&self, selection: &Selection) -> Result<Vec<FileChange>, UnknownSelection> {
        let halves = self.split(selection, false)?;
        let changes = halves
            .iter()
            .filter_map(|(_, halves)| halves.1.as_ref())
            .flat_map(ProposedFile::changes);
        Ok(changes
            .map(|FileChange { path, before, after }| FileChange {
                path,
                before: after,
                after: before,
            })
            .collect())
    }

    /// Ends the review of a selection that is unwanted or has been undone.
    pub fn reject(&mut self, selection: &Selection) -> Result<(), UnknownSelection> {
        for (path, (rest, _)) in self.split(selection, false)? {
            self.replace(&path, rest);
        }
        Ok(())
    }

    /// Stores the contents. Those of a pending proposal outlive pruning until `owner` saves
    /// another, or an empty one.
    pub fn save(&self, store: &Store, owner: &str) -> io::Result<ChangeSet> {
        let lock = store.lock()?;
        let save = |file: &ProposedFile| {
            let change = StoredChange::save(&file.path, &file.before, &file.after, store, &lock)?;
            Ok(StoredChange { from: file.from.clone().map(StoredPath), ..change })
        };
        let files = self.files().map(save).collect::<io::Result<Vec<_>>>()?;
        if !self.written {
            let blobs: Vec<_> =
                files.iter().flat_map(StoredChange::blobs).map(|(id, _)| id).collect();
            store.pin(owner, &blobs, &lock)?;
        }
        ChangeSet::new(self.written, files)
    }

    pub fn load(store: &Store, saved: &ChangeSet, roots: &Roots) -> io::Result<Proposal> {
        saved.expect_intact()?;
        let mut proposal = Proposal { written: saved.written, ..Proposal::default() };
        for file in &saved.files {
            let FileChange { path, before, after } = file.load(store)?;
            proposal.insert(ProposedFile::new(
                path,
                file.from.clone().map(|from| from.0),
                before,
                after,
                roots,
            ));
        }
        Ok(proposal)
    }

    fn insert(&mut self, file: ProposedFile) {
        if !file.is_unchanged() {
            self.files.insert(file.path.clone(), file);
        }
    }

    fn replace(&mut self, path: &Path, rest: Option<ProposedFile>) {
        self.files.remove(path);
        if let Some(rest) = rest {
            self.insert(rest);
        }
    }

    /// Cuts each selected file in two, with the selection as the first or the second half.
    fn split(
        &self,
        selection: &Selection,
        selected_first: bool,
    ) -> Result<Vec<(PathBuf, Halves)>, UnknownSelection> {
        let whole = |file: &ProposedFile| {
            let all = Some(file.clone());
            (file.path.clone(), if selected_first { (all, None) } else { (None, all) })
        };
        match selection {
            Selection::All => Ok(self.files().map(whole).collect()),
            Selection::File(path) => Ok(vec![whole(self.file(path).ok_or(UnknownSelection)?)]),
            Selection::Files(paths) => paths
                .iter()
                .map(|path| self.file(path).map(whole).ok_or(UnknownSelection))
                .collect(),
            Selection::Hunk { path, id } => {
                let file =
                    self.file(path).filter(|file| file.hunks.iter().any(|hunk| hunk.id == *id));
                let file = file.ok_or(UnknownSelection)?;
                // A rename goes with the first accepted hunk, and outlasts rejected ones.
                let (first, second) = file.split(|hunk| (hunk.id == *id) == selected_first);
                Ok(vec![(file.path.clone(), (Some(first), Some(second)))])
            }
        }
    }
}
