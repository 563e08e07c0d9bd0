//! Writing and dropping what a shadow holds: ignored folders, large files and build output.

use std::path::{Path, PathBuf};

use pinion_protocol::Level;
use pinion_workspace::checkpoint::TurnRecorder;
use pinion_workspace::entry::FileChange;
use tokio::task::block_in_place;

use super::guard::{ReviewGuard, shadow_error, storage_error};
use crate::error::{Error, Result};

/// Held files are written in batches, so that a large folder is never in memory whole.
const BATCH_BYTES: u64 = 32 << 20;
const BATCH_FILES: usize = 2_000;

impl ReviewGuard<'_> {
    pub fn unit_paths(&self) -> Vec<PathBuf> {
        self.state.units.iter().map(|unit| unit.path.clone()).collect()
    }

    /// Why a unit can't be written now, in words that follow its name.
    pub fn unit_conflict(&self, unit: &Path) -> Option<String> {
        block_in_place(|| self.state.shadow.as_ref()?.conflict(unit))
    }

    /// Fails, with nothing written, if any of the units is in conflict.
    pub async fn write_units(&mut self, units: &[PathBuf]) -> Result<()> {
        for unit in units {
            if let Some(conflict) = self.unit_conflict(unit) {
                let name = self.workspace.roots.display(unit);
                return Err(Error::Failed(format!(
                    "Conflict: {name} {conflict}, so nothing was written. Reject it, and have the command run again."
                )));
            }
        }
        for unit in units {
            let files = self.open_shadow()?.files_of(unit);
            self.write_held(files, false).await?;
        }
        Ok(())
    }

    /// Writes edits with no review. One to a file that only the shadow has builds on that file, so
    /// that goes first.
    pub async fn write_over_held(&mut self, changes: Vec<FileChange>) -> Result<()> {
        let mut units = Vec::new();
        if let Some(shadow) = &self.state.shadow {
            units.extend(changes.iter().filter_map(|change| shadow.unit_holding(&change.path)));
        }
        self.write_units(&units).await?;
        self.write(changes).await
    }

    pub fn drop_units(&mut self, units: &[PathBuf]) -> Result<()> {
        for unit in units {
            let files = self.open_shadow()?.files_of(unit);
            self.drop_held(&files)?;
        }
        Ok(())
    }

    pub fn drop_held(&mut self, files: &[PathBuf]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        self.open_shadow()?.release(files).map_err(shadow_error)?;
        self.outdate_checks();
        block_in_place(|| self.commit())
    }

    pub(super) fn outdate_checks(&mut self) {
        for check in &mut self.state.checks {
            check.files = None;
        }
    }

    /// After a rejection: what was built may hold the rejected text, and must not be written.
    pub(super) fn drop_output(&mut self) -> Result<()> {
        let is_mounted = self.state.mounted.strong_count() > 0;
        let Some(shadow) = &mut self.state.shadow else { return Ok(()) };
        shadow.mark_output_rejected().map_err(shadow_error)?;
        // A running server needs its output, and builds it again by itself.
        if is_mounted {
            return Ok(());
        }
        shadow.drop_rejected_output().map_err(shadow_error)
    }

    /// Once nothing waits for review: writes the build output and the folder changes that go with
    /// what was written.
    pub async fn write_output(&mut self) -> Result<()> {
        let is_mounted = self.state.mounted.strong_count() > 0;
        let Some(shadow) = &mut self.state.shadow else { return Ok(()) };
        shadow.drop_rejected_output().map_err(shadow_error)?;
        let dropped =
            if is_mounted { shadow.drop_replaced_output() } else { shadow.drop_outdated_output() };
        dropped.map_err(shadow_error)?;
        let output = shadow.output_files();
        let folders = shadow.folder_changes();
        self.write_held(output, true).await?;
        if !folders.is_empty() {
            let recorder = self.recorder()?;
            block_in_place(|| recorder.change_folders(&folders)).map_err(storage_error)?;
        }
        self.release_folders()
    }

    pub(super) fn release_folders(&mut self) -> Result<()> {
        let Some(shadow) = &mut self.state.shadow else { return Ok(()) };
        shadow.release_folders().map_err(shadow_error)
    }

    /// In a mode that writes, once a command has left the shadow: moves its caches over, and
    /// empties the shadow.
    pub fn write_caches(&mut self, is_allowed: &dyn Fn(&Path) -> bool) -> Result<()> {
        let Some(shadow) = &mut self.state.shadow else { return Ok(()) };
        block_in_place(|| {
            shadow.write_caches(is_allowed).and_then(|()| shadow.clear_if_all_written())
        })
        .map_err(shadow_error)
    }

    async fn write_held(&mut self, mut files: Vec<PathBuf>, is_output: bool) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        // Removals come first, so that a folder can take a file's place and a file a folder's.
        let shadow = self.open_shadow()?;
        files.sort_by_cached_key(|path| !shadow.is_removed(path));
        let mut units: Vec<PathBuf> =
            files.iter().filter_map(|path| shadow.unit_holding(path)).collect();
        units.dedup();
        self.recorder()?;
        self.state.written_units.extend(units.iter().map(|unit| (unit.clone(), is_output)));
        let max_bytes = self.limits.max_bytes;
        if !self.open_shadow()?.can_store(&files, max_bytes) {
            return self.write_unstored(&files, &units);
        }

        let mut written = 0;
        let mut outcome = Ok(());
        while written < files.len() && outcome.is_ok() {
            let batch = self.next_batch(&files[written..])?;
            outcome = self.write_batch(batch).await;
            if outcome.is_ok() {
                written += batch.len();
            }
        }
        let shadow = self.open_shadow()?;
        block_in_place(|| shadow.mark_written(&files[..written])).map_err(shadow_error)?;
        self.publish();
        outcome
    }

    fn write_unstored(&mut self, files: &[PathBuf], units: &[PathBuf]) -> Result<()> {
        let note = self.recorder()?.note_unstored(units).map_err(storage_error)?;
        self.conversation.notice(Level::Info, note, &[]);
        self.state.writes += 1;
        let shadow = self.open_shadow()?;
        let written = block_in_place(|| {
            files.iter().try_for_each(|path| shadow.write_unstored(path))?;
            shadow.mark_written(files)
        });
        self.publish();
        written.map_err(|error| {
            Error::Failed(format!("Could not write {error}. The rest still waits for review."))
        })
    }

    /// The units whose writing would destroy more than the store can keep.
    pub fn units_past_undo(&self) -> Vec<PathBuf> {
        let units = self.state.units.iter().filter(|unit| unit.is_past_undo(self.limits.max_bytes));
        units.map(|unit| unit.path.clone()).collect()
    }

    fn next_batch<'a>(&mut self, files: &'a [PathBuf]) -> Result<&'a [PathBuf]> {
        let shadow = self.open_shadow()?;
        let mut bytes = 0;
        for (index, path) in files.iter().enumerate() {
            let (before, after) = shadow.sizes(path);
            bytes += before + after;
            if index > 0 && (bytes > BATCH_BYTES || index == BATCH_FILES) {
                return Ok(&files[..index]);
            }
        }
        Ok(files)
    }

    async fn write_batch(&mut self, files: &[PathBuf]) -> Result<()> {
        let shadow = self.open_shadow()?;
        let changes = block_in_place(|| shadow.load(files)).map_err(shadow_error)?;
        self.write_now(&changes).await
    }

    /// What a checkpoint has changed. An ignored folder counts as one path, and build output as
    /// none.
    pub fn changed_paths(&self, recorder: &TurnRecorder) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for path in recorder.changed_paths() {
            match self.written_unit(&path) {
                Some((_, true)) => {}
                Some((unit, false)) => paths.push(unit.to_owned()),
                None => paths.push(path),
            }
        }
        paths.dedup();
        paths
    }

    /// The same for the checkpoint of the running turn.
    pub fn changed_so_far(&self) -> Vec<PathBuf> {
        self.state
            .recorder
            .as_ref()
            .map(|recorder| self.changed_paths(recorder))
            .unwrap_or_default()
    }

    /// A checkpoint's changes for Keep and Undo by hunk, which leaves out held files.
    pub fn changed_sources(&self, recorder: &TurnRecorder) -> Result<Vec<FileChange>> {
        block_in_place(|| recorder.net_change(&|path| self.written_unit(path).is_none()))
            .map_err(storage_error)
    }

    fn written_unit<'a>(&self, path: &'a Path) -> Option<(&'a Path, bool)> {
        path.ancestors().find_map(|unit| Some((unit, *self.state.written_units.get(unit)?)))
    }
}
