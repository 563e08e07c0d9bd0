//! Decides whether a character may be written to a file whose legacy encoding is only a guess.
//!
//! It may if it has the same bytes in every encoding that the file could be in. This only ever
//! refuses an edit, and plays no part in how a file is read.

use std::collections::BTreeSet;

use encoding_rs::{
    BIG5, EUC_JP, EUC_KR, Encoding, GBK, IBM866, ISO_2022_JP, ISO_8859_2, ISO_8859_4, ISO_8859_5,
    ISO_8859_6, ISO_8859_7, ISO_8859_8, ISO_8859_13, KOI8_U, SHIFT_JIS, WINDOWS_874, WINDOWS_1250,
    WINDOWS_1251, WINDOWS_1252, WINDOWS_1253, WINDOWS_1254, WINDOWS_1255, WINDOWS_1256,
    WINDOWS_1257, WINDOWS_1258,
};

use super::charset::Charset;

/// With this many bytes outside ASCII, the guess is trusted to give the file's true text.
const ENOUGH_BYTES: usize = 64;

/// The encodings that chardetng chooses between.
#[rustfmt::skip]
static CANDIDATES: [&Encoding; 24] = [
    BIG5, EUC_JP, EUC_KR, GBK, SHIFT_JIS, IBM866, KOI8_U, ISO_8859_2, ISO_8859_4, ISO_8859_5,
    ISO_8859_6, ISO_8859_7, ISO_8859_8, ISO_8859_13, WINDOWS_874, WINDOWS_1250, WINDOWS_1251,
    WINDOWS_1252, WINDOWS_1253, WINDOWS_1254, WINDOWS_1255, WINDOWS_1256, WINDOWS_1257,
    WINDOWS_1258,
];

/// The first of the `added` characters whose bytes depend on the guess being right.
pub(super) fn first_ambiguous(
    file: &[u8],
    guessed: &'static Encoding,
    added: &BTreeSet<char>,
) -> Option<char> {
    let first = *added.first()?;
    // Its escape sequences leave no doubt.
    if guessed == ISO_2022_JP {
        return None;
    }
    if may_be_damaged_utf8(file) {
        return Some(first);
    }
    let text = Charset::Legacy(guessed).decode(file);
    let is_trusted = file.iter().filter(|byte| !byte.is_ascii()).count() >= ENOUGH_BYTES;
    let could_be_in = |rival: &'static Encoding| {
        let reading = rival.decode_without_bom_handling_and_without_replacement(file);
        reading.is_some_and(|reading| !is_trusted || reading == text)
    };
    for rival in CANDIDATES {
        let differs = |character: &char| {
            let encode = |encoding| Charset::Legacy(encoding).encode(&character.to_string());
            encode(rival).is_ok_and(|bytes| Ok(bytes) != encode(guessed))
        };
        if let Some(character) = added.iter().copied().find(differs)
            && could_be_in(rival)
        {
            return Some(character);
        }
    }
    None
}

/// Whether the file may be damaged UTF-8, and an edit leaves it with more stray bytes.
pub(super) fn adds_stray_bytes_to_utf8(file: &[u8], edited: &[u8]) -> bool {
    may_be_damaged_utf8(file) && count_strays(edited) > count_strays(file)
}

/// One stray byte makes the detector rule UTF-8 out, however much else in the file is UTF-8.
fn may_be_damaged_utf8(bytes: &[u8]) -> bool {
    let characters = bytes.utf8_chunks().flat_map(|chunk| chunk.valid().chars());
    let outside_ascii = characters.filter(|character| !character.is_ascii()).count();
    (1..=outside_ascii).contains(&count_strays(bytes))
}

/// Counts the sequences that are not valid UTF-8.
fn count_strays(bytes: &[u8]) -> usize {
    bytes.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count()
}
