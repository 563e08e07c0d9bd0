//! Two results that each pass their checks can fail them together, so the later one is checked again with the other.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use pinion_protocol::{Level, TaskState, TurnStatus};
use pinion_workspace::proposal::Proposal;
use tokio::sync::MutexGuard;
use tokio::task::block_in_place;

use super::work::{Job, Work, succeeded};
use crate::error::internal;
use crate::{Error, Input, Result};

impl Job {
    /// Waits for the task's place among the results, checks it again if need be, and removes its copy.
    pub async fn make_ready_to_merge(&self, work: &mut Work) -> Option<MutexGuard<'_, ()>> {
        let mut place = None;
        if succeeded(&work.result) && !work.changes.is_empty() {
            place = self.cancel.run_until_cancelled(self.engine.tasks.merging.lock()).await;
            if place.is_none() {
                work.result.status = TurnStatus::Interrupted;
            } else if let Err(error) = self.check_again(work).await {
                let why = "The result passed its checks alone, but not with the results that came back meanwhile";
                self.fail(&mut work.result, format!("{why}, so none of it was written: {error} Run the task again."));
            }
        }
        block_in_place(|| work.copy = None);
        place
    }

    /// Tells the running tasks which files this result is about to change.
    pub fn overtake_others(&self, proposal: &Proposal) {
        let mut live = self.engine.tasks.live.lock();
        for other in live.entries.iter_mut().filter(|entry| entry.record.state != TaskState::Queued) {
            other.overtaken.extend(proposal.files().map(|file| file.path.clone()));
        }
    }

    pub fn take_overtaken(&self) -> BTreeSet<PathBuf> {
        let mut live = self.engine.tasks.live.lock();
        live.get_mut(&self.spec.id).map(|entry| std::mem::take(&mut entry.overtaken)).unwrap_or_default()
    }

    /// In the task's own copy, where its builds are warm and what it installed is still there.
    async fn check_again(&self, work: &mut Work) -> Result<()> {
        let overtaken = self.take_overtaken();
        let Some(copy) = work.copy.as_ref().filter(|_| !overtaken.is_empty()) else { return Ok(()) };
        let mut proposal = self.read_family_proposal(&self.engine.tasks.results.read().await).await?;
        if !self.add(&mut proposal, work.changes.clone()).is_empty() {
            // Handing the result back names the conflict.
            return Ok(());
        }
        let paths = overtaken.iter().chain(work.changes.iter().map(|change| &change.path));
        let changed = paths.map(|path| copy.place(path)).collect();
        let differs = block_in_place(|| copy.catch_up(&self.view_with(&proposal), overtaken));
        if !differs.map_err(|error| Error::Failed(format!("its copy can't take them in: {error}.")))? {
            return Ok(());
        }

        self.conversation.notice(Level::Info, "Other results came back meanwhile, so the checks run again.", &[]);
        let workspace = Arc::new(self.engine.workspace.in_copy(copy));
        let options = self.turn_options(Some(workspace.clone()));
        let end = self.engine.start_turn(&self.conversation, Input::Check(changed), options)?.await;
        workspace.runner.shutdown().await;
        let end = end.map_err(internal)?;
        work.result.verification = end.result.verification;
        if end.result.status == TurnStatus::Interrupted {
            work.result.status = TurnStatus::Interrupted;
        }
        self.insist_on_acceptance(&mut work.result);
        end.error.map_or(Ok(()), Err)
    }
}
