//! A file's bytes together with their text.

use std::borrow::Cow;
use std::path::Path;

use super::charset::Charset;
use super::detect;

/// A file's bytes, with what is needed to decode and edit them.
#[derive(Clone, Copy, Debug)]
pub struct RawFile<'a> {
    /// It only tells the file's language.
    pub path: &'a Path,
    pub bytes: &'a [u8],
    /// The charset that the user has named for it. A byte-order mark overrides this.
    pub configured: Option<Charset>,
}

impl<'a> RawFile<'a> {
    /// `None` means binary data.
    pub fn decode(self) -> Option<Decoded<'a>> {
        decode_as(self.bytes, self.configured)
    }
}

/// A file's bytes together with their text.
#[derive(Clone, Debug)]
pub struct Decoded<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) mark: usize,
    pub(super) charset: Charset,
    pub(super) is_guessed: bool,
    pub(super) text: Cow<'a, str>,
}

/// Reads bytes that are no file of the workspace, by their mark or else by a guess. `None` means
/// binary data.
pub fn decode(bytes: &[u8]) -> Option<Decoded<'_>> {
    decode_as(bytes, None)
}

/// Like [`decode`], with the `configured` charset in place of the guess.
pub fn decode_as(bytes: &[u8], configured: Option<Charset>) -> Option<Decoded<'_>> {
    let (known, mark) = detect::known(bytes, configured);
    if detect::is_binary(bytes, known) {
        return None;
    }
    let charset = known.unwrap_or_else(|| detect::guess(bytes));
    let text = charset.decode(&bytes[mark..]);
    Some(Decoded { bytes, mark, charset, is_guessed: known.is_none(), text })
}

/// Whether saving a buffer with this text, in the file's encoding, would give exactly the file's
/// bytes.
///
/// It would not where the editor has evened out line ends or misread the encoding.
pub fn encodes_back(buffer: &str, file: RawFile) -> bool {
    let Some(decoded) = file.decode() else { return false };
    decoded.encode(without_mark(buffer)).is_some_and(|saved| saved == file.bytes)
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
