//! Editor positions (line and column) to and from byte offsets, and the small edits between two
//! texts.

use crate::text::lines;

/// The unit in which an editor counts columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

/// A place in a text, counted from zero. LF, CRLF and a bare CR each end a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub character: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextEdit {
    pub range: Range,
    pub text: String,
}

impl Encoding {
    fn width(self, character: char) -> u32 {
        match self {
            Encoding::Utf8 => character.len_utf8() as u32,
            Encoding::Utf16 => character.len_utf16() as u32,
            Encoding::Utf32 => 1,
        }
    }
}

/// The byte offset of a position. One past a line's or the text's end is that end; one inside a
/// character, its start.
pub fn offset(text: &str, position: Position, encoding: Encoding) -> usize {
    let Some(line) = lines::split(text).nth(position.line as usize) else { return text.len() };
    let mut left = position.character;
    for (at, character) in line.body.char_indices() {
        match left.checked_sub(encoding.width(character)) {
            Some(rest) => left = rest,
            None => return line.start + at,
        }
    }
    line.body_end()
}

/// The bytes that a range covers, even if its ends are swapped.
pub fn offsets(text: &str, range: Range, encoding: Encoding) -> std::ops::Range<usize> {
    offset(text, range.start.min(range.end), encoding)
        ..offset(text, range.start.max(range.end), encoding)
}

/// The position of a byte offset, which is first moved back into the text and to a character's
/// start.
pub fn position(text: &str, offset: usize, encoding: Encoding) -> Position {
    advance(Position::default(), &text[..text.floor_char_boundary(offset)], encoding)
}

/// Edits that turn `old` into `new`: in order, apart from each other, and all in the positions of
/// `old`.
pub fn edits(old: &str, new: &str, encoding: Encoding) -> Vec<TextEdit> {
    let old_lines = lines::whole(old);
    let new_lines = lines::whole(new);
    let mut edits = Vec::new();
    for (removed, added) in lines::changes(&old_lines, &new_lines) {
        let line = Position { line: removed.start as u32, character: 0 };
        let removed = old_lines[removed].concat();
        let added = new_lines[added].concat();
        let (prefix, suffix) = lines::shared_ends(&removed, &added);
        let start = advance(line, &removed[..prefix], encoding);
        let end = advance(start, &removed[prefix..removed.len() - suffix], encoding);
        edits.push(TextEdit {
            range: Range { start, end },
            text: added[prefix..added.len() - suffix].into(),
        });
    }
    edits
}

fn advance(mut position: Position, text: &str, encoding: Encoding) -> Position {
    for line in lines::split(text) {
        if line.end.is_empty() {
            position.character +=
                line.body.chars().map(|character| encoding.width(character)).sum::<u32>();
        } else {
            position = Position { line: position.line + 1, character: 0 };
        }
    }
    position
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_out_of_range_are_clamped() {
        let text = "a😀b\r\nc\rd";
        for (line, character, expected) in
            [(0, 3, 5), (0, 2, 1), (0, 99, 6), (1, 0, 8), (2, 1, 11), (9, 9, 11)]
        {
            assert_eq!(offset(text, Position { line, character }, Encoding::Utf16), expected);
        }
    }

    #[test]
    fn edits_are_small() {
        let at = |character| Position { line: 1, character };
        let edit = TextEdit { range: Range { start: at(5), end: at(6) }, text: "2".into() };
        assert_eq!(edits("a\n😀 = 1;\nb\n", "a\n😀 = 2;\nb\n", Encoding::Utf16), [edit]);
    }

    #[test]
    fn random_edits_give_the_new_text() {
        let pieces = ["a", "b", "é", "è", "😀", "\n", "\r\n", "\r"];
        for seed in 0..2000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut text = || {
                (0..random.usize(..12)).map(|_| random.choice(pieces).unwrap()).collect::<String>()
            };
            let old = text();
            let new = text();
            for encoding in [Encoding::Utf8, Encoding::Utf16, Encoding::Utf32] {
                let mut edited = old.clone();
                for edit in edits(&old, &new, encoding).iter().rev() {
                    edited.replace_range(offsets(&old, edit.range, encoding), &edit.text);
                }
                assert_eq!(edited, new, "seed {seed}");
            }
        }
    }
}
