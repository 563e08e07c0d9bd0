//! A review to and from its conversation's log, and what happens when it can't be read back.

use pinion_protocol::Level;
use pinion_workspace::change_set::ChangeSet;
use pinion_workspace::proposal::{KeptProposal, Rejections};
use pinion_workspace::shadow::Shadow;
use tokio::task::block_in_place;

use super::guard::{Damage, ReviewGuard, storage_error};
use crate::conversation::{RecordBody, StoredReview};
use crate::error::{Error, Result};
use crate::session::workspace::Workspace;

/// An error names this many files.
const MAX_NAMES: usize = 20;

impl ReviewGuard<'_> {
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

    pub(super) fn load(&mut self) -> Result<()> {
        let StoredReview { version, pending, written, reworded, checks } =
            self.conversation.read(|transcript| transcript.review.clone());
        if let Some(version) = version.filter(|version| *version > StoredReview::VERSION) {
            return Err(Error::Failed(format!(
                "A newer Pinion stored this conversation's review (format {version}). Update Pinion."
            )));
        }
        if self.state.shadow.is_none() && Shadow::exists(&self.shadow_folder()) {
            self.open_shadow()?;
        }
        self.state.damage = None;
        self.state.pending = self.load_proposal(pending, true)?;
        self.state.written = self.load_proposal(written, false)?;
        self.state.reworded = self.load_rewording(reworded).unwrap_or_default();
        self.state.checks = checks;
        self.state.generation = Some(self.conversation.generation());
        Ok(())
    }

    /// If it is damaged, the model still learns that the file has changed.
    fn load_rewording(&self, stored: Option<ChangeSet>) -> Option<KeptProposal> {
        let stored = stored?;
        KeptProposal::load(self.workspace.store().ok()?, &stored, &self.workspace.roots).ok()
    }

    fn load_proposal(
        &mut self,
        stored: Option<ChangeSet>,
        is_pending: bool,
    ) -> Result<KeptProposal> {
        let Some(stored) = stored else { return Ok(KeptProposal::default()) };
        let cause =
            match KeptProposal::load(self.workspace.store()?, &stored, &self.workspace.roots) {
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
        Ok(KeptProposal::default())
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        self.publish();
        if !self.has_waiting() {
            self.state.checks.clear();
        }
        let save = |proposal: &KeptProposal, kind: &str| -> Result<_> {
            let owner = owner(self.conversation.id(), kind);
            let stored = proposal.save(self.workspace.store()?, &owner).map_err(storage_error)?;
            Ok(if proposal.is_empty() { None } else { Some(stored) })
        };
        let had_rewording = self.conversation.read(|it| it.review.reworded.is_some());
        let mut reworded = None;
        if had_rewording || !self.state.reworded.is_empty() {
            reworded = save(&self.state.reworded, "reworded")?;
        }
        let stored = StoredReview {
            version: Some(StoredReview::VERSION),
            reworded,
            pending: save(&self.state.pending, "pending")?,
            written: save(&self.state.written, "written")?,
            checks: self.state.checks.clone(),
        };
        self.conversation.record(RecordBody::Review(stored))?;
        self.state.generation = Some(self.conversation.generation());
        Ok(())
    }
}

/// Deletes a deleted conversation's shadow, and lets the store prune the contents of its proposal.
pub(in crate::session) fn release_pending_edits(
    workspace: &Workspace,
    conversation: &str,
) -> Result<()> {
    Shadow::delete(&workspace.shadows_folder().join(conversation));
    let store = workspace.store()?;
    for kind in ["pending", "reworded"] {
        KeptProposal::default().save(store, &owner(conversation, kind)).map_err(storage_error)?;
    }
    Rejections(store).remove_all_of(conversation).map_err(storage_error)
}

/// The name under which the store keeps a review's contents from being pruned.
pub(super) fn owner(conversation: &str, kind: &str) -> String {
    format!("{conversation}-{kind}")
}
