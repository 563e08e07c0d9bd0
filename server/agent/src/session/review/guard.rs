//! A conversation's edits under review: the pending proposal, and edits that were written
//! unreviewed.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use pinion_config::Config;
use pinion_protocol::Level;
use pinion_workspace::change_set::ChangeSet;
use pinion_workspace::checkpoint::{self, CommandChanges, Limits, TurnRecorder};
use pinion_workspace::entry::{Entry, FileChange, Overlay};
use pinion_workspace::merge::merge;
use pinion_workspace::proposal::{FileConflict, Proposal};
use pinion_workspace::shadow::{Shadow, Unit, covered_folders};
use pinion_workspace::view::View;
use tokio::sync::MutexGuard;
use tokio::task::block_in_place;

use super::mounted_shadow::MountedShadow;
use super::{checks, describe};
use crate::conversation::{CheckRun, Conversation, RecordBody, StoredReview, title_of};
use crate::error::{Error, Result};
use crate::session::change_watch::ChangeWatch;
use crate::session::workspace::Workspace;
use crate::session::write::WriteError;

/// An error names this many files.
const MAX_NAMES: usize = 20;

#[derive(Default)]
pub(crate) struct ReviewState {
    /// The conversation's generation that these were loaded from.
    generation: Option<u32>,
    pub(super) pending: Proposal,
    pub(super) written: Proposal,
    pub(super) overlay: Arc<Overlay>,
    /// Present once a command has run in it.
    pub(super) shadow: Option<Shadow>,
    /// Alive while a process runs in the shadow.
    pub(super) mounted: Weak<MountedShadow>,
    /// What the shadow holds for review.
    pub(super) units: Vec<Unit>,
    /// The units that the current checkpoint has written, each with whether it is build output.
    pub(super) written_units: BTreeMap<PathBuf, bool>,
    pub(super) checks: Vec<CheckRun>,
    /// The checkpoint of the current turn, once it has written.
    pub(super) recorder: Option<TurnRecorder>,
    /// Rises with each change to the files or the proposal, so that a check need not run twice on
    /// the same ones.
    pub writes: u32,
    /// What the running turn and its sub-agents have changed.
    pub this_turn: TurnChanges,
    /// Files that took proposed edits, and whose hooks have not run yet.
    pub accepted: BTreeSet<PathBuf>,
    /// Something could not be stored for undo. That ends the turn, since no model can mend it.
    pub storage_failure: Option<Error>,
    /// The review that would be shown can't be read back.
    pub(super) damage: Option<Damage>,
}

pub(super) struct Damage {
    pub is_pending: bool,
    pub error: Error,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct TurnChanges {
    /// The model has edited, whether into the proposal or the files.
    pub edited: bool,
    /// An edit or a command has changed files with no review first.
    pub wrote_unreviewed: bool,
}

/// What becomes of a pending edit to lines that the user has changed since.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnConflict {
    /// It is dropped, and the user and the model are told.
    Drop,
    /// Its file stays in the proposal as it was, and must not be accepted.
    Keep,
}

/// Exclusive access to a session's edits under review.
pub(crate) struct ReviewGuard<'a> {
    pub conversation: &'a Conversation,
    pub workspace: &'a Workspace,
    pub(super) limits: Limits,
    /// The cap on the shadows' caches. Absent where the config turns the sandbox off.
    pub(super) max_cache_bytes: Option<u64>,
    on_conflict: OnConflict,
    /// Those that [`OnConflict::Keep`] has left in the proposal.
    pub(super) conflicts: Vec<FileConflict>,
    pub state: MutexGuard<'a, ReviewState>,
}

impl<'a> ReviewGuard<'a> {
    pub(in crate::session) fn new(
        state: MutexGuard<'a, ReviewState>,
        conversation: &'a Conversation,
        workspace: &'a Workspace,
        config: &Config,
        on_conflict: OnConflict,
    ) -> Result<ReviewGuard<'a>> {
        let max_cache_bytes = config.sandbox.max_cache_mb.saturating_mul(1 << 20);
        let mut review = ReviewGuard {
            conversation,
            workspace,
            limits: config.history.limits(),
            max_cache_bytes: config.sandbox.enabled.then_some(max_cache_bytes),
            on_conflict,
            conflicts: Vec::new(),
            state,
        };
        if review.state.generation != Some(conversation.generation()) {
            block_in_place(|| review.load())?;
        }
        if let Some(shadow) = &mut review.state.shadow
            && shadow.catch_up().map_err(shadow_error)?
        {
            review.publish();
        }
        if !review.shown().is_empty() {
            block_in_place(|| review.rebase())?;
        }
        Ok(review)
    }

    /// The files as the agent sees them.
    pub fn view(&self) -> View {
        self.with_held(View::new(
            self.workspace.roots.clone(),
            self.workspace.documents.clone(),
            self.state.overlay.clone(),
        ))
    }

    fn with_held(&self, view: View) -> View {
        match &self.state.shadow {
            Some(shadow) => view.with_held(shadow.held_files()),
            None => view,
        }
    }

    /// Whether anything waits to be written: edits, or what commands changed in ignored folders.
    pub fn has_pending(&self) -> bool {
        !self.state.pending.is_empty() || !self.state.units.is_empty()
    }

    /// The paths that wait to be written. An ignored folder counts as one.
    pub fn pending_paths(&self) -> Vec<PathBuf> {
        let files = self.state.pending.changes().into_iter().map(|change| change.path);
        files.chain(self.state.units.iter().map(|unit| unit.path.clone())).collect()
    }

    pub fn pending(&self) -> &Proposal {
        &self.state.pending
    }

    /// Pending edits come first, since the agent's work waits on them.
    pub fn shown(&self) -> &Proposal {
        if self.has_pending() { &self.state.pending } else { &self.state.written }
    }

    /// Fails if the stored review is damaged, so that nobody takes it for an empty one.
    pub fn expect_intact(&self) -> Result<()> {
        match &self.state.damage {
            Some(damage) => Err(damage.error.clone()),
            None => Ok(()),
        }
    }

    /// Lets the conversation go on without a damaged review. Fails, this once, if edits that the
    /// model counts on are lost with it.
    pub fn drop_damaged(&mut self) -> Result<()> {
        let Some(damage) = self.state.damage.take() else { return Ok(()) };
        block_in_place(|| self.commit())?;
        if !damage.is_pending {
            return Ok(());
        }
        let note = "Your edits that waited for review were lost, and none of them was written.";
        self.conversation.record(RecordBody::Note(note.into()))?;
        Err(damage.error)
    }

    /// Fails once something could not be stored for undo in this turn.
    pub fn expect_storage(&self) -> Result<()> {
        self.state.storage_failure.clone().map_or(Ok(()), Err)
    }

    fn fail_turn(&mut self, error: Error) -> Error {
        self.state.storage_failure.get_or_insert_with(|| error.clone());
        error
    }

    /// Call this before a program that may write. After an error it must not run.
    pub fn begin_watch(&mut self) -> Result<ChangeWatch> {
        let workspace = self.workspace;
        let watch = self.recorder().and_then(|recorder| ChangeWatch::begin(workspace, recorder));
        watch.map_err(|error| self.fail_turn(error))
    }

    /// Adds what the program changed to the turn's checkpoint.
    pub fn end_watch(&mut self, watch: ChangeWatch) -> Result<CommandChanges> {
        let workspace = self.workspace;
        let changes = self.recorder().and_then(|recorder| watch.end(workspace, recorder));
        changes.map_err(|error| self.fail_turn(error))
    }

    /// Adds to the proposal.
    pub fn propose(&mut self, changes: Vec<FileChange>) -> Result<()> {
        let changes = self.merge_with_now(changes)?;
        let before = self.state.pending.clone();
        self.state.pending.stage(changes, &self.workspace.roots);
        self.state.writes += 1;
        block_in_place(|| self.commit()).map_err(|error| {
            self.state.pending = before;
            self.publish();
            self.fail_turn(error)
        })
    }

    /// Writes changes with no review. The proposal must be empty.
    pub async fn write(&mut self, changes: Vec<FileChange>) -> Result<()> {
        let changes = self.merge_with_now(changes)?;
        self.write_now(&changes).await
    }

    /// Drops the proposal with no word to the model, because another conversation has taken it
    /// over.
    pub fn drop_pending(&mut self) -> Result<()> {
        self.state.pending = Proposal::default();
        block_in_place(|| self.commit())
    }

    /// Offers written changes for Keep or Undo, in place of any earlier ones.
    pub fn offer_written(&mut self, changes: Vec<FileChange>) -> Result<()> {
        if changes.is_empty() && self.state.written.is_empty() {
            return Ok(());
        }
        self.state.written = Proposal::written(changes, &self.workspace.roots);
        block_in_place(|| self.commit())
    }

    /// Puts the user's own wording in place of a file's proposed text.
    pub fn reword(&mut self, path: &Path, text: &str) -> Result<()> {
        let name = self.workspace.roots.display(path);
        let proposed = self.pending().file(path).map(|file| file.after.clone());
        let proposed = proposed
            .ok_or_else(|| Error::Usage(format!("{name} has no pending edit to reword.")))?;
        let raw = self.workspace.roots.raw_file(path, proposed.bytes().unwrap_or_default());
        let bytes = pinion_workspace::text::rewrite(raw, text).map_err(Error::usage)?;
        let change =
            FileChange { path: path.into(), after: proposed.with_bytes(bytes), before: proposed };
        let note = describe::rewording(&change, &self.workspace.roots);
        self.propose(vec![change])?;
        if let Some(note) = note {
            self.conversation.record(RecordBody::Note(note))?;
        }
        Ok(())
    }

    /// The checkpoint of the latest message's turn. Edits accepted after the turn join it too.
    pub fn recorder(&mut self) -> Result<&mut TurnRecorder> {
        let recorder = match self.state.recorder.take() {
            Some(recorder) => recorder,
            None => {
                let (item, text) = self
                    .conversation
                    .read(|transcript| transcript.last_request())
                    .unwrap_or_default();
                let turn = checkpoint::Turn {
                    label: title_of(&text),
                    conversation: self.conversation.id().into(),
                    turn: item.to_string(),
                    run: None,
                };
                self.state.written_units.clear();
                self.workspace.history()?.begin(turn, self.limits)
            }
        };
        Ok(self.state.recorder.insert(recorder))
    }

    pub fn take_recorder(&mut self) -> Option<TurnRecorder> {
        self.state.recorder.take()
    }

    pub(super) async fn write_now(&mut self, changes: &[FileChange]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let recorded = self.recorder().and_then(|recorder| {
            block_in_place(|| recorder.record_edit(changes)).map_err(storage_error)
        });
        recorded.map_err(|error| self.fail_turn(error))?;
        if let Err(error) = self.workspace.write(changes).await {
            self.recorder()?.edit_failed().ok();
            return Err(match error {
                WriteError::Store(error) => self.fail_turn(error),
                WriteError::Other(error) => error,
            });
        }
        self.state.writes += 1;
        Ok(())
    }

    /// Merges in what has happened to the files since the changes were worked out.
    pub(super) fn merge_with_now(&self, mut changes: Vec<FileChange>) -> Result<Vec<FileChange>> {
        let view = self.view();
        let mut merged_paths = HashSet::new();
        for change in &mut changes {
            // A later change to the same path builds on the first, and not on the file.
            if !merged_paths.insert(change.path.clone()) {
                continue;
            }
            let name = self.workspace.roots.display(&change.path);
            let now = view
                .file_entry(&change.path)
                .map_err(|error| Error::Failed(format!("{name} {error}.")))?;
            if now != change.before {
                let configured = self.workspace.roots.charset_of(&change.path);
                let merged = merge(&change.before, &now, &change.after, configured);
                if !merged.conflicts.is_empty() {
                    return Err(Error::Failed(format!(
                        "The user changed the same lines of {name} meanwhile, so the edit was not made."
                    )));
                }
                change.before = now;
                change.after = merged.entry;
            }
        }
        Ok(changes)
    }

    fn load(&mut self) -> Result<()> {
        let StoredReview { pending, written, checks } =
            self.conversation.read(|transcript| transcript.review.clone());
        if self.state.shadow.is_none() && Shadow::exists(&self.shadow_folder()) {
            self.open_shadow()?;
        }
        self.state.damage = None;
        self.state.pending = self.load_proposal(pending, true)?;
        self.state.written = self.load_proposal(written, false)?;
        self.state.checks = checks;

        self.state.generation = Some(self.conversation.generation());
        self.publish();
        Ok(())
    }

    pub(super) fn shadow_folder(&self) -> PathBuf {
        self.workspace.shadows_folder().join(self.conversation.id())
    }

    pub(super) fn open_shadow(&mut self) -> Result<&mut Shadow> {
        let shadow = match self.state.shadow.take() {
            Some(shadow) => shadow,
            None => Shadow::open(self.shadow_folder(), covered_folders(&self.workspace.roots))
                .map_err(shadow_error)?,
        };
        Ok(self.state.shadow.insert(shadow))
    }

    fn load_proposal(&mut self, stored: Option<ChangeSet>, is_pending: bool) -> Result<Proposal> {
        let Some(stored) = stored else { return Ok(Proposal::default()) };
        let cause = match Proposal::load(self.workspace.store()?, &stored, &self.workspace.roots) {
            Ok(proposal) => return Ok(proposal),
            Err(cause) => cause,
        };
        let names = self.workspace.roots.display_list(stored.paths(), MAX_NAMES);
        let advice = if is_pending {
            "None of them was written. Ask for them again."
        } else {
            "They stay in the files."
        };
        let text = format!(
            "Pinion's store is damaged, so the edits under review to {names} can't be read: {cause}. {advice}"
        );
        self.conversation.notice(Level::Warning, &text, &[]);
        // Written edits are shown only while none are pending.
        let has_units = self.state.shadow.as_ref().is_some_and(|shadow| !shadow.units().is_empty());
        if is_pending || (self.state.pending.is_empty() && !has_units) {
            self.state.damage.get_or_insert(Damage { is_pending, error: Error::Failed(text) });
        }
        Ok(Proposal::default())
    }

    pub(super) fn rebase(&mut self) -> Result<()> {
        let view = self.with_held(self.workspace.view());
        let before = self.shown().clone();
        // A path that has become a folder, or too big to read, is no longer the file that was
        // edited.
        let current = |path: &Path| Ok(view.file_entry(path).unwrap_or(Entry::Absent));
        let is_written = !self.has_pending();
        let proposal = if is_written { &mut self.state.written } else { &mut self.state.pending };
        let mut conflicts = Vec::new();
        if self.on_conflict == OnConflict::Keep && !is_written {
            self.conflicts = proposal.rebase_keeping_conflicts(&current);
        } else {
            conflicts = proposal.rebase(&current);
        }
        if is_written || conflicts.is_empty() {
            // The stored form rebases to the same thing, so typing costs no writes.
            if *self.shown() != before {
                self.publish();
            }
            return Ok(());
        }
        self.commit()?;
        for conflict in &conflicts {
            let (for_user, for_model) = describe::conflict(conflict, &self.workspace.roots);
            self.conversation.notice(Level::Warning, for_user, &[]);
            self.conversation.record(RecordBody::Note(for_model))?;
        }
        Ok(())
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        self.publish();
        if !self.has_pending() {
            self.state.checks.clear();
        }
        let save = |proposal: &Proposal, kind: &str| -> Result<_> {
            let owner = owner(self.conversation.id(), kind);
            let stored = proposal.save(self.workspace.store()?, &owner).map_err(storage_error)?;
            Ok(if proposal.is_empty() { None } else { Some(stored) })
        };
        let stored = StoredReview {
            pending: save(&self.state.pending, "pending")?,
            written: save(&self.state.written, "written")?,
            checks: self.state.checks.clone(),
        };
        self.conversation.record(RecordBody::Review(stored))?;
        self.state.generation = Some(self.conversation.generation());
        Ok(())
    }

    pub(super) fn publish(&mut self) {
        self.state.overlay = Arc::new(self.state.pending.overlay());
        self.state.units = self.state.shadow.as_ref().map(Shadow::units).unwrap_or_default();
        let mut checks = Vec::new();
        if self.has_pending() {
            checks = checks::describe(&self.state.checks, &self.view());
        }
        self.conversation.show_review(describe::review(
            self.shown(),
            &self.state.units,
            checks,
            self.has_pending() && self.has_shadow(),
            self.workspace,
            self.limits.max_bytes,
        ));
    }
}

/// Deletes a deleted conversation's shadow, and lets the store prune the contents of its proposal.
pub(in crate::session) fn release_pending_edits(
    workspace: &Workspace,
    conversation: &str,
) -> Result<()> {
    Shadow::delete(&workspace.shadows_folder().join(conversation));
    Proposal::default()
        .save(workspace.store()?, &owner(conversation, "pending"))
        .map_err(storage_error)?;
    Ok(())
}

/// The name under which the store keeps a review's contents from being pruned.
fn owner(conversation: &str, kind: &str) -> String {
    format!("{conversation}-{kind}")
}

pub(crate) fn storage_error(error: io::Error) -> Error {
    Error::Failed(format!(
        "Can't store the change for review and undo: {error}. Free some space, and try again."
    ))
}

pub(super) fn shadow_error(error: io::Error) -> Error {
    Error::Failed(format!(
        "Can't use this conversation's shadow: {error}. Free some space, or begin a new conversation."
    ))
}
