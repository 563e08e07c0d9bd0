//! A conversation's edits under review: the pending proposal, and edits that were written unreviewed.

mod commands;
mod describe;

use std::io;
use std::path::Path;
use std::sync::Arc;

use pinion_protocol::{Decision, Level};
use pinion_workspace::checkpoint::{self, Limits, TurnRecorder};
use pinion_workspace::entry::{Entry, FileChange, Overlay};
use pinion_workspace::merge::merge;
use pinion_workspace::proposal::{Proposal, Selection};
use pinion_workspace::view::View;
use tokio::sync::MutexGuard;
use tokio::task::block_in_place;

use crate::conversation::{Body, StoredReview, title_of};
use crate::{Conversation, Error, Result, Workspace};

#[derive(Default)]
pub(crate) struct Reviews {
    /// The conversation's generation that these were loaded from.
    generation: u32,
    pending: Proposal,
    written: Proposal,
    overlay: Arc<Overlay>,
    /// The checkpoint of the current turn, once it has written.
    recorder: Option<TurnRecorder>,
    /// Rises with each change to the files, so that a check need not run twice on the same ones.
    pub writes: u32,
    /// Files that took proposed edits, and whose hooks have not run yet.
    pub accepted: std::collections::BTreeSet<std::path::PathBuf>,
}

/// Sole access to a conversation's reviews, which are up to date with what the user has typed.
pub(crate) struct Desk<'a> {
    conversation: &'a Conversation,
    workspace: &'a Workspace,
    limits: Limits,
    pub reviews: MutexGuard<'a, Reviews>,
}

impl<'a> Desk<'a> {
    pub async fn open(conversation: &'a Conversation, workspace: &'a Workspace, limits: Limits) -> Result<Desk<'a>> {
        let mut desk = Desk { conversation, workspace, limits, reviews: conversation.reviews.lock().await };
        if desk.reviews.generation != conversation.generation() {
            block_in_place(|| desk.load())?;
        }
        if !desk.shown().is_empty() {
            block_in_place(|| desk.rebase())?;
        }
        Ok(desk)
    }

    /// The files as the agent sees them.
    pub fn view(&self) -> View {
        View::new(self.workspace.roots.clone(), self.workspace.documents.clone(), self.reviews.overlay.clone())
    }

    pub fn pending(&self) -> &Proposal {
        &self.reviews.pending
    }

    /// Pending edits come first, since the agent's work waits on them.
    pub fn shown(&self) -> &Proposal {
        if self.reviews.pending.is_empty() { &self.reviews.written } else { &self.reviews.pending }
    }

    /// Adds to the proposal.
    pub fn propose(&mut self, changes: Vec<FileChange>) -> Result<()> {
        let changes = self.merge_with_now(changes)?;
        let before = self.reviews.pending.clone();
        self.reviews.pending.stage(changes);
        block_in_place(|| self.commit()).inspect_err(|_| {
            self.reviews.pending = before;
            self.publish();
        })
    }

    /// Writes past the proposal, which must be empty.
    pub async fn write(&mut self, changes: Vec<FileChange>) -> Result<()> {
        let changes = self.merge_with_now(changes)?;
        self.land(&changes).await
    }

    /// Drops the proposal with no word to the model, because another conversation has taken it over.
    pub fn give_up(&mut self) -> Result<()> {
        self.reviews.pending = Proposal::default();
        block_in_place(|| self.commit())
    }

    /// Offers written changes for Keep or Undo, in place of any earlier ones.
    pub fn offer_written(&mut self, changes: Vec<FileChange>) -> Result<()> {
        if changes.is_empty() && self.reviews.written.is_empty() {
            return Ok(());
        }
        self.reviews.written = Proposal::written(changes);
        block_in_place(|| self.commit())
    }

    /// Accepts or rejects part of what is shown, and tells the model.
    pub async fn decide(&mut self, decision: Decision, selection: &Selection) -> Result<()> {
        let is_written = self.reviews.pending.is_empty();
        let note = describe::decision(self.shown(), decision, selection, &self.workspace.roots);
        let changes = match (decision, is_written) {
            (Decision::Accept, false) => self.shown().plan(selection).map_err(Error::usage)?,
            (Decision::Reject, true) => self.shown().plan_undo(selection).map_err(Error::usage)?,
            _ => Vec::new(),
        };
        self.land(&changes).await?;
        if !is_written {
            self.reviews.accepted.extend(changes.into_iter().map(|change| change.path));
        }
        let proposal = if is_written { &mut self.reviews.written } else { &mut self.reviews.pending };
        let decided = match decision {
            Decision::Accept => proposal.mark_accepted(selection),
            Decision::Reject => proposal.reject(selection),
        };
        decided.map_err(Error::usage)?;
        block_in_place(|| self.commit())?;
        note.map_or(Ok(()), |note| self.conversation.record(Body::Note(note)))?;
        // Saving may have formatted the file.
        block_in_place(|| self.rebase())
    }

    /// Puts the user's own wording in place of a file's proposed text.
    pub fn reword(&mut self, path: &Path, text: &str) -> Result<()> {
        let name = self.workspace.roots.display(path);
        let proposed = self.pending().file(path).map(|file| file.after.clone());
        let proposed = proposed.ok_or_else(|| Error::Usage(format!("{name} has no pending edit to reword.")))?;
        let bytes =
            pinion_workspace::text::rewrite(proposed.bytes().unwrap_or_default(), text).map_err(Error::usage)?;
        let change = FileChange { path: path.into(), after: proposed.with_bytes(bytes), before: proposed };
        let note = describe::rewording(&change, &self.workspace.roots);
        self.propose(vec![change])?;
        note.map_or(Ok(()), |note| self.conversation.record(Body::Note(note)))
    }

    /// The checkpoint of the latest message's turn. Edits accepted after the turn join it too.
    pub fn recorder(&mut self) -> Result<&mut TurnRecorder> {
        let recorder = match self.reviews.recorder.take() {
            Some(recorder) => recorder,
            None => {
                let (item, text) = self.conversation.read(|transcript| transcript.last_request()).unwrap_or_default();
                let (conversation, turn) = (self.conversation.id().into(), item.to_string());
                self.workspace
                    .history()?
                    .begin(checkpoint::Turn { label: title_of(&text), conversation, turn }, self.limits)
            }
        };
        Ok(self.reviews.recorder.insert(recorder))
    }

    pub fn take_recorder(&mut self) -> Option<TurnRecorder> {
        self.reviews.recorder.take()
    }

    async fn land(&mut self, changes: &[FileChange]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let recorder = self.recorder()?;
        block_in_place(|| recorder.record_edit(changes)).map_err(storage_error)?;
        if let Err(error) = self.workspace.land(changes).await {
            self.recorder()?.edit_failed().ok();
            return Err(error);
        }
        self.reviews.writes += 1;
        Ok(())
    }

    /// Carries changes over what happened to their files since they were worked out.
    fn merge_with_now(&self, mut changes: Vec<FileChange>) -> Result<Vec<FileChange>> {
        let view = self.view();
        let mut met = std::collections::HashSet::new();
        for change in changes.iter_mut().filter(|change| met.insert(change.path.clone())) {
            let name = self.workspace.roots.display(&change.path);
            let now = view.entry(&change.path).map_err(|error| Error::Failed(format!("{name} {error}.")))?;
            if now != change.before {
                let merged = merge(&change.before, &now, &change.after);
                if !merged.conflicts.is_empty() {
                    return Err(Error::Failed(format!(
                        "The user changed the same lines of {name} meanwhile, so the edit was not made."
                    )));
                }
                (change.before, change.after) = (now, merged.entry);
            }
        }
        Ok(changes)
    }

    fn load(&mut self) -> Result<()> {
        let StoredReview { pending, written } = self.conversation.read(|transcript| transcript.review.clone());
        let mut proposals = [Proposal::default(), Proposal::default()];
        for (stored, proposal) in [pending, written].iter().zip(&mut proposals) {
            let Some(stored) = stored else { continue };
            match Proposal::load(self.workspace.store()?, stored) {
                Ok(loaded) => *proposal = loaded,
                Err(error) => {
                    let text = format!("The edits that were under review can't be read: {error}. Ask for them again.");
                    self.conversation.notice(Level::Warning, text, &[]);
                }
            }
        }
        [self.reviews.pending, self.reviews.written] = proposals;
        self.reviews.generation = self.conversation.generation();
        self.publish();
        Ok(())
    }

    fn rebase(&mut self) -> Result<()> {
        let (view, before) = (self.workspace.view(), self.shown().clone());
        // A path that has become a folder, or too big to read, is no longer the file that was edited.
        let current = |path: &Path| Ok(view.entry(path).unwrap_or(Entry::Absent));
        let is_written = self.reviews.pending.is_empty();
        let proposal = if is_written { &mut self.reviews.written } else { &mut self.reviews.pending };
        let conflicts = proposal.rebase(&current);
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
            self.conversation.record(Body::Note(for_model))?;
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        self.publish();
        let save = |proposal: &Proposal, kind: &str| -> Result<_> {
            let owner = owner(self.conversation.id(), kind);
            let stored = proposal.save(self.workspace.store()?, &owner).map_err(storage_error)?;
            Ok((!proposal.is_empty()).then_some(stored))
        };
        let stored = StoredReview {
            pending: save(&self.reviews.pending, "pending")?,
            written: save(&self.reviews.written, "written")?,
        };
        self.conversation.record(Body::Review(stored))?;
        self.reviews.generation = self.conversation.generation();
        Ok(())
    }

    fn publish(&mut self) {
        self.reviews.overlay = Arc::new(self.reviews.pending.overlay());
        self.conversation.show_review(describe::review(self.shown(), self.workspace));
    }
}

/// The name under which the store keeps a review's contents from being pruned.
fn owner(conversation: &str, kind: &str) -> String {
    format!("{conversation}-{kind}")
}

pub(crate) fn storage_error(error: io::Error) -> Error {
    Error::Failed(format!("Can't store the change for review and undo: {error}. Free some space, and try again."))
}
