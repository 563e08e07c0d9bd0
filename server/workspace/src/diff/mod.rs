//! Line diffs of entries, made on the original bytes in any encoding.

pub(crate) mod lines;
#[cfg(test)]
mod tests;
mod unified;

use std::ops::Range;

use self::lines::{Edit, Text};
pub use self::unified::{patch, unified};
use crate::entry::Entry;
use crate::text::Charset;

/// A run of changed lines, without context.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// Unique in its file. A `Proposal` keeps it while the hunk's own
    /// text stays.
    pub id: String,
    /// Lines count from 0, and the end is excluded. An empty range is the place before that line.
    pub old_lines: Range<usize>,
    pub new_lines: Range<usize>,
    pub old_text: String,
    pub new_text: String,
    old_bytes: Range<usize>,
    new_bytes: Range<usize>,
}

/// The hunks between two entries. A missing file counts as empty; links and binary files have none.
pub fn hunks(before: &Entry, after: &Entry, configured: Option<Charset>) -> Vec<Hunk> {
    if matches!(before, Entry::Link(_)) || matches!(after, Entry::Link(_)) {
        return Vec::new();
    }
    let old_bytes = before.bytes().unwrap_or_default();
    let new_bytes = after.bytes().unwrap_or_default();
    if old_bytes == new_bytes {
        return Vec::new();
    }
    let (Some(old), Some(new)) =
        (Text::new(old_bytes, configured), Text::new(new_bytes, configured))
    else {
        return Vec::new();
    };
    // A mark that stays belongs to no line. One that comes or goes is part of the first.
    let start = if old.mark == new.mark { old.mark.len() } else { 0 };
    let old_lines = old.unit.split(&old_bytes[start..]);
    let new_lines = new.unit.split(&new_bytes[start..]);
    let edits = if old.unit == new.unit && old.mark == new.mark {
        lines::edits(&old_lines, &new_lines)
    } else if old.unit == new.unit && !old_lines.is_empty() && !new_lines.is_empty() {
        edits_from_first_line(&old_lines, &new_lines)
    } else {
        vec![Edit { old: 0..old_lines.len(), new: 0..new_lines.len() }]
    };
    let old_offsets = lines::offsets(&old_lines, start);
    let new_offsets = lines::offsets(&new_lines, start);
    let hunk = |edit: Edit| {
        let old_text = old.decoded_lines(&edit.old);
        let new_text = new.decoded_lines(&edit.new);
        Hunk {
            id: short_hash(&format!("{:?}\0{old_text}\0{new_text}", edit.old)),
            old_bytes: old_offsets[edit.old.start]..old_offsets[edit.old.end],
            new_bytes: new_offsets[edit.new.start]..new_offsets[edit.new.end],
            old_lines: edit.old,
            new_lines: edit.new,
            old_text,
            new_text,
        }
    };
    edits.into_iter().map(hunk).collect()
}

/// Pairs the first lines, so that no choice of hunks puts text before a mark.
fn edits_from_first_line(old: &[&[u8]], new: &[&[u8]]) -> Vec<Edit> {
    let mut edits = vec![Edit { old: 0..1, new: 0..1 }];
    for Edit { old, new } in lines::edits(&old[1..], &new[1..]) {
        if old.start == 0 {
            edits[0] = Edit { old: 0..old.end + 1, new: 0..new.end + 1 };
        } else {
            edits.push(Edit { old: old.start + 1..old.end + 1, new: new.start + 1..new.end + 1 });
        }
    }
    edits
}

pub(crate) fn short_hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex().chars().take(12).collect()
}

/// A diff cut in two at a middle text, which is the old text with some of the hunks applied.
pub(crate) struct Split {
    pub middle: Vec<u8>,
    /// From the old text to the middle.
    pub applied: Vec<Hunk>,
    /// From the middle to the new text.
    pub remaining: Vec<Hunk>,
}

/// `hunks` must be those from `old` to `new`.
pub(crate) fn split(
    old: &[u8],
    new: &[u8],
    hunks: &[Hunk],
    apply: impl Fn(&Hunk) -> bool,
) -> Split {
    let mut split =
        Split { middle: Vec::with_capacity(old.len()), applied: Vec::new(), remaining: Vec::new() };
    let mut old_byte = 0;
    let mut old_line = 0;
    let mut line = 0;
    for hunk in hunks {
        split.middle.extend_from_slice(&old[old_byte..hunk.old_bytes.start]);
        line += hunk.old_lines.start - old_line;
        let is_applied = apply(hunk);
        let (bytes, line_count) = if is_applied {
            (&new[hunk.new_bytes.clone()], hunk.new_lines.len())
        } else {
            (&old[hunk.old_bytes.clone()], hunk.old_lines.len())
        };
        let lines = line..line + line_count;
        let range = split.middle.len()..split.middle.len() + bytes.len();
        if is_applied {
            split.applied.push(Hunk { new_lines: lines, new_bytes: range, ..hunk.clone() });
        } else {
            split.remaining.push(Hunk { old_lines: lines, old_bytes: range, ..hunk.clone() });
        }
        split.middle.extend_from_slice(bytes);
        (old_byte, old_line, line) = (hunk.old_bytes.end, hunk.old_lines.end, line + line_count);
    }
    split.middle.extend_from_slice(&old[old_byte..]);
    split
}
