//! Keeps a mask from being written where the secret that it stands for was.
//!
//! The model sees `[masked]` in place of a value, and may copy that into a file: over the old one,
//! or into a new one before or after it deletes the old.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

use pinion_config::secrets::{HIDDEN_KEY, MASK, Secrets};
use pinion_workspace::entry::{Entry, FileChange};

use super::ToolEnv;
use crate::conversation::Conversation;
use crate::session::Workspace;

pub(crate) struct MaskGuard<'a> {
    pub env: &'a ToolEnv,
    pub workspace: &'a Workspace,
    pub conversation: &'a Conversation,
}

/// Why edits must not be made.
pub(crate) struct Refusal {
    pub message: String,
    /// They bring back the deleted files that the edits were to replace.
    pub repairs: Vec<FileChange>,
}

impl MaskGuard<'_> {
    /// Refuses edits that would put a mask in place of a secret.
    pub fn check_edits(&self, changes: &[FileChange]) -> Result<(), Refusal> {
        let secrets = &self.env.masker.secrets();
        for change in changes {
            // An earlier process may have proposed the deletion, which leaves the file on disk.
            if change.before == Entry::Absent
                && let Ok(before) = self.workspace.view().entry(&change.path)
            {
                let deletion =
                    FileChange { path: change.path.clone(), before, after: Entry::Absent };
                self.remember_loss(secrets, &deletion);
            }
            self.remember_loss(secrets, change);
        }
        for change in changes {
            let name = self.env.display(&change.path);
            let lines = self.new_masked_lines(change);
            if !lines.is_empty() && self.replaces_secret(secrets, change, &lines) {
                let mask =
                    if lines.iter().any(|line| line.contains(MASK)) { MASK } else { HIDDEN_KEY };
                let repairs = self.deleted_originals(secrets, &change.path, &lines);
                let state = match self.env.name_paths(repairs.iter().map(|repair| &repair.path)) {
                    Some(names) => format!("The edit was not made, and {names} was put back"),
                    None => "Nothing was changed".into(),
                };
                let message = format!(
                    "{state}: {mask} stands for a value that you can't see, and writing it into \
                     {name} would destroy that value. Use edit_file on the text around it, or \
                     move_file to rename a file."
                );
                return Err(Refusal { message, repairs });
            }
            if let Some(copy) = self.masked_copy(secrets, change) {
                let message = format!(
                    "Nothing was changed: {copy} has a mask where {name} has a value that you can't \
                     see, so this would destroy that value. Use move_file to rename a file."
                );
                return Err(Refusal { message, repairs: Vec::new() });
            }
        }
        Ok(())
    }

    /// Whether the model has read the file, or a secret has been removed from it.
    pub fn knows(&self, path: &Path) -> bool {
        self.conversation.read(|transcript| transcript.seen.contains_key(path))
            || self.workspace.lost_secrets.lock().contains_key(path)
    }

    pub fn adds_mask(&self, change: &FileChange) -> bool {
        !self.new_masked_lines(change).is_empty()
    }

    /// The changes that bring back the deleted or emptied files which these masked lines, meant for
    /// `target`, stand in for.
    fn deleted_originals(
        &self,
        secrets: &Secrets,
        target: &Path,
        lines: &[String],
    ) -> Vec<FileChange> {
        let lost = self.workspace.lost_secrets.lock().clone();
        let mut repairs = Vec::new();
        for (path, former) in lost {
            let Ok(now) = self.env.view.entry(&path) else { continue };
            let is_gone = now == Entry::Absent || now.bytes().is_some_and(<[u8]>::is_empty);
            if is_gone && (path == target || self.shows_any(secrets, &path, &former, lines)) {
                repairs.push(FileChange { path, before: now, after: former });
            }
        }
        repairs
    }

    /// Whether one of `lines` is how the model sees a line of the file that holds a secret.
    fn shows_any(&self, secrets: &Secrets, path: &Path, entry: &Entry, lines: &[String]) -> bool {
        let shown = secret_lines(secrets, &self.text(path, entry));
        let shown: HashSet<String> = shown.into_iter().map(|(_, masked)| masked).collect();
        lines.iter().any(|line| shown.contains(&squeezed(line)))
    }

    /// The changes that bring back the secrets which a program replaced with masks. `replaced` are
    /// its changes to files that were there, and `paths` are all that it changed.
    pub fn repairs<'p>(
        &self,
        replaced: impl Iterator<Item = FileChange>,
        paths: impl Iterator<Item = &'p Path>,
    ) -> Vec<FileChange> {
        let secrets = self.env.masker.secrets();
        let mut repairs = Vec::new();
        let mut losses = Vec::new();
        let mut lost = self.workspace.lost_secrets.lock().clone();
        for change in replaced {
            // An older version is put back only where the program found nothing.
            if change.before.bytes().is_some_and(|bytes| !bytes.is_empty()) {
                lost.remove(&change.path);
            }
            let has_new_mask = !self.new_masked_lines(&change).is_empty();
            if has_new_mask && self.overwrites_secret(&secrets, &change) {
                repairs.push(reversed(change));
            } else if self.remember_loss(&secrets, &change) {
                losses.push(change);
            }
        }
        for path in paths {
            let is_repaired = repairs.iter().any(|repair| repair.path == path);
            if is_repaired || (losses.is_empty() && !lost.contains_key(path)) {
                continue;
            }
            let Ok(now) = self.env.view.entry(path) else { continue };
            let text = self.text(path, &now);
            if !has_mask(&text) {
                continue;
            }
            if let Some(former) = lost.get(path)
                && count_masks(&text) > count_masks(&self.text(path, former))
            {
                repairs.push(FileChange { path: path.into(), before: now, after: former.clone() });
                losses.retain(|loss| loss.path != path);
                continue;
            }
            // It wrote a masked copy under another name, and removed the original.
            let is_original = |loss: &mut FileChange| {
                let lost_lines = self.lost_lines(&secrets, loss);
                text.lines().any(|line| lost_lines.contains(&squeezed(line)))
            };
            repairs.extend(losses.extract_if(.., is_original).map(reversed));
        }
        repairs
    }

    fn text(&self, path: &Path, entry: &Entry) -> String {
        self.env.roots().decode(path, entry).map(|text| text.into_text()).unwrap_or_default()
    }

    /// The lines with a mask that the change adds.
    fn new_masked_lines(&self, change: &FileChange) -> Vec<String> {
        let after = self.text(&change.path, &change.after);
        if !has_mask(&after) {
            return Vec::new();
        }
        let before = self.text(&change.path, &change.before);
        let old: HashSet<&str> = before.lines().filter(|line| has_mask(line)).collect();
        let has_more = count_masks(&after) > count_masks(&before);
        let masked = after.lines().filter(|line| has_mask(line));
        let (known, new): (Vec<&str>, Vec<&str>) = masked.partition(|line| old.contains(line));
        let lines = if new.is_empty() && has_more { known } else { new };
        lines.into_iter().map(str::to_owned).collect()
    }

    /// Whether a change that writes a mask does so in a file that has a secret.
    fn overwrites_secret(&self, secrets: &Secrets, change: &FileChange) -> bool {
        let before = self.text(&change.path, &change.before);
        if count_masks(&self.text(&change.path, &change.after)) <= count_masks(&before) {
            return !self.lost_lines(secrets, change).is_empty();
        }
        let path = self.env.roots().resolve_path(&change.path);
        let is_denied = path.is_ok_and(|path| self.env.policy.is_denied(&path));
        (is_denied && !before.is_empty()) || secrets.mask(&before) != before
    }

    fn replaces_secret(&self, secrets: &Secrets, change: &FileChange, lines: &[String]) -> bool {
        let lost = self.workspace.lost_secrets.lock().clone();
        if self.overwrites_secret(secrets, change) || lost.contains_key(&change.path) {
            return true;
        }
        let seen: Vec<_> = self.conversation.read(|it| it.seen.keys().cloned().collect());
        let present =
            seen.iter().filter_map(|path| Some((path.clone(), self.env.view.entry(path).ok()?)));
        for (path, entry) in present.chain(lost) {
            if self.shows_any(secrets, &path, &entry, lines) {
                return true;
            }
        }
        // An earlier process may have deleted the file, and only the conversation still knows it.
        change.before == Entry::Absent
            && seen.contains(&change.path)
            && self.conversation.read(|transcript| {
                let mut texts = transcript.messages.iter().map(|message| message.text());
                texts.any(|text| lines.iter().any(|line| text.contains(line.trim())))
            })
    }

    /// The name of a file that has, with a mask, a line whose secret the change removes.
    fn masked_copy(&self, secrets: &Secrets, change: &FileChange) -> Option<String> {
        if change.after != Entry::Absent {
            return None;
        }
        let lost_lines = self.lost_lines(secrets, change);
        if lost_lines.is_empty() {
            return None;
        }
        let seen: Vec<_> = self.conversation.read(|it| it.seen.keys().cloned().collect());
        for path in seen.iter().filter(|path| **path != change.path) {
            let Ok(text) = self.env.view.text(path) else { continue };
            if text.lines().any(|line| has_mask(line) && lost_lines.contains(&squeezed(line))) {
                return Some(self.env.display(path));
            }
        }
        None
    }

    /// The lines whose secrets the change removes, as the model sees them and without spaces.
    fn lost_lines(&self, secrets: &Secrets, change: &FileChange) -> HashSet<String> {
        let before = secret_lines(secrets, &self.text(&change.path, &change.before));
        if before.is_empty() {
            return HashSet::new();
        }
        let after = secret_lines(secrets, &self.text(&change.path, &change.after));
        if after.len() >= before.len() {
            return HashSet::new();
        }
        let kept: HashSet<String> = after.into_iter().map(|(line, _)| line).collect();
        before.into_iter().filter(|(line, _)| !kept.contains(line)).map(|(_, it)| it).collect()
    }

    /// Keeps the file as it was, if the change removes a secret from it. Says whether it does.
    fn remember_loss(&self, secrets: &Secrets, change: &FileChange) -> bool {
        if self.lost_lines(secrets, change).is_empty() {
            return false;
        }
        self.workspace.lost_secrets.lock().insert(change.path.clone(), change.before.clone());
        true
    }
}

/// Each line that holds a secret, and that line masked and without spaces.
fn secret_lines(secrets: &Secrets, text: &str) -> Vec<(String, String)> {
    let Cow::Owned(masked) = secrets.mask(text) else { return Vec::new() };
    let changed = text.lines().zip(masked.lines()).filter(|(line, masked)| line != masked);
    changed.map(|(line, masked)| (line.to_owned(), squeezed(masked))).collect()
}

fn squeezed(line: &str) -> String {
    line.split_whitespace().collect()
}

fn has_mask(text: &str) -> bool {
    text.contains(MASK) || text.contains(HIDDEN_KEY)
}

fn count_masks(text: &str) -> usize {
    text.matches(MASK).count() + text.matches(HIDDEN_KEY).count()
}

fn reversed(change: FileChange) -> FileChange {
    FileChange { path: change.path, before: change.after, after: change.before }
}
