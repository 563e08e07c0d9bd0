//! Accepting and rejecting by path, across conversations.

use std::path::{Path, PathBuf};

use pinion_protocol::{DecideParams, Decision};

use super::listing::{WaitingFile, WaitingProposal, notices};
use crate::engine::Engine;
use crate::engine::review::close_checkpoint;
use crate::error::{Error, Result};
use crate::session::Session;
use crate::turn::after_review;

#[derive(Default)]
pub struct Decided {
    /// The paths that were accepted or rejected.
    pub paths: Vec<String>,
    /// What was asked for but still waits, oldest conversation first.
    pub conflicts: Vec<WaitingFile>,
    /// Rolling this back undoes all that was accepted.
    pub checkpoint: Option<String>,
    /// Some of what was rejected can be taken back.
    pub can_restore: bool,
    pub warnings: Vec<String>,
    /// What ended the work early. The paths above are decided even so.
    pub error: Option<Error>,
}

impl Engine {
    /// Decides the waiting changes at or under `paths`, or all of them. A path starts from
    /// `folder`, or else from the workspace. A wrong path or a busy conversation fails before any
    /// decision.
    pub async fn decide_proposals(
        &self,
        only: Option<&str>,
        decision: Decision,
        folder: &Path,
        paths: &[PathBuf],
    ) -> Result<Decided> {
        let listing = self.proposals(only).await?;
        let mut wanted = Vec::new();
        for path in paths {
            wanted.push(self.find_waiting(&listing.proposals, folder, path)?);
        }
        let mut decided = Decided { warnings: listing.warnings, ..Decided::default() };
        let mut chosen = Vec::new();
        for mut proposal in listing.proposals.into_iter().rev() {
            if !wanted.is_empty() {
                proposal.files.retain(|file| wanted.iter().any(|path| is_under(file, path)));
            }
            let (conflicts, files): (Vec<_>, Vec<_>) = (proposal.files.into_iter())
                .partition(|file| decision == Decision::Accept && file.is_blocked);
            decided.conflicts.extend(conflicts);
            if files.is_empty() {
                continue;
            }
            let id = proposal.conversation;
            let session = self.services.sessions.get(&id)?;
            let lock = session.conversation.lock_for_writing().map_err(|error| {
                Error::Failed(format!("Nothing was decided, because of conversation {id}. {error}"))
            })?;
            chosen.push((session, lock, files));
        }
        for (session, _lock, files) in chosen {
            decided.error = self.decide_files(&session, decision, files, &mut decided).await.err();
            if decided.error.is_some() {
                break;
            }
        }
        for conversation in listing.damaged {
            if paths.is_empty() && decided.error.is_none() {
                let all = DecideParams { conversation, decision, file: None, hunk: None };
                decided.error = self.decide(all).await.err();
            }
        }
        decided.paths.sort();
        decided.paths.dedup();
        Ok(decided)
    }

    async fn decide_files(
        &self,
        session: &Session,
        decision: Decision,
        files: Vec<WaitingFile>,
        decided: &mut Decided,
    ) -> Result<()> {
        let conversation = &session.conversation;
        let (_, mut events) = conversation.watch();
        let mut review = self.services.review(session).await?;
        let mut paths = Vec::new();
        for mut file in files {
            // A hook that ran for an earlier conversation may have changed the file.
            file.conflict = review.file_conflict(&file.path);
            let is_left = decision == Decision::Accept && file.conflict.is_some();
            if !is_left || review.pending().file(&file.path).is_some() {
                paths.push(file.path.clone());
            }
            if is_left {
                decided.conflicts.push(file);
            }
        }
        let outcome = review.decide_paths(decision, &paths).await;
        decided.can_restore |= review.has_kept_rejection;
        if outcome.is_err() {
            let pending = review.waiting_paths();
            paths.retain(|path| !pending.contains(path));
        }
        decided.paths.extend(paths.iter().map(|path| self.workspace().roots.display(path)));
        let hooks_ran = after_review(&self.hook_context(conversation), &mut review).await;
        let checkpoint = close_checkpoint(&mut review);
        decided.checkpoint = decided.checkpoint.take().or(checkpoint);
        drop(review);
        self.tasks.update_after_review(conversation);
        decided.warnings.extend(notices(&mut events));
        outcome.and(hooks_ran)
    }

    /// The real path that the user means, at or under which something waits.
    fn find_waiting(
        &self,
        proposals: &[WaitingProposal],
        folder: &Path,
        written: &Path,
    ) -> Result<PathBuf> {
        let files = || proposals.iter().flat_map(|proposal| &proposal.files);
        for start in [folder, &self.workspace().roots.primary()] {
            let path = start.join(written);
            let resolved = self.workspace().roots.resolve_path(&path).map_err(Error::usage)?;
            for path in [resolved.named(), resolved.real()] {
                if files().any(|file| is_under(file, path)) {
                    return Ok(path.to_owned());
                }
            }
            let holds_it = |file: &&WaitingFile| {
                file.shown.summary.is_some() && resolved.real().starts_with(&file.path)
            };
            if let Some(unit) = files().find(holds_it) {
                return Err(Error::Usage(format!(
                    "{} is part of {}, which is decided whole. Name that instead.",
                    written.display(),
                    unit.shown.path
                )));
            }
            // Otherwise `.` in a folder with no changes would come to mean the whole workspace.
            if path.symlink_metadata().is_ok() {
                break;
            }
        }
        Err(Error::Usage(format!(
            "No change to {} waits for review, so nothing was decided. `pinion proposal` lists \
             them.",
            written.display()
        )))
    }
}

fn is_under(file: &WaitingFile, path: &Path) -> bool {
    file.paths().any(|own| own.starts_with(path))
}
