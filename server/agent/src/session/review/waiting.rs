//! A proposal as the command line has it: whole files, some of which may be in conflict.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pinion_protocol::Decision;
use pinion_workspace::proposal::Selection;
use pinion_workspace::shadow::Shadow;
use pinion_workspace::truncate;
use tokio::task::block_in_place;

use super::guard::ReviewGuard;
use crate::conversation::Conversation;
use crate::error::Result;
use crate::session::workspace::Workspace;

const NAMED_PLACES: usize = 5;

/// Tells from what is stored, without loading the review.
pub(crate) fn may_have_pending(conversation: &Conversation, workspace: &Workspace) -> bool {
    if conversation.read(|transcript| transcript.review.pending.is_some()) {
        return true;
    }
    let folder = workspace.shadows_folder().join(conversation.id());
    // One that can't be read is reported when its review is locked.
    !Shadow::open(folder, Vec::new()).is_ok_and(|shadow| shadow.units().is_empty())
}

impl ReviewGuard<'_> {
    /// Why a pending file can't be written now, in words that follow its name.
    pub fn file_conflict(&self, path: &Path) -> Option<String> {
        let file = self.conflicts.iter().find(|file| file.path == path)?;
        let places = truncate::listed(&file.conflicts, NAMED_PLACES, ToString::to_string);
        Some(format!("has changed since this edit was made ({places})"))
    }

    /// Decides some of the pending files and units. Those that are no longer pending are passed
    /// over.
    pub async fn decide_paths(&mut self, decision: Decision, paths: &[PathBuf]) -> Result<()> {
        let paths: HashSet<&PathBuf> = paths.iter().collect();
        if !self.has_pending() {
            // The files have come to hold these changes, which the stored proposal still has.
            return block_in_place(|| self.commit());
        }
        let mut files: Vec<PathBuf> =
            self.pending().files().map(|file| file.path.clone()).collect();
        let mut units = self.unit_paths();
        if files.iter().chain(&units).all(|path| paths.contains(path)) {
            return self.decide(decision, &Selection::All).await;
        }
        units.retain(|unit| paths.contains(unit));
        for unit in units {
            self.decide(decision, &Selection::File(unit)).await?;
        }
        files.retain(|file| paths.contains(file) && self.pending().file(file).is_some());
        if files.is_empty() {
            return Ok(());
        }
        self.decide(decision, &Selection::Files(files)).await
    }
}
