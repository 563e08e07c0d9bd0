//! Two results that each pass their checks can fail them together, so the later one is checked
//! again with the other.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use pinion_protocol::{Level, TaskState, TurnStatus};
use pinion_workspace::proposal::Proposal;
use tokio::sync::MutexGuard;
use tokio::task::block_in_place;

use super::work::{RunningTask, Work, succeeded};
use crate::error::{Error, Result, internal};
use crate::turn::Input;

impl RunningTask {
    /// Takes the merge lock, checks the result again if need be, and removes its copy.
    pub async fn make_ready_to_merge(&self, work: &mut Work) -> Option<MutexGuard<'_, ()>> {
        let mut lock = None;
        if succeeded(&work.result) && !work.changes.is_empty() {
            lock = self.cancel.run_until_cancelled(self.queue.merging.lock()).await;
            if lock.is_none() {
                work.result.status = TurnStatus::Interrupted;
            } else if let Err(error) = self.check_again(work).await {
                let why = "The result passed its checks alone, but not with the results that came back meanwhile";
                self.fail(
                    &mut work.result,
                    format!("{why}, so none of it was written: {error} Run the task again."),
                );
            }
        }
        block_in_place(|| work.copy = None);
        lock
    }

    /// Tells the running tasks which files this result is about to change.
    pub fn tell_other_tasks(&self, proposal: &Proposal) {
        let mut unfinished = self.queue.unfinished.lock();
        for other in
            unfinished.entries.iter_mut().filter(|entry| entry.record.state != TaskState::Queued)
        {
            other.changed_by_other_tasks.extend(proposal.files().map(|file| file.path.clone()));
        }
    }

    pub fn take_changed_by_other_tasks(&self) -> BTreeSet<PathBuf> {
        let mut unfinished = self.queue.unfinished.lock();
        unfinished
            .get_mut(&self.spec.id)
            .map(|entry| std::mem::take(&mut entry.changed_by_other_tasks))
            .unwrap_or_default()
    }

    /// In the task's own copy, where its builds are warm and what it installed is still there.
    async fn check_again(&self, work: &mut Work) -> Result<()> {
        let changed_by_other_tasks = self.take_changed_by_other_tasks();
        let Some(copy) = &work.copy else { return Ok(()) };
        if changed_by_other_tasks.is_empty() {
            return Ok(());
        }
        let mut proposal =
            self.read_family_proposal(&self.services.task_results.read().await).await?;
        if !self.add(&mut proposal, work.changes.clone()).is_empty() {
            // Delivering the result names the conflict.
            return Ok(());
        }
        let paths =
            changed_by_other_tasks.iter().chain(work.changes.iter().map(|change| &change.path));
        let changed = paths.map(|path| copy.place(path)).collect();
        let differs =
            block_in_place(|| copy.catch_up(&self.view_with(&proposal), changed_by_other_tasks));
        if !differs
            .map_err(|error| Error::Failed(format!("its copy can't take them in: {error}.")))?
        {
            return Ok(());
        }

        self.conversation.notice(
            Level::Info,
            "Other results came back meanwhile, so the checks run again.",
            &[],
        );
        let workspace = Arc::new(self.services.workspace.in_copy(copy));
        let options = self.turn_options(Some(workspace.clone()));
        let end = self.queue.runner.start(&self.session, Input::Check(changed), options)?.await;
        workspace.runner.shutdown().await;
        let end = end.map_err(internal)?;
        work.result.verification = end.result.verification;
        if end.result.status == TurnStatus::Interrupted {
            work.result.status = TurnStatus::Interrupted;
        }
        self.require_acceptance(&mut work.result);
        end.error.map_or(Ok(()), Err)
    }
}
