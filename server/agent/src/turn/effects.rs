//! Around a program that works on the real files: a checkpoint of what it changes, and a word on what it can't see.

use std::path::PathBuf;

use pinion_protocol::{Access, Level, ToolState};
use pinion_workspace::paths::is_untitled;
use tokio::task::block_in_place;

use super::Scope;
use super::circles::digest_without_times;
use crate::Result;
use crate::conversation::Body;
use crate::permission::{Effect, Grant};
use crate::tools::ToolResult;

/// Whether a call may change files without saying which.
pub(super) fn may_write_unseen(effects: &[Effect], grant: &Grant) -> bool {
    effects.iter().any(|effect| match effect {
        Effect::Command { .. } => !grant.read_only,
        Effect::External { access, .. } => matches!(access, Access::Write | Access::Execute),
        _ => false,
    })
}

pub(super) struct Watch {
    command: Option<String>,
    /// Present while a checkpoint is open. It gives the files that the user saved meanwhile.
    saves: Option<Box<dyn FnOnce() -> Vec<PathBuf> + Send + Sync>>,
}

impl Watch {
    pub async fn begin(scope: &Scope, effects: &[Effect], grant: &Grant) -> Result<Watch> {
        let command = effects.iter().find_map(|effect| match effect {
            Effect::Command { text, .. } => Some(text.trim().to_owned()),
            _ => None,
        });
        if !may_write_unseen(effects, grant) {
            return Ok(Watch { command, saves: None });
        }
        let mut desk = scope.turn.desk().await?;
        let recorder = desk.recorder()?;
        block_in_place(|| recorder.before_command());
        Ok(Watch { command, saves: Some(Box::new(scope.turn.workspace.watch_saves())) })
    }

    pub async fn end(self, scope: &Scope, mut result: ToolResult) -> ToolResult {
        if self.command.is_none() && self.saves.is_none() {
            return result;
        }
        let turn = &scope.turn;
        let mut desk = turn.desk().await?;
        let was_untouched = desk.reviews.writes == 0 && desk.pending().is_empty();
        if let Some(saves) = self.saves {
            let recorder = desk.recorder()?;
            let notes = match block_in_place(|| recorder.after_command(&saves())) {
                Ok(changes) => {
                    desk.reviews.writes += u32::from(!changes.paths.is_empty());
                    turn.tally.lock().wrote_unreviewed |= !changes.paths.is_empty();
                    changes.notes
                }
                Err(error) => vec![format!("What this command changed can't be undone: {error}.")],
            };
            notes.into_iter().for_each(|note| turn.conversation.notice(Level::Info, note, &[]));
        }
        let Some(command) = self.command else { return result };

        let mut unseen: Vec<PathBuf> = desk.view().upper_entries().into_keys().collect();
        unseen.retain(|path| !is_untitled(path) && scope.policy.may_show(path));
        // A check that went to the background has neither passed nor failed.
        let has_ended = !turn.workspace.runner.running().iter().any(|(_, job)| job.command_line().trim() == command);
        if has_ended && result.is_ok() && unseen.is_empty() {
            turn.tally.lock().passed_at.insert(command.clone(), desk.reviews.writes);
        }
        // How a check stood before the turn changed anything tells an old failure from a new one.
        if has_ended && was_untouched && super::verify::checks(scope, &[]).contains(&command) {
            let failure = result.as_ref().err().filter(|error| error.state == ToolState::Failed);
            let failure = failure.map(|error| digest_without_times(&format!("Error: {}", scope.mask(&error.message))));
            turn.conversation.record(Body::Check { command, failure })?;
        }
        if let Some(names) = scope.name_paths(unseen.iter()) {
            let text = result.as_mut().map_or_else(|error| &mut error.message, |output| &mut output.text);
            text.push_str(&format!(
                "\nNote: commands see the disk, where these files lack pending edits or unsaved changes: {names}."
            ));
        }
        result
    }
}
