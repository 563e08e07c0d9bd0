//! Text files in any encoding. Edits are found in decoded text and spliced into the original bytes.

mod charset;
mod detect;
mod edit;
mod elision;
mod indent;
mod ladder;
pub mod lines;
mod neighbours;
pub mod patch;
mod splice;
pub(crate) mod stream;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

pub use charset::Charset;
pub use edit::{EditError, Edited, overwrite, replace, replace_lines, rewrite};

/// A file's bytes together with their text.
#[derive(Clone, Debug)]
pub struct Decoded<'a> {
    bytes: &'a [u8],
    mark: usize,
    charset: Charset,
    text: Cow<'a, str>,
}

/// Reads bytes in the encoding that they seem to have. `None` means binary data.
pub fn decode(bytes: &[u8]) -> Option<Decoded<'_>> {
    let (charset, mark) = detect::detect(bytes)?;
    Some(Decoded { bytes, mark, charset, text: charset.decode(&bytes[mark..]) })
}

/// Whether saving a buffer with this text, in the file's encoding, would give exactly the file's
/// bytes.
///
/// It would not where the editor has evened out line ends or misread the encoding.
pub fn encodes_back(buffer: &str, bytes: &[u8]) -> bool {
    decode(bytes)
        .is_some_and(|file| file.encode(without_mark(buffer)).is_some_and(|saved| saved == bytes))
}

/// Some editors leave the byte-order mark in a buffer's text.
pub fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

impl Decoded<'_> {
    /// The text with its line ends as they are, and no byte-order mark. Bytes that mean nothing
    /// show as U+FFFD.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn into_text(self) -> String {
        self.text.into_owned()
    }

    pub fn charset(&self) -> Charset {
        self.charset
    }

    /// Exactly `text`, with this file's mark and in its encoding, if that can hold it.
    pub fn encode(&self, text: &str) -> Option<Vec<u8>> {
        Some([&self.bytes[..self.mark], &self.charset.encode(text).ok()?].concat())
    }
}
