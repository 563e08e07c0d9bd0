//! A file's text in pieces of whole lines, in bounded memory. UTF-8 is never copied.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::{ControlFlow, DerefMut};

use encoding_rs::UTF_8;
use memmap2::MmapMut;

use super::charset::Charset;
use super::{detect, lines};
use crate::disk::FileError;

/// A longer line comes in several pieces.
const MAX_LINE_BYTES: usize = 4 << 20;

/// A buffer that serves for one file after another.
pub(crate) struct Pieces {
    buffer: Box<dyn DerefMut<Target = [u8]> + Send>,
    piece_bytes: usize,
}

pub(crate) struct Piece<'a> {
    pub text: &'a str,
    pub charset: Charset,
    pub is_last: bool,
}

impl Pieces {
    /// A file shorter than `piece_bytes` is one piece, decoded exactly as for an edit.
    pub fn new(piece_bytes: usize) -> Pieces {
        Pieces { buffer: Box::new(vec![0; piece_bytes]), piece_bytes }
    }

    pub fn each(
        &mut self,
        mut source: impl Read,
        configured: Option<Charset>,
        mut visit: impl FnMut(Piece) -> ControlFlow<()>,
    ) -> Result<(), FileError> {
        let (mut filled, mut is_last) = self.fill(&mut source, 0)?;
        let (known, mut start) = detect::known(&self.buffer[..filled], configured);
        if detect::is_binary(&self.buffer[..filled], known) {
            return Err(FileError::Binary);
        }
        loop {
            let bytes = &self.buffer[start..filled];
            let length = if is_last { Some(bytes.len()) } else { piece_length(bytes, known) };
            if let Some(length) = length {
                let (text, charset) = decode(&bytes[..length], known);
                if visit(Piece { text: &text, charset, is_last }).is_break() || is_last {
                    return Ok(());
                }
                self.buffer.copy_within(start + length..filled, 0);
                (filled, start) = (filled - start - length, 0);
            }
            (filled, is_last) = self.fill(&mut source, filled)?;
        }
    }

    /// Reads on until a piece is full, or a long line has grown. Says how much is held, and whether
    /// that is all.
    fn fill(&mut self, source: &mut impl Read, mut filled: usize) -> io::Result<(usize, bool)> {
        let wanted = self.piece_bytes.max(filled + filled / 2);
        if wanted > self.buffer.len() {
            // A mapping costs only the pages that get filled, and unlike the heap it gives them
            // back when dropped.
            let mut larger = MmapMut::map_anon(wanted.max(2 * MAX_LINE_BYTES))?;
            larger[..filled].copy_from_slice(&self.buffer[..filled]);
            self.buffer = Box::new(larger);
        }
        while filled < wanted {
            match source.read(&mut self.buffer[filled..wanted]) {
                Ok(0) => return Ok((filled, true)),
                Ok(read) => filled += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok((filled, false))
    }
}

/// Visits a text's lines, without their ends. An enormous one comes in several parts.
pub fn each_line(
    source: impl Read,
    mut visit: impl FnMut(&str) -> ControlFlow<()>,
) -> Result<(), FileError> {
    Pieces::new(256 << 10)
        .each(source, None, |piece| lines::split(piece.text).try_for_each(|line| visit(line.body)))
}

fn decode(bytes: &[u8], known: Option<Charset>) -> (Cow<'_, str>, Charset) {
    // Most files are UTF-8, and this way they are validated once.
    if known.is_none()
        && memchr::memchr(detect::ESCAPE, bytes).is_none()
        && let Some(text) = UTF_8.decode_without_bom_handling_and_without_replacement(bytes)
    {
        return (text, Charset::Utf8);
    }
    let charset = known.unwrap_or_else(|| detect::guess(bytes));
    (charset.decode(bytes), charset)
}

/// Where to cut: after the last line end, or else, in an enormous line, between characters. `None`
/// asks for more.
fn piece_length(bytes: &[u8], known: Option<Charset>) -> Option<usize> {
    let (width, low_byte) = match known {
        Some(Charset::Utf16 { big_endian }) => (2, usize::from(big_endian)),
        Some(Charset::Utf32 { big_endian }) => (4, 3 * usize::from(big_endian)),
        _ => (1, 0),
    };
    // The last unit stays behind, since a CR there may be half of a CRLF.
    let usable = (bytes.len() / width).checked_sub(1)? * width;
    let unit_is = |start: usize, byte: u8| {
        (0..width).all(|at| bytes[start + at] == if at == low_byte { byte } else { 0 })
    };
    let ends_line = |start: &usize| {
        unit_is(*start, b'\n') || (unit_is(*start, b'\r') && !unit_is(start + width, b'\n'))
    };
    let last_end = memchr::memchr2_iter(b'\n', b'\r', &bytes[..usable])
        .rev()
        .map(|at| at - at % width)
        .find(ends_line);
    let continues = |at: usize| {
        if width == 1 {
            bytes[at] & 0xc0 == 0x80
        } else {
            bytes[at + 1 - low_byte.min(1)] & 0xfc == 0xdc
        }
    };
    let is_cut = |at: &usize| !continues(*at) && !unit_is(*at, b'\n');
    let forced = || (0..4).map(|back| usable - back * width).find(is_cut).unwrap_or(usable);
    match last_end {
        Some(start) => Some(start + width),
        None if bytes.len() > MAX_LINE_BYTES => Some(forced()),
        None => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_are_whole_lines_that_add_up_to_the_text() {
        let charsets = [
            Charset::Utf8,
            Charset::Utf16 { big_endian: true },
            Charset::Utf32 { big_endian: false },
        ];
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let text: String = (0..200)
                .map(|_| random.choice(["a", "\u{10a}", "😀", "\n", "\r\n", "\r"]).unwrap())
                .collect();
            let bytes = charsets[seed as usize % 3].encode(&format!("\u{feff}{text}")).unwrap();
            let mut lines = Vec::new();
            let visit = |piece: Piece| {
                lines.extend(crate::text::lines::whole(piece.text).into_iter().map(String::from));
                ControlFlow::Continue(())
            };
            Pieces::new(random.usize(16..64)).each(&bytes[..], None, visit).unwrap();
            assert_eq!(lines, crate::text::lines::whole(&text), "seed {seed}");
        }
    }
}
