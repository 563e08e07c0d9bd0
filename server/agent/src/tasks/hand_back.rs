//! A task's changes on their way to the user: merged with the family's proposal and the files as they are now.

use std::sync::Arc;

use pinion_protocol::{Level, Mode, TurnResult};
use pinion_workspace::entry::{Entry, FileChange};
use pinion_workspace::proposal::{FileConflict, Proposal};
use pinion_workspace::truncate;
use pinion_workspace::view::View;
use tokio::sync::RwLockReadGuard;
use tokio::task::block_in_place;

use super::queue::Holder;
use super::work::{Job, succeeded};
use crate::review::Desk;
use crate::{Conversation, Result};

const QUOTED_BYTES: usize = 4_000;

impl Job {
    pub async fn hand_back(&self, changes: Vec<FileChange>, result: &mut TurnResult) -> Result<()> {
        let holders = if succeeded(result) { self.holders()? } else { Vec::new() };
        if changes.is_empty() && holders.is_empty() {
            return Ok(());
        }
        let mut desks = self.desks(&holders).await?;
        let (mut proposal, mut conflicts) = self.family_proposal(&desks);
        conflicts.extend(self.add(&mut proposal, changes.clone()));
        if succeeded(result) && !conflicts.is_empty() {
            self.fail(result, self.describe(&conflicts));
        }
        let mut desk = self.engine.desk(&self.conversation).await?;
        if succeeded(result) {
            self.overtake_others(&proposal);
            self.deliver(&mut desk, proposal.changes(), result).await?;
            self.take_over(&holders, &mut desks, !result.pending.is_empty())?;
        } else {
            self.set_aside(&mut desk, changes, result)?;
        }
        holders.iter().for_each(|holder| self.engine.put_away(holder));
        Ok(())
    }

    /// Writes the changes if the mode says so. Otherwise, or if that fails, proposes them.
    async fn deliver(&self, desk: &mut Desk<'_>, changes: Vec<FileChange>, result: &mut TurnResult) -> Result<()> {
        if matches!(self.mode, Mode::Edits | Mode::All) && !self.terms.never_write {
            let written = desk.write(changes.clone()).await;
            let recorder = desk.take_recorder();
            result.checkpoint = recorder.as_ref().and_then(|recorder| recorder.checkpoint());
            block_in_place(|| drop(recorder));
            match written {
                Ok(()) => {
                    result.changed = self.names(&changes);
                    return if self.engine.workspace.editor().is_some() { desk.offer_written(changes) } else { Ok(()) };
                }
                Err(error) => self.fail(result, error),
            }
        }
        desk.propose(changes)?;
        result.pending = self.names(&desk.pending().changes());
        Ok(())
    }

    /// The work of a task that did not succeed is never written or built on, but the user can still review it.
    fn set_aside(&self, desk: &mut Desk<'_>, changes: Vec<FileChange>, result: &mut TurnResult) -> Result<()> {
        let mut proposal = Proposal::default();
        for FileConflict { path, conflicts } in self.add(&mut proposal, changes) {
            let dropped: String = conflicts.iter().map(|conflict| conflict.dropped.as_str()).collect();
            let text = format!(
                "Conflict in {}: the text that is there stays. Left out of the task's edits:\n{}",
                self.engine.workspace.roots.display(&path),
                truncate::head_and_tail(&dropped, QUOTED_BYTES)
            );
            self.conversation.notice(Level::Warning, text, &[]);
        }
        result.pending = self.names(&proposal.changes());
        desk.propose(proposal.changes())
    }

    /// Empties the proposals that are now part of this task's result.
    fn take_over(&self, holders: &[Arc<Conversation>], desks: &mut [Desk<'_>], is_pending: bool) -> Result<()> {
        for (holder, desk) in holders.iter().zip(desks).filter(|(_, desk)| !desk.pending().is_empty()) {
            desk.give_up()?;
            holder.notice(
                Level::Info,
                format!("These edits are now part of the result of task {}.", self.spec.id),
                &[],
            );
            self.engine.note_review_of_task(holder);
        }
        let mut live = self.engine.tasks.live.lock();
        live.holders.retain(|known| !holders.iter().any(|holder| holder.id() == known.conversation));
        if let Some(family) = live.get(&self.spec.id).filter(|_| is_pending).map(|entry| entry.record.family.clone()) {
            live.holders.push(Holder { family, conversation: self.conversation.id().into() });
        }
        Ok(())
    }

    /// Under the lock on results, or another of the family could take the proposal over halfway.
    pub async fn read_family_proposal(&self, _results: &RwLockReadGuard<'_, ()>) -> Result<Proposal> {
        let holders = self.holders()?;
        let (proposal, _) = self.family_proposal(&self.desks(&holders).await?);
        holders.iter().for_each(|holder| self.engine.put_away(holder));
        Ok(proposal)
    }

    /// The conversations that hold the family's proposal: one, unless a later task has joined two families.
    fn holders(&self) -> Result<Vec<Arc<Conversation>>> {
        let live = self.engine.tasks.live.lock();
        let family = live.get(&self.spec.id).map(|entry| &entry.record.family);
        let holders = live.holders.iter().filter(|holder| Some(&holder.family) == family);
        holders.map(|holder| self.engine.conversations.get(&holder.conversation)).collect()
    }

    async fn desks<'a>(&'a self, holders: &'a [Arc<Conversation>]) -> Result<Vec<Desk<'a>>> {
        let mut desks = Vec::new();
        for holder in holders {
            desks.push(self.engine.desk(holder).await?);
        }
        Ok(desks)
    }

    fn family_proposal(&self, desks: &[Desk<'_>]) -> (Proposal, Vec<FileConflict>) {
        let mut proposal = Proposal::default();
        let conflicts = desks.iter().flat_map(|desk| self.add(&mut proposal, desk.pending().changes())).collect();
        (proposal, conflicts)
    }

    /// The user's files, as they would be with a proposal accepted.
    pub fn view_with(&self, proposal: &Proposal) -> View {
        let workspace = &self.engine.workspace;
        View::new(workspace.roots.clone(), workspace.documents.clone(), Arc::new(proposal.overlay()))
    }

    /// Merges changes into a proposal on the user's files, and gives the parts that had to give way.
    pub fn add(&self, proposal: &mut Proposal, changes: Vec<FileChange>) -> Vec<FileConflict> {
        block_in_place(|| {
            let (view, mut added) = (self.view_with(proposal), Proposal::default());
            added.stage(changes);
            let conflicts = added.rebase(&|path| Ok(view.entry(path).unwrap_or(Entry::Absent)));
            proposal.stage(added.changes());
            conflicts
        })
    }

    fn describe(&self, conflicts: &[FileConflict]) -> String {
        let place = |file: &FileConflict| {
            let parts: Vec<String> = file.conflicts.iter().map(ToString::to_string).collect();
            format!("{} ({})", self.engine.workspace.roots.display(&file.path), parts.join(", "))
        };
        let places = conflicts.iter().map(place).collect::<Vec<_>>().join("; ");
        format!(
            "The result is in conflict with changes made meanwhile, so none of it was written: {}. Run the task again.",
            truncate::shorten(&places, QUOTED_BYTES)
        )
    }

    fn names(&self, changes: &[FileChange]) -> Vec<String> {
        changes.iter().map(|change| self.engine.workspace.roots.display(&change.path)).collect()
    }
}
