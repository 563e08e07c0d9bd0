//! Around a program that works on the real files: a checkpoint of what it changes, and a word on what it can't see.

use std::borrow::Cow;
use std::path::PathBuf;

use pinion_protocol::{Access, Level, ToolState};
use pinion_workspace::checkpoint::CommandChanges;
use pinion_workspace::paths::is_untitled;
use tokio::task::block_in_place;

use super::Scope;
use super::card::Card;
use super::circles::digest_without_times;
use crate::Result;
use crate::conversation::Body;
use crate::review::Desk;
use crate::tools::{ToolResult, text_of};
use pinion_config::permission::{Effect, Grant};

/// Whether a call may change files without saying which.
pub(super) fn may_write_unseen(effects: &[Effect], grant: &Grant) -> bool {
    effects.iter().any(|effect| match effect {
        Effect::Command { .. } => !grant.read_only,
        Effect::External { access, .. } => matches!(access, Access::Write | Access::Execute),
        _ => false,
    })
}

pub(super) struct Watch {
    is_command: bool,
    /// The command line, if the call runs it as a check would: from its start, and in the root.
    check: Option<String>,
    /// Present while a checkpoint is open. It gives the files that the user saved meanwhile.
    saves: Option<Box<dyn FnOnce() -> Vec<PathBuf> + Send + Sync>>,
}

impl Watch {
    pub async fn begin(card: &Card, effects: &[Effect]) -> Result<Watch> {
        let scope = &card.scope;
        let command = effects.iter().find_map(|effect| match effect {
            Effect::Command { text, cwd, .. } => Some((text, cwd)),
            _ => None,
        });
        let check = command.filter(|(_, cwd)| card.tool.name == "run_command" && **cwd == scope.roots().primary());
        let check = check.map(|(text, _)| text.trim().to_owned());
        let mut watch = Watch { is_command: command.is_some(), check, saves: None };
        if may_write_unseen(effects, &card.grant) {
            let mut desk = scope.turn.desk().await?;
            let recorder = desk.recorder()?;
            block_in_place(|| recorder.before_command());
            watch.saves = Some(Box::new(scope.turn.workspace.watch_saves()));
        }
        Ok(watch)
    }

    pub async fn end(self, card: &mut Card, mut result: ToolResult) -> ToolResult {
        if !self.is_command && self.saves.is_none() {
            return result;
        }
        let scope = card.scope.clone();
        let mut desk = scope.turn.desk().await?;
        let was_untouched = desk.reviews.writes == 0 && desk.pending().is_empty();
        let mut remarks = Vec::new();
        if let Some(saves) = self.saves {
            let changes = record(&scope, &mut desk, &saves())?;
            // A check that fails again and again may write a new log each time.
            card.written = result.is_ok().then(|| changes.digest());
            remarks.extend(block_in_place(|| guard_secrets(&scope, &changes, text_of(&mut result)))?);
        }
        if self.is_command {
            let mut unseen: Vec<PathBuf> = desk.view().upper_entries().into_keys().collect();
            unseen.retain(|path| !is_untitled(path) && scope.policy.may_show(path));
            // A check that went to the background has neither passed nor failed.
            let running = scope.turn.workspace.runner.running();
            let has_ended = |check: &String| running.iter().all(|(_, job)| job.command_line().trim() != check);
            if let Some(check) = self.check.filter(has_ended) {
                if result.is_ok() && unseen.is_empty() {
                    scope.turn.tally.lock().passed_at.insert(check.clone(), desk.reviews.writes);
                }
                if was_untouched {
                    note_earlier_outcome(&scope, check, &result)?;
                }
            }
            remarks.extend(scope.name_paths(unseen.iter()).map(|names| {
                format!(
                    "Note: commands see the disk, where these files lack pending edits or unsaved changes: {names}."
                )
            }));
        }
        text_of(&mut result).extend(remarks.iter().flat_map(|remark| ["\n", remark]));
        result
    }
}

/// Adds what the program changed to the turn's checkpoint, and tells the user what can't be undone.
fn record(scope: &Scope, desk: &mut Desk, saved: &[PathBuf]) -> Result<CommandChanges> {
    let (turn, recorder) = (&scope.turn, desk.recorder()?);
    let changes = block_in_place(|| recorder.after_command(saved)).unwrap_or_else(|error| {
        turn.conversation.notice(Level::Info, format!("What this command changed can't be undone: {error}."), &[]);
        CommandChanges::default()
    });
    changes.notes.iter().for_each(|note| turn.conversation.notice(Level::Info, note, &[]));
    desk.reviews.writes += u32::from(!changes.paths.is_empty());
    turn.tally.lock().wrote_unreviewed |= !changes.paths.is_empty();
    Ok(changes)
}

/// Masks in `output` the secrets that the program removed from their files. Where it wrote a mask over one, tells
/// the user and gives the words for the model: an edit like that is refused, but a program's is seen only afterwards.
fn guard_secrets(scope: &Scope, changes: &CommandChanges, output: &mut String) -> Result<Option<String>> {
    let mut damaged = Vec::new();
    for change in changes.replaced(scope.turn.workspace.store()?) {
        let former = change.before.bytes().unwrap_or_default();
        if let Cow::Owned(masked) = scope.policy.mask_former(output, &change.path, former) {
            *output = masked;
        }
        damaged.extend(scope.written_mask(&change).map(|_| change.path));
    }
    let Some(names) = scope.name_paths(damaged.iter()) else { return Ok(None) };
    let damage = format!("A command wrote the mask of a secret into {names}, probably over the real value.");
    let remedy = "To get it back, undo the turn, or use `pinion history rollback`.";
    scope.turn.conversation.notice(Level::Warning, format!("{damage} {remedy}"), &[]);
    Ok(Some(format!("Warning: {damage} You can't see that value, so tell the user, who can undo the change.")))
}

/// How a check stood before the turn changed anything tells an old failure from a new one.
fn note_earlier_outcome(scope: &Scope, command: String, result: &ToolResult) -> Result<()> {
    if !super::verify::checks(scope, &[]).contains(&command) {
        return Ok(());
    }
    let failure = result.as_ref().err().filter(|error| error.state == ToolState::Failed);
    let failure = failure.map(|error| digest_without_times(&format!("Error: {}", scope.mask(&error.message))));
    scope.turn.conversation.record(Body::Check { command, failure })
}
