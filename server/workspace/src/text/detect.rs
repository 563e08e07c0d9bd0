//! Tells text from binary data, and picks the text's encoding: by its byte-order mark, or else as
//! configured, or else as chardetng guesses.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use super::charset::Charset;

/// This much of a file's start decides whether it is binary.
const HEAD_BYTES: usize = 8 * 1024;
/// The detector is slow, and a longer sample than this changes nothing.
const SAMPLE_BYTES: usize = 16 * 1024;
/// How much of the ASCII before a line's first other byte goes into the sample.
const CONTEXT_BYTES: usize = 64;
pub(super) const ESCAPE: u8 = 0x1b;

/// The charset that needs no guess, if any, and the length of the byte-order mark.
pub(super) fn known(bytes: &[u8], configured: Option<Charset>) -> (Option<Charset>, usize) {
    match Charset::for_mark(bytes) {
        Some((charset, mark)) => (Some(charset), mark),
        None => (configured, 0),
    }
}

/// Whether the start of a file has more control codes than text does.
pub(super) fn is_binary(bytes: &[u8], known: Option<Charset>) -> bool {
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    if let Some(charset) = known {
        let text = charset.decode(head);
        return count_controls(text.as_bytes()) > 2 + text.len() / 32;
    }
    let has_nul = memchr::memchr(0, head).is_some();
    // The head may end inside a character.
    let slack = if head.len() == HEAD_BYTES { 3 } else { 0 };
    let is_utf8 = Encoding::utf8_valid_up_to(head) + slack >= head.len();
    match (has_nul, is_utf8) {
        (false, true) => false,
        // Source code sometimes has a NUL in a string.
        (true, true) => count_controls(head) * 100 > head.len(),
        (false, false) => count_controls(head) > 1 + head.len() / 32,
        (true, false) => true,
    }
}

/// Counts the control codes that text does not use. Ctrl-Z ends some DOS files.
fn count_controls(bytes: &[u8]) -> usize {
    let is_text = |byte: u8| matches!(byte, b'\t'..=b'\r' | 0x1a | ESCAPE | b' '..);
    bytes.iter().filter(|byte| !is_text(**byte)).count()
}

/// What chardetng takes the bytes for.
pub(super) fn guess(bytes: &[u8]) -> Charset {
    let is_utf8 = Encoding::utf8_valid_up_to(bytes) == bytes.len();
    // The detector would say the same, far more slowly. Only ISO-2022-JP, which is ASCII with
    // escapes, can also be valid UTF-8 to it.
    if is_utf8 && (memchr::memchr(ESCAPE, bytes).is_none() || !bytes.is_ascii()) {
        return Charset::Utf8;
    }
    let sample = sample(bytes);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    // A sample that was cut short may end inside a character, which must not rule an encoding out.
    detector.feed(&sample, sample.len() < SAMPLE_BYTES);
    let utf8 = if is_utf8 { Utf8Detection::Allow } else { Utf8Detection::Deny };
    Charset::from(detector.guess(None, utf8))
}

/// The first lines that are not plain ASCII, since the others read the same in every encoding.
fn sample(bytes: &[u8]) -> Vec<u8> {
    let mut sample = Vec::new();
    for line in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
        let plain = Encoding::iso_2022_jp_ascii_valid_up_to(line);
        if plain < line.len() {
            sample.extend(line[plain.saturating_sub(CONTEXT_BYTES)..].iter().take(SAMPLE_BYTES));
        }
        if sample.len() >= SAMPLE_BYTES {
            break;
        }
    }
    sample
}
