//! A result that passed its checks can fail them once it is merged with what the user and other
//! tasks did meanwhile, so it is checked again with that.

use std::sync::Arc;

use pinion_protocol::{Level, TurnStatus};
use tokio::sync::MutexGuard;
use tokio::task::block_in_place;

use super::work::{RunningTask, Work, succeeded};
use crate::error::{Error, Result, internal};
use crate::turn::Input;

impl RunningTask {
    /// Takes the merge lock, checks the result again if need be, and removes its shadow.
    pub async fn make_ready_to_merge(&self, work: &mut Work) -> Option<MutexGuard<'_, ()>> {
        let mut lock = None;
        if succeeded(&work.result) && !work.changes.is_empty() {
            lock = self.cancel.run_until_cancelled(self.queue.merging.lock()).await;
            if lock.is_none() {
                work.result.status = TurnStatus::Interrupted;
            } else if let Err(error) = self.check_again(work).await {
                let why = "The result passed its checks alone, but not with the changes that were made meanwhile";
                self.fail(
                    &mut work.result,
                    format!("{why}, so none of it was written: {error} Run the task again."),
                );
            }
        }
        block_in_place(|| work.shadow = None);
        lock
    }

    /// In the task's own shadow, where its builds are warm and what it installed is still there.
    async fn check_again(&self, work: &mut Work) -> Result<()> {
        let Some(shadow) = &mut work.shadow else { return Ok(()) };
        let mut proposal =
            self.read_family_proposal(&self.services.task_results.read().await).await?;
        if !self.add(&mut proposal, work.changes.clone()).is_empty() {
            // Delivering the result names the conflict.
            return Ok(());
        }
        let others = block_in_place(|| shadow.catch_up(&self.view_with(&proposal)))
            .map_err(|error| Error::Failed(format!("its copy can't take them in: {error}.")))?;
        if others.is_empty() {
            return Ok(());
        }
        let paths = others.iter().chain(work.changes.iter().map(|change| &change.path));
        let changed = paths.map(|path| shadow.place(path)).collect();

        self.conversation.notice(
            Level::Info,
            "Other changes were made meanwhile, so the checks run again.",
            &[],
        );
        let workspace = Arc::new(self.services.workspace.in_copy(shadow));
        let options = self.turn_options(Some(workspace.clone()));
        let end = self.queue.runner.start(&self.session, Input::Check(changed), options)?.await;
        workspace.runner.shutdown().await;
        let end = end.map_err(internal)?;
        work.checks = end.checks;
        work.result.verification = end.result.verification;
        if end.result.status == TurnStatus::Interrupted {
            work.result.status = TurnStatus::Interrupted;
        }
        self.require_acceptance(&mut work.result);
        end.error.map_or(Ok(()), Err)
    }
}
