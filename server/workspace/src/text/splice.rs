//! Putting changed text back into a file's bytes, so that no byte outside the change is decoded and
//! encoded again.

use std::collections::BTreeSet;
use std::ops::Range;

use encoding_rs::{Encoding, ISO_2022_JP};

use super::ambiguity;
use super::charset::Charset;
use super::decoded::Decoded;
use super::error::EditError;
use super::lines::{self, Line};

const SHIFT_TO_ASCII: &[u8] = b"\x1b(B";

/// New text for a range of the decoded text. The range splits neither a character nor a CRLF.
#[derive(Clone, Debug)]
pub(super) struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

impl Decoded<'_> {
    /// The file's bytes after these replacements, which are in order and do not overlap.
    ///
    /// Lines that a replacement repeats keep their bytes, and new lines take the line end in use
    /// around them.
    pub(super) fn splice(&self, replacements: &[Splice]) -> Result<Vec<u8>, EditError> {
        let mut line_ends = LineEnds { text: self.text.as_bytes(), known: 0..0, end: None };
        let mut by_line: Vec<_> = replacements
            .iter()
            .flat_map(|it| changed_lines(&self.text, it, &mut line_ends))
            .collect();
        keep_line_ends_apart(&self.text, &mut by_line);
        let splices: Vec<_> =
            by_line.iter().flat_map(|line| changed_parts(&self.text, line)).collect();

        let ends: Vec<_> =
            splices.iter().flat_map(|splice| [splice.range.start, splice.range.end]).collect();
        let body = &self.bytes[self.mark..];
        let mut bytes = self.bytes[..self.mark].to_vec();
        let mut expected = String::with_capacity(self.text.len());
        let mut byte_at = 0;
        let mut text_at = 0;
        for (splice, ends) in splices.iter().zip(self.byte_offsets(&ends).chunks(2)) {
            self.append(&mut bytes, &body[..ends[0]], byte_at);
            self.append(&mut bytes, &self.encode_new(&splice.text)?, 0);
            expected.extend([&self.text[text_at..splice.range.start], &splice.text]);
            (byte_at, text_at) = (ends[1], splice.range.end);
        }
        self.append(&mut bytes, body, byte_at);
        expected.push_str(&self.text[text_at..]);

        if self.charset.decode(&bytes[self.mark..]) != expected {
            return Err(EditError::Undecodable(self.charset.name()));
        }
        self.check_guess(&splices, &bytes)?;
        Ok(bytes)
    }

    fn encode_new(&self, text: &str) -> Result<Vec<u8>, EditError> {
        let charset = self.charset.name();
        let is_lossy = || {
            self.charset.encode(&self.text).map_or(true, |bytes| bytes != self.bytes[self.mark..])
        };
        if text.contains(char::REPLACEMENT_CHARACTER) && is_lossy() {
            return Err(EditError::Undecodable(charset));
        }
        self.charset.encode(text).map_err(|character| EditError::Unencodable { character, charset })
    }

    /// Appends `source[from..]`. In ISO-2022-JP it first shifts to the state that those bytes were
    /// written in.
    fn append(&self, bytes: &mut Vec<u8>, source: &[u8], from: usize) {
        let piece = &source[from..];
        if self.charset == Charset::Legacy(ISO_2022_JP) && !piece.is_empty() {
            let own = piece.get(..3).filter(|shift| shift[0] == SHIFT_TO_ASCII[0]);
            let wanted = own.unwrap_or_else(|| last_shift(&source[..from]));
            let shifts = own.is_some() || last_shift(bytes) != wanted;
            // Two shifts in a row are an error.
            if shifts && bytes.ends_with(last_shift(bytes)) {
                bytes.truncate(bytes.len() - 3);
            }
            if own.is_none() && last_shift(bytes) != wanted {
                bytes.extend(wanted);
            }
        }
        bytes.extend(piece);
    }

    /// Refuses new characters outside ASCII that a wrong guess would write as the wrong bytes.
    fn check_guess(&self, splices: &[Splice], edited: &[u8]) -> Result<(), EditError> {
        let Charset::Legacy(guessed) = self.charset else { return Ok(()) };
        if !self.is_guessed {
            return Ok(());
        }
        let mut added: BTreeSet<char> =
            splices.iter().flat_map(|splice| splice.text.chars()).collect();
        added.retain(|character| !character.is_ascii());
        // A character that the file already has is written with the same bytes as there, which is
        // safe unless those are a stray byte in UTF-8.
        if !ambiguity::adds_stray_bytes_to_utf8(self.bytes, edited) {
            added.retain(|character| !self.text.contains(*character));
        }
        match ambiguity::first_ambiguous(self.bytes, guessed, &added) {
            Some(character) => {
                Err(EditError::UnsureEncoding { character, charset: guessed.name() })
            }
            None => Ok(()),
        }
    }

    /// For ascending offsets in the text, the offsets in the bytes after the mark.
    fn byte_offsets(&self, offsets: &[usize]) -> Vec<usize> {
        let body = &self.bytes[self.mark..];
        if self.text.as_bytes() == body {
            return offsets.to_vec();
        }
        let widths =
            |width: fn(char) -> usize| self.text.chars().map(move |it| (it.len_utf8(), width(it)));
        let steps: Box<dyn Iterator<Item = (usize, usize)>> = match self.charset {
            Charset::Utf16 { .. } => Box::new(widths(|character| character.len_utf16() * 2)),
            Charset::Utf32 { .. } => Box::new(widths(|_| 4)),
            Charset::Legacy(encoding) if encoding.is_single_byte() => Box::new(widths(|_| 1)),
            Charset::Legacy(encoding) => Box::new(multi_byte_steps(encoding, body)),
            Charset::Utf8 => Box::new(body.utf8_chunks().flat_map(|chunk| {
                let stray = Some((char::REPLACEMENT_CHARACTER.len_utf8(), chunk.invalid().len()));
                std::iter::repeat_n((1, 1), chunk.valid().len())
                    .chain(stray.filter(|(_, bytes)| *bytes > 0))
            })),
        };
        let mut steps = steps.fuse();
        let mut text_at = 0;
        let mut byte_at = 0;
        let seek = |offset: &usize| {
            while text_at < *offset {
                let Some((text, bytes)) = steps.next() else { return body.len() };
                (text_at, byte_at) = (text_at + text, byte_at + bytes);
            }
            if *offset == self.text.len() { body.len() } else { byte_at.min(body.len()) }
        };
        offsets.iter().map(seek).collect()
    }
}

/// The length of each character as text and as bytes, found by feeding a decoder one byte at a
/// time.
fn multi_byte_steps(
    encoding: &'static Encoding,
    bytes: &[u8],
) -> impl Iterator<Item = (usize, usize)> {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut pending = 0;
    bytes.iter().flat_map(move |byte| {
        let mut text = [0; 32];
        let written = decoder.decode_to_utf8(&[*byte], &mut text, false).2;
        pending += 1;
        let read = if written == 0 { 0 } else { std::mem::take(&mut pending) };
        // A broken sequence and the ASCII byte that revealed it come out together.
        let revealing = usize::from(written > 1 && text[written - 1].is_ascii());
        [(written - revealing, read - revealing), (revealing, revealing)]
    })
}

fn last_shift(bytes: &[u8]) -> &[u8] {
    memchr::memrchr(SHIFT_TO_ASCII[0], bytes)
        .and_then(|at| bytes.get(at..at + 3))
        .unwrap_or(SHIFT_TO_ASCII)
}

/// One splice for each line that a replacement really changes, with the file's line ends.
fn changed_lines(text: &str, replacement: &Splice, line_ends: &mut LineEnds) -> Vec<Splice> {
    fn keys<'a>(lines: &[Line<'a>]) -> Vec<(&'a str, bool)> {
        lines.iter().map(|line| (line.body, line.end.is_empty())).collect()
    }
    let Range { start, end } = replacement.range;
    let old: Vec<_> = lines::split(&text[start..end]).collect();
    let new: Vec<_> = lines::split(&replacement.text).collect();
    let start_of = |line: usize| old.get(line).map_or(end, |line| start + line.start);
    let mut splices = Vec::new();
    for (removed, added) in lines::changes(&keys(&old), &keys(&new)) {
        let line_at = |nth: usize| start_of((removed.start + nth).min(removed.end));
        for nth in 0..removed.len().max(added.len()) {
            let range = line_at(nth)..line_at(nth + 1);
            let text = match new[added.clone()].get(nth) {
                None => String::new(),
                Some(line) if line.end.is_empty() => line.body.into(),
                // An added line follows the example of the one before it.
                Some(line) => {
                    let example = if range.is_empty() && range.start > start {
                        range.start - 1
                    } else {
                        range.start
                    };
                    [line.body, line_ends.at(example).unwrap_or(line.end)].concat()
                }
            };
            splices.push(Splice { range, text });
        }
    }
    splices
}

/// Looks up line ends, and remembers the last one so that many edits of one enormous line scan it
/// once.
struct LineEnds<'a> {
    text: &'a [u8],
    known: Range<usize>,
    end: Option<&'static str>,
}

impl LineEnds<'_> {
    /// The end of the line that holds an offset, or else of the line before.
    fn at(&mut self, offset: usize) -> Option<&'static str> {
        if !self.known.contains(&offset) {
            let text = self.text;
            let after = memchr::memchr2(b'\n', b'\r', &text[offset..]).map(|at| offset + at);
            self.known = offset..after.unwrap_or(text.len()) + 1;
            self.end =
                after.or_else(|| memchr::memrchr2(b'\n', b'\r', text)).map(|at| match text[at] {
                    b'\r' if text.get(at + 1) != Some(&b'\n') => "\r",
                    b'\n' if !text[..at].ends_with(b"\r") => "\n",
                    _ => "\r\n",
                });
        }
        self.end
    }
}

/// Where a bare CR would come to stand before an LF, two line ends would read as one. A second CR
/// keeps them two.
fn keep_line_ends_apart(text: &str, splices: &mut [Splice]) {
    let mut after_cr = false;
    let mut done = 0;
    for index in 0..splices.len() {
        let next = splices.get(index + 1).map_or(text.len(), |next| next.range.start);
        let splice = &mut splices[index];
        if splice.range.start > done {
            after_cr = text[..splice.range.start].ends_with('\r');
        }
        if after_cr && splice.text.starts_with('\n') {
            splice.text.insert(0, '\r');
        }
        after_cr = splice.text.chars().next_back().map_or(after_cr, |last| last == '\r');
        done = splice.range.end;
        if after_cr && text[done..next].starts_with('\n') {
            splice.text.push('\r');
        }
    }
}

/// The parts of a line's splice that differ. Each U+FFFD that the new text repeats is left out, to
/// keep its bytes.
fn changed_parts(text: &str, splice: &Splice) -> Vec<Splice> {
    const UNKNOWN: char = char::REPLACEMENT_CHARACTER;
    let old = &text[splice.range.clone()];
    let new = &*splice.text;
    let pairs: Vec<_> = if old.matches(UNKNOWN).count() == new.matches(UNKNOWN).count() {
        old.split(UNKNOWN).zip(new.split(UNKNOWN)).collect()
    } else {
        vec![(old, new)]
    };
    let mut start = splice.range.start;
    let mut parts = Vec::new();
    for (old, new) in pairs {
        if old != new {
            let (prefix, suffix) = lines::shared_ends(old, new);
            let text = new[prefix..new.len() - suffix].into();
            parts.push(Splice { range: start + prefix..start + old.len() - suffix, text });
        }
        start += old.len() + UNKNOWN.len_utf8();
    }
    parts
}
