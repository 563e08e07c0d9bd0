//! A pending change that does not fit the user's text now.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::changes::Selection;
use super::file::ProposedFile;
use crate::diff::lines::Text;
use crate::diff::{self, Hunk};
use crate::merge::{Conflict, only_conflicts};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangeInConflict {
    /// Never that of a hunk. It comes from the change as it was made, so typing leaves it alone.
    pub id: String,
    /// The file's change that this is a part of, as it was made.
    pub made: Arc<ProposedFile>,
    /// Where it would go in the user's text.
    pub place: Conflict,
    pub old_text: String,
    pub new_text: String,
}

impl ChangeInConflict {
    /// `under` are the hunks that lie between the user's text and the one that `parts` count in.
    pub(super) fn all_of(
        made: &Arc<ProposedFile>,
        parts: Vec<Conflict>,
        under: &[Hunk],
    ) -> Vec<ChangeInConflict> {
        if parts.is_empty() {
            return Vec::new();
        }
        let base = made.before.bytes().and_then(|bytes| Text::new(bytes, made.configured));
        let describe = |mut place: Conflict| {
            let (old_text, new_text) = match (&place.edit, &base) {
                (Some(edit), Some(base)) => (base.decoded_lines(&edit.old), place.dropped.clone()),
                _ => made.hunks.iter().map(|hunk| (&*hunk.old_text, &*hunk.new_text)).unzip(),
            };
            place.lines = place.lines.map(|lines| before_hunks(lines, under));
            let lines = place.edit.as_ref().map(|edit| &edit.old);
            let identity = format!("{:?}\0{lines:?}\0{old_text}\0{new_text}", made.path);
            let id = format!("c{}", diff::short_hash(&identity));
            ChangeInConflict { id, made: made.clone(), place, old_text, new_text }
        };
        parts.into_iter().map(describe).collect()
    }

    pub fn is_in(&self, selection: &Selection) -> bool {
        let is_at = |path: &Path| self.made.paths().any(|own| own == path);
        match selection {
            Selection::All => true,
            Selection::File(path) => is_at(path),
            Selection::Files(paths) => paths.iter().any(|path| is_at(path)),
            Selection::Hunk { path, id } => is_at(path) && *id == self.id,
        }
    }
}

/// These conflicts as changes of their own, each on the text that it was made on.
pub(super) fn as_made<'a>(
    conflicts: impl Iterator<Item = &'a ChangeInConflict>,
) -> Vec<ProposedFile> {
    let conflicts: Vec<&ChangeInConflict> = conflicts.collect();
    let of_one_file = |group: &[&ChangeInConflict]| {
        let mut file = ProposedFile::clone(&group[0].made);
        let parts: Vec<&Conflict> = group.iter().map(|conflict| &conflict.place).collect();
        if parts.iter().all(|part| part.edit.is_some()) {
            let after = only_conflicts(&file.before, &file.after, &parts, file.configured);
            // The new name is with the part that fits.
            file.from = None;
            file.update(file.before.clone(), after);
        }
        file
    };
    conflicts.chunk_by(|a, b| Arc::ptr_eq(&a.made, &b.made)).map(of_one_file).collect()
}

/// Lines of the hunks' new text, as lines of their old one.
fn before_hunks(lines: Range<usize>, hunks: &[Hunk]) -> Range<usize> {
    let start = match hunks.iter().rfind(|hunk| hunk.new_lines.start <= lines.start) {
        Some(hunk) if lines.start < hunk.new_lines.end => hunk.old_lines.start,
        Some(hunk) => hunk.old_lines.end + lines.start - hunk.new_lines.end,
        None => lines.start,
    };
    let end = match hunks.iter().rfind(|hunk| hunk.new_lines.start < lines.end) {
        Some(hunk) => hunk.old_lines.end + lines.end.saturating_sub(hunk.new_lines.end),
        None => lines.end,
    };
    start..end.max(start)
}
