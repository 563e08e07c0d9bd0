//! Cuts a text file into lines without decoding it, so that every byte survives a diff or a merge.

use std::ops::Range;

use crate::text::{self, Charset, Decoded};

/// How a line break is written. No multi-byte legacy encoding has CR or LF inside a character.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Unit {
    cr: &'static [u8],
    pub lf: &'static [u8],
}

impl Unit {
    pub const BYTE: Unit = Unit { cr: b"\r", lf: b"\n" };

    fn of(charset: Charset) -> Unit {
        match charset {
            Charset::Utf8 | Charset::Legacy(_) => Unit::BYTE,
            Charset::Utf16 { big_endian: false } => Unit { cr: b"\r\0", lf: b"\n\0" },
            Charset::Utf16 { big_endian: true } => Unit { cr: b"\0\r", lf: b"\0\n" },
            Charset::Utf32 { big_endian: false } => Unit { cr: b"\r\0\0\0", lf: b"\n\0\0\0" },
            Charset::Utf32 { big_endian: true } => Unit { cr: b"\0\0\0\r", lf: b"\0\0\0\n" },
        }
    }

    /// Lines with their ends. LF, CRLF and a lone CR each end one, as in editors.
    pub fn split(self, bytes: &[u8]) -> Vec<&[u8]> {
        let Unit { cr, lf } = self;
        let mut lines = Vec::new();
        let mut start = 0;
        for hit in memchr::memchr2_iter(b'\r', b'\n', bytes) {
            let unit = hit - hit % lf.len();
            let rest = &bytes[unit..];
            let end = unit + lf.len();
            if rest.starts_with(lf)
                || rest.strip_prefix(cr).is_some_and(|next| !next.starts_with(lf))
            {
                lines.push(&bytes[start..end]);
                start = end;
            }
        }
        lines.extend(bytes.get(start..).filter(|last| !last.is_empty()));
        lines
    }

    /// The break at the end of a line; empty for a last line that has none.
    pub fn ending(self, line: &[u8]) -> &[u8] {
        let Unit { cr, lf } = self;
        let rest = line.strip_suffix(lf).unwrap_or(line);
        &line[rest.strip_suffix(cr).unwrap_or(rest).len()..]
    }
}

/// A text file's bytes, and the same lines decoded.
pub(crate) struct Text<'a> {
    pub unit: Unit,
    /// The byte-order mark, if any.
    pub mark: &'a [u8],
    pub body: &'a [u8],
    decoded: Decoded<'a>,
    line_starts: Vec<usize>,
}

impl<'a> Text<'a> {
    /// `None` for a binary file.
    pub fn new(bytes: &'a [u8], configured: Option<Charset>) -> Option<Text<'a>> {
        let decoded = text::decode_as(bytes, configured)?;
        let unit = Unit::of(decoded.charset());
        let (mark, body) = bytes.split_at(decoded.encode("")?.len());
        let line_starts = offsets(&Unit::BYTE.split(decoded.text().as_bytes()), 0);
        Some(Text { unit, mark, body, decoded, line_starts })
    }

    pub fn decoded_lines(&self, lines: &Range<usize>) -> String {
        let offset =
            |line: usize| self.line_starts.get(line).copied().unwrap_or(self.decoded.text().len());
        self.decoded
            .text()
            .get(offset(lines.start)..offset(lines.end))
            .unwrap_or_default()
            .to_owned()
    }
}

/// Where each line starts, and then where the last one ends.
pub(crate) fn offsets(lines: &[&[u8]], start: usize) -> Vec<usize> {
    let ends = lines.iter().scan(start, |offset, line| {
        *offset += line.len();
        Some(*offset)
    });
    std::iter::once(start).chain(ends).collect()
}

/// Old lines, and the new ones that take their place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The edits from `old` to `new`, in order, with an unchanged line between any two.
pub(crate) fn edits(old: &[&[u8]], new: &[&[u8]]) -> Vec<Edit> {
    text::lines::changes(old, new).into_iter().map(|(old, new)| Edit { old, new }).collect()
}
