//! Accepting and rejecting.

use std::path::PathBuf;

use pinion_protocol::Decision;
use pinion_workspace::proposal::Selection;
use tokio::task::block_in_place;

use super::describe;
use super::guard::ReviewGuard;
use crate::conversation::RecordBody;
use crate::error::{Error, Result};

impl ReviewGuard<'_> {
    pub async fn accept_all_pending(&mut self) -> Result<()> {
        if !self.has_pending() {
            return Ok(());
        }
        self.decide(Decision::Accept, &Selection::All).await
    }

    /// Accepts or rejects part of what is shown, and tells the model.
    pub async fn decide(&mut self, decision: Decision, selection: &Selection) -> Result<()> {
        if let Some(damage) = &self.state.damage {
            let writes_nothing = damage.is_pending == (decision == Decision::Reject);
            if !writes_nothing {
                return Err(damage.error.clone());
            }
            self.state.damage = None;
            return block_in_place(|| self.commit());
        }
        let mut notes = Vec::from_iter(describe::decision(
            self.shown(),
            decision,
            selection,
            &self.workspace.roots,
        ));
        if self.has_pending() {
            let mut units = self.unit_paths();
            let is_one_unit = matches!(selection, Selection::File(path) if units.contains(path));
            units.retain(|unit| {
                *selection == Selection::All || *selection == Selection::File(unit.clone())
            });
            let files = if is_one_unit { None } else { Some(selection) };
            match decision {
                Decision::Accept => self.accept(files, &units).await?,
                Decision::Reject => self.reject(files, &units)?,
            }
            if is_one_unit {
                notes.clear();
            }
            notes.extend(describe::unit_decision(&units, decision, &self.workspace.roots));
        } else {
            self.keep_or_undo(decision, selection).await?;
        }
        block_in_place(|| self.commit())?;
        for note in notes {
            self.conversation.record(RecordBody::Note(note))?;
        }
        // Saving may have formatted the file.
        block_in_place(|| self.rebase())?;
        self.update_running_shadow();
        Ok(())
    }

    /// What was built from the earlier wording must not be written, and running processes should
    /// see the new one.
    pub fn after_rewording(&mut self) -> Result<()> {
        self.drop_output()?;
        self.update_running_shadow();
        Ok(())
    }

    async fn accept(&mut self, files: Option<&Selection>, units: &[PathBuf]) -> Result<()> {
        let changes = match files {
            Some(selection) => self.state.pending.plan(selection).map_err(Error::usage)?,
            None => Vec::new(),
        };
        let mut units = units.to_vec();
        if let Some(shadow) = &self.state.shadow {
            // An edit to a file that only the shadow has builds on that file.
            units.extend(changes.iter().filter_map(|change| shadow.unit_holding(&change.path)));
        }
        self.write_units(&units).await?;
        self.write_now(&changes).await?;
        self.state.accepted.extend(changes.into_iter().map(|change| change.path));
        if let Some(selection) = files {
            self.state.pending.mark_accepted(selection).map_err(Error::usage)?;
        }
        if self.has_pending() {
            return Ok(());
        }
        // The edits are written now, whatever becomes of the output.
        block_in_place(|| self.commit())?;
        self.write_output().await
    }

    fn reject(&mut self, files: Option<&Selection>, units: &[PathBuf]) -> Result<()> {
        if let Some(selection) = files {
            self.state.pending.reject(selection).map_err(Error::usage)?;
        }
        self.state.writes += 1;
        self.drop_units(units)?;
        self.drop_output()?;
        if self.has_pending() { Ok(()) } else { self.release_folders() }
    }

    async fn keep_or_undo(&mut self, decision: Decision, selection: &Selection) -> Result<()> {
        if decision == Decision::Accept {
            return self.state.written.mark_accepted(selection).map_err(Error::usage);
        }
        let changes = self.state.written.plan_undo(selection).map_err(Error::usage)?;
        self.write_now(&changes).await?;
        self.state.written.reject(selection).map_err(Error::usage)
    }
}
