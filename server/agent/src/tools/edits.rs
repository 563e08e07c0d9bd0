//! A tool's way to change files, and to keep track of which ones the model has read.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use parking_lot::MutexGuard;
use pinion_protocol::Mode;
use pinion_workspace::diff;
use pinion_workspace::entry::{Entry, FileChange, Overlay};
use pinion_workspace::text::EditError;
use tokio_util::sync::CancellationToken;

use super::{CallOrigin, MaskGuard, Output, ToolEnv, ToolError, shown};
use crate::conversation::Conversation;
use crate::error::Result;
use crate::session::{Seen, SeenFiles, Session, Workspace};

pub(crate) struct Edits {
    proposal_owner: Arc<Session>,
    conversation: Arc<Conversation>,
    workspace: Arc<Workspace>,
    env: ToolEnv,
    cancel: CancellationToken,
}

/// Edits that were taken.
pub(crate) struct Staged {
    /// They wait for review. Otherwise they were written.
    pub is_proposed: bool,
    diff: String,
}

impl Staged {
    /// The call's output: `text` for the model, and the diff for the user.
    pub fn report(self, text: impl Into<String>) -> Output {
        Output { text: text.into(), diff: Some(self.diff), ..Output::default() }
    }
}

impl Edits {
    pub(super) fn new(origin: &CallOrigin, env: ToolEnv, cancel: CancellationToken) -> Edits {
        Edits {
            proposal_owner: origin.proposal_owner.clone(),
            conversation: origin.conversation.clone(),
            workspace: origin.workspace.clone(),
            env,
            cancel,
        }
    }

    /// Adds changes to the proposal, or writes them, as the mode says. All are taken or none.
    ///
    /// Each `before` is what the call's view gave. What the user typed since then is merged in.
    pub async fn stage(&self, changes: Vec<FileChange>) -> Result<Staged, ToolError> {
        // Work that outlasts a stop must not write after its turn has ended.
        if self.cancel.is_cancelled() {
            return Err("Nothing was changed.".into());
        }
        let guard = MaskGuard {
            env: &self.env,
            workspace: &self.workspace,
            conversation: &self.conversation,
        };
        if let Err(refusal) = guard.check_edits(&changes) {
            if !refusal.repairs.is_empty() {
                self.take(refusal.repairs).await?;
            }
            return Err(refusal.message.into());
        }
        self.take(changes).await
    }

    async fn take(&self, changes: Vec<FileChange>) -> Result<Staged, ToolError> {
        let diff = diff::unified(&changes, self.env.roots());
        let mut review = self.proposal_owner.review(&self.workspace, &self.env.config).await?;
        let is_proposed = !matches!(self.env.mode, Mode::Edits | Mode::All);
        if is_proposed {
            review.propose(changes)?;
        } else {
            // These changes were worked out on top of the proposal, and this mode would have
            // written that too.
            review.accept_all_pending().await?;
            review.write(changes).await?;
            review.state.this_turn.wrote_unreviewed = true;
        }
        review.state.this_turn.edited = true;
        Ok(Staged { is_proposed, diff })
    }

    /// Whether this turn has changed the real files.
    pub async fn has_written(&self) -> Result<bool> {
        let review = self.proposal_owner.review(&self.workspace, &self.env.config).await?;
        Ok(review.state.this_turn.wrote_unreviewed)
    }

    /// The files that the model has deleted in this turn, as they were.
    pub fn deleted(&self) -> MutexGuard<'_, Overlay> {
        self.proposal_owner.deleted.lock()
    }

    /// The lines of a file's `old` text that `new` drops and the model has not been shown.
    pub fn dropped_unseen(&self, path: &Path, old: &str, new: &str) -> Vec<RangeInclusive<usize>> {
        shown::dropped_unseen(&self.conversation, &self.env, path, old, new)
    }

    /// Refuses the text of a new file if it has a read's line numbers.
    pub fn check_numbers(&self, new: &str) -> Result<(), EditError> {
        shown::check_numbers(&self.conversation, new)
    }

    pub fn seen(&self, path: &Path, now: &Entry) -> Seen {
        SeenFiles(&self.conversation).state(path, now)
    }

    /// Notes that the model now knows the file in this state.
    pub fn mark_seen(&self, path: &Path, entry: &Entry) -> Result<()> {
        SeenFiles(&self.conversation).record(path, entry)
    }
}
