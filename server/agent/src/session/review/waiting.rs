//! Finding the proposals that wait without loading them, and deciding them by whole files.

use std::collections::HashSet;
use std::path::PathBuf;

use pinion_protocol::Decision;
use pinion_workspace::proposal::Selection;
use pinion_workspace::shadow::Shadow;

use super::guard::ReviewGuard;
use super::storage::owner;
use crate::conversation::Conversation;
use crate::error::Result;
use crate::session::workspace::Workspace;

/// Tells without reading the conversation. False means that nothing waits in it.
pub(crate) fn has_stored_changes(conversation: &str, workspace: &Workspace) -> bool {
    workspace.store().is_ok_and(|store| store.has_pins_of(&owner(conversation, "pending")))
        || has_units(conversation, workspace)
}

/// Tells from what is stored, without loading the review.
pub(crate) fn may_have_pending(conversation: &Conversation, workspace: &Workspace) -> bool {
    conversation.read(|transcript| transcript.review.pending.is_some())
        || has_units(conversation.id(), workspace)
}

fn has_units(conversation: &str, workspace: &Workspace) -> bool {
    let folder = workspace.shadows_folder().join(conversation);
    // One that can't be read is reported when its review is locked.
    !Shadow::open(folder, Vec::new()).is_ok_and(|shadow| shadow.units().is_empty())
}

impl ReviewGuard<'_> {
    /// Decides some of the pending files and units. Those that are no longer pending are passed
    /// over.
    pub async fn decide_paths(&mut self, decision: Decision, paths: &[PathBuf]) -> Result<()> {
        let paths: HashSet<&PathBuf> = paths.iter().collect();
        if !self.has_waiting() {
            return Ok(());
        }
        let mut files: Vec<PathBuf> =
            self.pending().files().map(|file| file.path.clone()).collect();
        files.extend(self.conflicts().iter().map(|conflict| conflict.made.path.clone()));
        files.sort();
        files.dedup();
        let mut units = self.unit_paths();
        // With only conflicts pending, "all" would mean the written edits.
        if self.has_pending() && files.iter().chain(&units).all(|path| paths.contains(path)) {
            return self.decide(decision, &Selection::All).await;
        }
        units.retain(|unit| paths.contains(unit));
        for unit in units {
            self.decide(decision, &Selection::File(unit)).await?;
        }
        let waiting: HashSet<PathBuf> = self.waiting_paths().into_iter().collect();
        files.retain(|file| paths.contains(file) && waiting.contains(file));
        if files.is_empty() {
            return Ok(());
        }
        self.decide(decision, &Selection::Files(files)).await
    }
}
