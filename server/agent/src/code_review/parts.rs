//! Changes as the model reads them: a diff with numbered lines, cut into parts that each fit a
//! request.

use std::collections::BTreeSet;
use std::path::Path;

use pinion_config::secrets::Secrets;
use pinion_workspace::entry::{Entry, FileChange};
use pinion_workspace::{diff, truncate};

use super::changes::Change;

/// Room in a piece for the number and sign of its longest line, and for what marks a cut.
const MARGIN_BYTES: usize = 32;

/// Some of one file's diff.
pub(super) struct Piece {
    /// Which of the changes it is from.
    pub change: usize,
    pub text: String,
    /// The lines of the new text that were added, or that border on a plain removal. They count
    /// from 1.
    pub changed: BTreeSet<usize>,
}

struct Row {
    text: String,
    changed: Vec<usize>,
}

impl Change {
    /// In git's format, under this change's heading.
    pub fn diff(&self) -> String {
        format!("File: {}\n{}", self.heading, self.hunks())
    }

    fn hunks(&self) -> String {
        let entry = |text: &str| Entry::Absent.with_bytes(text.as_bytes());
        let change = FileChange {
            path: self.path.clone(),
            before: entry(&self.old),
            after: entry(&self.new),
        };
        let patch = diff::patch(&[change], &|_: &Path| "file".into());
        let patch = String::from_utf8_lossy(&patch);
        patch.split_inclusive('\n').skip_while(|line| !line.starts_with("@@")).collect()
    }

    /// Models miscount lines, so each line of the new text gets its number.
    fn rows(&self) -> Vec<Row> {
        let (hunks, last) = (self.hunks(), self.new.lines().count().max(1));
        let (mut rows, mut number): (Vec<Row>, usize) = (Vec::new(), 1);
        let mut lines = hunks.lines().filter(|line| !line.starts_with('\\')).peekable();
        while let Some(line) = lines.next() {
            let (text, changed) = match line.chars().next() {
                Some('@') => {
                    let start = line
                        .split_once('+')
                        .and_then(|(_, new)| new.split(',').next()?.parse().ok());
                    number = start.unwrap_or(1);
                    (line.to_owned(), Vec::new())
                }
                Some('-') => {
                    let is_plain_removal =
                        lines.peek().is_none_or(|next| !next.starts_with(['+', '-']));
                    let borders =
                        [number.saturating_sub(1), number].map(|line| line.clamp(1, last));
                    (
                        format!("      {line}"),
                        if is_plain_removal { borders.into() } else { Vec::new() },
                    )
                }
                sign => {
                    number += 1;
                    (
                        format!("{:>5} {line}", number - 1),
                        Vec::from_iter((sign == Some('+')).then_some(number - 1)),
                    )
                }
            };
            rows.push(Row { text, changed });
        }
        rows
    }
}

/// One change's diff in pieces of `limit` bytes at most, and whether a line was too long to be
/// shown whole.
pub(super) fn pieces(
    index: usize,
    change: &Change,
    limit: usize,
    secrets: &Secrets,
) -> (Vec<Piece>, bool) {
    let heading = format!("File: {}\n", truncate::shorten(&change.heading, limit / 2));
    let empty = || Piece { change: index, text: heading.clone(), changed: BTreeSet::new() };
    let room = limit.saturating_sub(heading.len() + MARGIN_BYTES);
    let (mut pieces, mut piece, mut is_cut) = (Vec::new(), empty(), false);
    for Row { text, changed } in change.rows() {
        let text = secrets.mask(&text);
        is_cut |= text.len() > room;
        let text = truncate::shorten(&text, room);
        if piece.text.len() + text.len() >= limit {
            pieces.push(std::mem::replace(&mut piece, empty()));
        }
        piece.text.extend([&*text, "\n"]);
        piece.changed.extend(changed);
    }
    // A file that was only moved, or made executable, has nothing but its top to point at.
    piece.changed.extend((change.old == change.new).then_some(1));
    pieces.push(piece);
    (pieces, is_cut)
}

/// Groups pieces in their order, so that neighbouring files are read together.
pub(super) fn pack(pieces: Vec<Piece>, limit: usize) -> Vec<Vec<Piece>> {
    let (mut parts, mut size): (Vec<Vec<Piece>>, usize) = (Vec::new(), 0);
    for piece in pieces {
        size += piece.text.len();
        match parts.last_mut() {
            Some(part) if size <= limit => part.push(piece),
            _ => {
                size = piece.text.len();
                parts.push(vec![piece]);
            }
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(old: &str, new: &str) -> Change {
        Change { path: "/a".into(), heading: "a".into(), old: old.into(), new: new.into() }
    }

    #[test]
    fn changed_lines_are_those_added_or_beside_a_removal() {
        let cases: [(&str, &str, &[usize]); 7] = [
            ("a\nb\nc\n", "a\nB\nc\n", &[2]),
            ("a\nb\nc\n", "a\nc\n", &[1, 2]),
            ("a\nb\n", "a\n", &[1]),
            ("a\n", "", &[1]),
            ("", "@@ -9 +9 @@\n-b", &[1, 2]),
            ("a", "a\n", &[1]),
            ("1\n2\n3\n4\n5\n6\n", "1\n2\n3\n4\n5\n6\n7\n", &[7]),
        ];
        for (old, new, expected) in cases {
            let (pieces, _) = pieces(0, &change(old, new), 1000, &Secrets::default());
            assert_eq!(Vec::from_iter(pieces[0].changed.clone()), expected, "{old:?} to {new:?}");
        }
    }

    #[test]
    fn every_line_is_in_one_part_and_every_part_fits() {
        let new: String = (0..300).map(|line| format!("{}\n", "é".repeat(line))).collect();
        let (pieces, is_cut) = pieces(0, &change("", &new), 500, &Secrets::default());
        let parts = pack(pieces, 500);
        assert!(is_cut);
        assert!(
            parts
                .iter()
                .all(|part| part.iter().map(|piece| piece.text.len()).sum::<usize>() <= 500)
        );
        assert!(parts.iter().flatten().flat_map(|piece| piece.changed.clone()).eq(1..=300));
    }
}
