//! Records one turn's changes as they happen, so that even a killed turn can be rolled back.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::history::{Header, History, Limits, Turn};
use super::log::{self, Log, Step};
use super::running::{self, Mark, Running};
use super::{notes, prune};
use crate::change_set::{State, StoredChange};
use crate::entry::{Entry, FileChange};
use crate::merge::merge;
use crate::paths::is_untitled;
use crate::snapshot::{Difference, FolderChange, Gap, MAX_FILE_BYTES, Snapshot};
use crate::store::path_serde::StoredPath;
use crate::store::{BlobId, Lock, Store};
use crate::transaction;

const NEW_FOLDER_MODE: u32 = 0o755;
/// What a checkpoint's own records need, beside the contents of files.
const RECORD_BYTES: u64 = 64 << 10;
/// For a turn whose own limits are lost.
const NO_LIMITS: Limits = Limits { keep: usize::MAX, max_bytes: u64::MAX };

/// Dropping it ends the turn, and prunes old checkpoints.
pub struct TurnRecorder {
    history: History,
    header: Header,
    limits: Limits,
    id: Option<u64>,
    /// The steps made through this recorder.
    steps: Vec<Step>,
    /// Whether the last call to `record_edit` added a step.
    can_retract: bool,
    command: Option<Command>,
    has_unlisted_changes: bool,
}

enum Command {
    Watched(Snapshot, Running),
    /// The workspace has too many files for a snapshot.
    Unwatched,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommandChanges {
    pub paths: Vec<PathBuf>,
    /// What can't be undone. Each note is given once in a turn.
    pub notes: Vec<String>,
    /// The workspace has too many files to compare, so any of them may have changed.
    pub is_unlisted: bool,
    /// Files whose copies were damaged while the command ran.
    pub lost: Vec<PathBuf>,
    files: Vec<StoredChange>,
}

impl CommandChanges {
    /// The same for two commands that left the same files in the same state.
    pub fn digest(&self) -> String {
        let states: Vec<_> = self.files.iter().map(|file| (&file.path, &file.after)).collect();
        BlobId::of(format!("{states:?}").as_bytes()).into()
    }

    /// The changes to files that were there before, loaded one at a time.
    pub fn replaced<'a>(&'a self, store: &'a Store) -> impl Iterator<Item = FileChange> + 'a {
        self.files
            .iter()
            .filter(|file| matches!(file.before, State::File { .. }))
            .filter_map(|file| file.load(store).ok())
    }
}

/// Which changes since a snapshot are not the command's, and how to say so.
struct OutsideChanges<'a> {
    includes: &'a dyn Fn(&Path) -> bool,
    note: fn(&crate::paths::Roots, &[PathBuf]) -> String,
}

impl TurnRecorder {
    pub(super) fn new(history: History, turn: Turn, limits: Limits) -> TurnRecorder {
        TurnRecorder::resume(history, Header::new(turn), limits, None)
    }

    /// Goes on with a turn that a killed process began.
    fn resume(history: History, header: Header, limits: Limits, id: Option<u64>) -> TurnRecorder {
        TurnRecorder {
            history,
            header,
            limits,
            id,
            steps: Vec::new(),
            can_retract: false,
            command: None,
            has_unlisted_changes: false,
        }
    }

    /// Makes the checkpoint one of a run's. Call this before its first change.
    pub fn join_run(&mut self, run: &str) {
        self.header.turn.run = Some(run.into());
    }

    /// Whether a command may have changed files that [`Self::changed_paths`] lacks.
    pub fn has_unlisted_changes(&self) -> bool {
        self.has_unlisted_changes
    }

    /// The id to roll back to, once the turn has changed a file.
    pub fn checkpoint(&self) -> Option<String> {
        if !self.steps.iter().any(Step::has_files) {
            return None;
        }
        self.id.map(|id| id.to_string())
    }

    /// Call this before the changes are written, so that no kill can leave them unrecorded.
    pub fn record_edit(&mut self, changes: &[FileChange]) -> io::Result<()> {
        self.can_retract = false;
        let changes: Vec<_> =
            changes.iter().filter(|change| change.before != change.after).collect();
        if changes.is_empty() {
            return Ok(());
        }
        recover(&self.history)?;
        let store = self.history.store.clone();
        let lock = store.lock()?;
        let mut step = Step::new(false);
        let mut new_folders = BTreeSet::new();
        for FileChange { path, before, after } in changes {
            step.files.push(StoredChange::save(path, before, after, &store, &lock)?);
            if *before == Entry::Absent && !is_untitled(path) {
                new_folders.extend(path.ancestors().skip(1).take_while(|parent| !parent.is_dir()));
            }
        }
        let created = |path: &Path| FolderChange {
            path: path.to_owned(),
            before: None,
            after: Some(NEW_FOLDER_MODE),
        };
        step.folders = new_folders.into_iter().map(created).collect();
        self.append(step, &lock)?;
        self.can_retract = true;
        Ok(())
    }

    /// Records and makes changes to folders themselves. Each has its new mode, or none to be
    /// removed if it is empty.
    pub fn change_folders(&mut self, changes: &[(PathBuf, Option<u32>)]) -> io::Result<()> {
        let mut step = Step::new(false);
        for (path, after) in changes {
            let real = path.symlink_metadata().ok();
            let before = real.as_ref().map(crate::disk::mode);
            let is_blocked =
                real.is_some_and(|real| !real.is_dir()) || crate::paths::real_path(path) != *path;
            if before == *after || is_blocked {
                continue;
            }
            if after.is_some() {
                for parent in path.ancestors().skip(1).take_while(|parent| !parent.exists()) {
                    step.folders.push(FolderChange {
                        path: parent.into(),
                        before: None,
                        after: Some(NEW_FOLDER_MODE),
                    });
                }
            }
            step.folders.push(FolderChange { path: path.clone(), before, after: *after });
        }
        if step.folders.is_empty() {
            return Ok(());
        }
        let folders = step.folders.clone();
        self.can_retract = false;
        self.append(step, &self.history.store.lock()?)?;
        // Inner folders are removed first.
        for FolderChange { path, after, .. } in folders.iter().rev() {
            match after {
                Some(mode) => std::fs::create_dir_all(path)
                    .and_then(|()| crate::transaction::platform::set_mode(path, *mode))?,
                None => drop(std::fs::remove_dir(path)),
            }
        }
        Ok(())
    }

    /// Notes that these files or folders are written with no copy kept, so that a rollback names
    /// them.
    pub fn note_unstored(&mut self, paths: &[PathBuf]) -> io::Result<String> {
        let note = notes::unstored(&self.history.roots, paths);
        let skipped = paths.iter().cloned().map(StoredPath).collect();
        let lock = self.history.store.lock()?;
        self.record_command(Step { skipped, notes: vec![note.clone()], ..Step::new(true) }, &lock)?;
        Ok(note)
    }

    /// Forgets the edit that was recorded last, because it was not written.
    pub fn edit_failed(&mut self) -> io::Result<()> {
        let (Some(id), true) = (self.id, std::mem::take(&mut self.can_retract)) else {
            return Ok(());
        };
        let store = &self.history.store;
        let lock = store.lock()?;
        if let Some(failed) = self.steps.pop()
            && Log::retract(store, id, &failed, &lock)?
        {
            self.id = None;
        }
        Ok(())
    }

    /// Call this before a command that may write. After an error the command must not run, since
    /// the files have no safe copy.
    pub fn before_command(&mut self) -> io::Result<()> {
        self.command = None;
        let History { store, roots, snapshots } = &self.history;
        transaction::recover(store)?;
        recover(&self.history)?;
        let snapshot = snapshots.lock().take(roots.all(), self.limits.max_bytes / 2)?;
        let Some(snapshot) = snapshot else {
            self.command = Some(Command::Unwatched);
            return Ok(());
        };
        // Room to record the loss of any one file, and for the journal of the write that undoes it.
        store.expect_room(2 * snapshot.bytes().min(MAX_FILE_BYTES) + RECORD_BYTES)?;
        let mark = Mark { header: self.header.clone(), limits: self.limits, checkpoint: self.id };
        let running = Running::begin(store, &mark, &snapshot)?;
        self.command = Some(Command::Watched(snapshot, running));
        Ok(())
    }

    /// Records what changed since [`Self::before_command`], but for the files that the user `saved`
    /// meanwhile. After an error the snapshot is kept, and the next use of the history tries again.
    pub fn after_command(&mut self, saved: &[PathBuf]) -> io::Result<CommandChanges> {
        match self.command.take() {
            None => Ok(CommandChanges::default()),
            Some(Command::Unwatched) => self.record_unlisted(),
            Some(Command::Watched(before, running)) => {
                let includes = |path: &Path| saved.iter().any(|saved| saved == path);
                let outside = OutsideChanges { includes: &includes, note: notes::saved_meanwhile };
                let changes = self.record_since(&before, SystemTime::now(), outside);
                if changes.is_err() {
                    running.record_later();
                }
                changes
            }
        }
    }

    fn record_since(
        &mut self,
        before: &Snapshot,
        time: SystemTime,
        outside: OutsideChanges,
    ) -> io::Result<CommandChanges> {
        let History { store, roots, snapshots } = self.history.clone();
        let now = snapshots.lock().follow(before, self.limits.max_bytes / 2)?;
        let Some(now) = now else { return self.record_unlisted() };
        let difference = Difference::between(before, &now);
        let lock = store.lock()?;
        let mut step = Step { time, ..Step::new(true) };
        let gaps = &difference.gaps;
        let mut left = Vec::new();
        for (path, load) in difference.files() {
            if (outside.includes)(path) {
                left.push(path.to_owned());
                continue;
            }
            match load() {
                Ok(change) => step.files.push(StoredChange::save(
                    path,
                    &change.before,
                    &change.after,
                    &store,
                    &lock,
                )?),
                Err(_) => step.lost.get_or_insert_default().push(StoredPath(path.to_owned())),
            }
        }
        step.folders = difference.folders;
        let skipped = gaps.iter().filter(|(gap, _)| matches!(gap, Gap::Uncovered | Gap::MovedIn));
        step.skipped = skipped.map(|(_, path)| StoredPath(path.clone())).collect();
        step.notes = notes::gaps(&roots, gaps);
        if !left.is_empty() {
            step.notes.push((outside.note)(&roots, &left));
        }
        self.record_command(step, &lock)
    }

    fn record_unlisted(&mut self) -> io::Result<CommandChanges> {
        self.has_unlisted_changes = true;
        let changes = self.record_note(notes::too_many_files())?;
        Ok(CommandChanges { is_unlisted: true, ..changes })
    }

    fn record_note(&mut self, note: String) -> io::Result<CommandChanges> {
        let lock = self.history.store.lock()?;
        self.record_command(Step { notes: vec![note], ..Step::new(true) }, &lock)
    }

    /// Records that a command ran whose changes can no longer be found.
    fn record_loss(&mut self) -> io::Result<CommandChanges> {
        let lock = self.history.store.lock()?;
        self.record_command(Step { lost: Some(Vec::new()), ..Step::new(true) }, &lock)
    }

    fn record_command(&mut self, mut step: Step, lock: &Lock) -> io::Result<CommandChanges> {
        self.can_retract = false;
        step.notes.retain(|note| !self.steps.iter().any(|earlier| earlier.notes.contains(note)));
        let changes = CommandChanges {
            paths: step.paths().cloned().collect(),
            notes: step.notes.clone(),
            is_unlisted: false,
            lost: step.lost.iter().flatten().map(|path| path.0.clone()).collect(),
            files: step.files.clone(),
        };
        if step.has_files() || !step.notes.is_empty() {
            self.append(step, lock)?;
        }
        Ok(changes)
    }

    /// Every path whose state differs from what it was at the start of the turn, by the turn's
    /// doing.
    pub fn changed_paths(&self) -> Vec<PathBuf> {
        let is_changed = |steps: &[&StoredChange]| {
            steps.first().map(|first| &first.before) != steps.last().map(|last| &last.after)
        };
        let changed =
            self.by_path().into_iter().filter(|(_, steps)| is_changed(steps)).map(|(path, _)| path);
        let skipped = self.steps.iter().flat_map(|step| &step.skipped).map(|path| path.0.as_path());
        changed.chain(skipped).collect::<BTreeSet<_>>().into_iter().map(Path::to_owned).collect()
    }

    /// The turn's steps as one change for each path. What the user did between them is on both
    /// sides.
    pub fn net_change(&self, is_wanted: &dyn Fn(&Path) -> bool) -> io::Result<Vec<FileChange>> {
        let store = &self.history.store;
        let mut changes = Vec::new();
        for (_, steps) in self.by_path().into_iter().filter(|(path, _)| is_wanted(path)) {
            let mut runs = join_runs(&steps).into_iter();
            let Some(mut net) = runs.next().map(|first| first.load(store)).transpose()? else {
                continue;
            };
            for run in runs {
                let next = run.load(store)?;
                let configured = self.history.roots.charset_of(&net.path);
                net.before = merge(&net.after, &next.before, &net.before, configured).entry;
                net.after = next.after;
            }
            if net.before != net.after {
                changes.push(net);
            }
        }
        Ok(changes)
    }

    fn by_path(&self) -> BTreeMap<&Path, Vec<&StoredChange>> {
        by_path(self.steps.iter())
    }

    fn append(&mut self, step: Step, lock: &Lock) -> io::Result<()> {
        let store = &self.history.store;
        let newest = log::ids(store, lock)?.last().copied();
        if self.id.is_none() || self.id != newest {
            self.id = self.continued(newest, lock)?;
        }
        if !self.id.map_or(Ok(false), |id| Log::append(store, id, &step, lock))? {
            self.id = Some(Log::create(store, &self.header, &step, lock)?);
        }
        self.steps.push(step);
        Ok(())
    }

    /// The checkpoint that this turn's next step belongs to, unless it needs a new one.
    fn continued(&self, newest: Option<u64>, lock: &Lock) -> io::Result<Option<u64>> {
        let store = &self.history.store;
        if self.id.is_some() {
            // Another process has been at work, and may have rolled this turn back.
            let catalogue = log::Catalogue::read(store, lock)?;
            return Ok(self.id.filter(|id| catalogue.active().any(|log| log.id == *id)));
        }
        let Turn { conversation, turn, .. } = &self.header.turn;
        let newest = newest.map(|id| Log::read(store, id)).transpose()?.flatten();
        Ok(newest
            .filter(|it| {
                it.header.turn.conversation == *conversation && it.header.turn.turn == *turn
            })
            .map(|it| it.id))
    }

    /// Pruning reads the whole history, which a run of a thousand tasks need not do for each.
    fn follows_its_run(&self) -> bool {
        let (Some(id), Some(run)) = (self.id, &self.header.turn.run) else { return false };
        let previous = Log::read(&self.history.store, id.saturating_sub(1)).ok().flatten();
        previous.is_some_and(|log| log.header.turn.run.as_ref() == Some(run))
    }
}

impl Drop for TurnRecorder {
    fn drop(&mut self) {
        let ended = self.after_command(&[]).map(drop);
        let pruned = if self.steps.is_empty() || self.follows_its_run() {
            Ok(())
        } else {
            prune::prune(&self.history.store, self.limits)
        };
        if let Err(error) = ended.and(pruned) {
            tracing::warn!("could not finish a checkpoint: {error}");
        }
    }
}

/// Records the changes of every command whose process died, or had no room to record them.
pub(super) fn recover(history: &History) -> io::Result<()> {
    running::take_unrecorded(&history.store, |command| {
        let Some(mark) = &command.mark else {
            let mut recorder =
                TurnRecorder::resume(history.clone(), Header::unknown(), NO_LIMITS, None);
            return recorder.record_loss().map(drop);
        };
        let header = mark.header.clone();
        let mut recorder =
            TurnRecorder::resume(history.clone(), header, mark.limits, mark.checkpoint);
        match &command.before {
            Some(before) => {
                let includes = |path: &Path| command.changed_later(path);
                let note = notes::changed_after_command;
                let outside = OutsideChanges { includes: &includes, note };
                recorder.record_since(before, command.last_beat, outside)?
            }
            None if command.has_checksum => recorder.record_loss()?,
            None => recorder.record_note(notes::not_recorded(&"Pinion was killed while it ran"))?,
        };
        Ok(())
    })
}

/// Each path's changes, in the order of the steps.
pub(super) fn by_path<'a>(
    steps: impl Iterator<Item = &'a Step>,
) -> BTreeMap<&'a Path, Vec<&'a StoredChange>> {
    let mut paths: BTreeMap<&Path, Vec<_>> = BTreeMap::new();
    for change in steps.flat_map(|step| &step.files) {
        paths.entry(&change.path).or_default().push(change);
    }
    paths
}

/// Joins one path's changes wherever nobody else touched the file between two.
pub(super) fn join_runs(changes: &[&StoredChange]) -> Vec<StoredChange> {
    let join = |run: &[&StoredChange]| {
        Some(StoredChange { after: run.last()?.after.clone(), ..(*run.first()?).clone() })
    };
    changes.chunk_by(|earlier, later| earlier.after == later.before).filter_map(join).collect()
}
