//! Telling text from binary data, and which encoding the text has.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{EUC_JP, EUC_KR, Encoding, GB18030, GBK, ISO_2022_JP, SHIFT_JIS, WINDOWS_1252};

use super::Charset;

/// This much of a file's start decides whether it is binary, and whether it is UTF-16 without a
/// mark.
pub(crate) const SNIFF_BYTES: usize = 8 * 1024;
/// Guessing a legacy encoding is slow, and more evidence than this changes nothing.
const EVIDENCE_BYTES: usize = 16 * 1024;
const ESCAPE: u8 = 0x1b;

/// The charset and the length of the byte-order mark, or `None` for binary data.
pub(crate) fn detect(bytes: &[u8]) -> Option<(Charset, usize)> {
    sniff(bytes).map(|known| known.unwrap_or_else(|| (ascii_based(bytes), 0)))
}

/// What the start of a file shows: `None` for binary data, `Some(None)` for text in which ASCII
/// stands for itself.
pub(crate) fn sniff(bytes: &[u8]) -> Option<Option<(Charset, usize)>> {
    let head = &bytes[..bytes.len().min(SNIFF_BYTES)];
    let marked = match head {
        [0xef, 0xbb, 0xbf, ..] => Some((Charset::Utf8, 3)),
        [0xff, 0xfe, 0, 0, ..] => Some((Charset::Utf32 { big_endian: false }, 4)),
        [0, 0, 0xfe, 0xff, ..] => Some((Charset::Utf32 { big_endian: true }, 4)),
        [0xff, 0xfe, ..] => Some((Charset::Utf16 { big_endian: false }, 2)),
        [0xfe, 0xff, ..] => Some((Charset::Utf16 { big_endian: true }, 2)),
        _ => None,
    };
    if let Some((charset, mark)) = marked {
        let text = charset.decode(&head[mark..]);
        let strange = text.chars().filter(|c| u8::try_from(*c).is_ok_and(is_control)).count();
        return (strange <= 2 + text.len() / 32).then_some(marked);
    }
    let has_nul = memchr::memchr(0, head).is_some();
    if has_nul
        && let Some(big_endian) = [false, true].into_iter().find(|order| is_utf16(head, *order))
    {
        return Some(Some((Charset::Utf16 { big_endian }, 0)));
    }
    // The sample may end inside a character.
    let is_utf8 = Encoding::utf8_valid_up_to(head) + if head.len() == SNIFF_BYTES { 3 } else { 0 }
        >= head.len();
    let controls = || head.iter().filter(|byte| is_control(**byte)).count();
    let is_binary = match (has_nul, is_utf8) {
        (false, true) => false,
        // Source code sometimes has a NUL in a string.
        (true, true) => controls() * 100 > head.len(),
        (false, false) => controls() > 1 + head.len() / 32,
        (true, false) => true,
    };
    (!is_binary).then_some(None)
}

/// Whether a byte is a control code that text does not use. Ctrl-Z ends some DOS files.
fn is_control(byte: u8) -> bool {
    byte < 0x20 && !matches!(byte, b'\t' | b'\n' | 0x0b | 0x0c | b'\r' | 0x1a | ESCAPE)
}

fn is_utf16(head: &[u8], big_endian: bool) -> bool {
    let text = Charset::Utf16 { big_endian }.decode(head);
    // The sample may end inside a character.
    let text = text.trim_end_matches(char::REPLACEMENT_CHARACTER);
    let is_strange =
        |c: char| c == char::REPLACEMENT_CHARACTER || u8::try_from(c).is_ok_and(is_control);
    let (all, ascii) = (text.chars().count(), text.chars().filter(char::is_ascii).count());
    ascii >= 2
        && !text.contains(is_strange)
        && (ascii * 2 >= all || (ascii * 40 >= all && text.contains('\n')))
}

/// Whether 7-bit text shifts into Japanese by escape sequences.
pub(crate) fn has_shifts(bytes: &[u8]) -> bool {
    memchr::memchr_iter(ESCAPE, bytes).any(|at| matches!(bytes[at..], [_, b'$', b'B' | b'@', ..]))
}

pub(crate) fn ascii_based(bytes: &[u8]) -> Charset {
    let is_utf8 = Encoding::utf8_valid_up_to(bytes) == bytes.len();
    if let Some(encoding) = declared(bytes)
        && (!is_utf8 || bytes.is_ascii())
        && reads_cleanly(encoding, bytes)
    {
        return Charset::Legacy(encoding);
    }
    if is_utf8 {
        let is_shifted = has_shifts(bytes) && reads_cleanly(ISO_2022_JP, bytes);
        return if is_shifted { Charset::Legacy(ISO_2022_JP) } else { Charset::Utf8 };
    }
    let evidence = evidence(bytes);
    if is_common_chinese(&evidence) {
        // Korean and Japanese use the same byte pairs. The detector knows Korean, and Japanese
        // would have had kana.
        let is_long = evidence.iter().filter(|byte| !byte.is_ascii()).count() > 4;
        let is_korean = is_long && guess(&evidence) == EUC_KR && !has_hanja(&evidence);
        let is_japanese = evidence.len() > 64 && guess(&evidence) == EUC_JP;
        return Charset::Legacy(if is_korean {
            EUC_KR
        } else if is_japanese {
            EUC_JP
        } else {
            GBK
        });
    }
    let (mut whole, mut stray) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        whole += chunk.valid().bytes().filter(|byte| *byte >= 0xc0).count();
        stray += usize::from(!chunk.invalid().is_empty());
    }
    if whole >= stray {
        Charset::Utf8
    } else if has_few_accents(&evidence) {
        Charset::Legacy(WINDOWS_1252)
    } else if is_common_japanese(&evidence) {
        Charset::Legacy(SHIFT_JIS)
    } else {
        Charset::Legacy(with_four_byte_forms(guess(&evidence), &evidence))
    }
}

/// GB18030 is read as GBK is, but only it can write the characters of four bytes that such a file
/// already has.
fn with_four_byte_forms(encoding: &'static Encoding, evidence: &[u8]) -> &'static Encoding {
    let is_beyond_gbk = || {
        let text =
            GBK.decode_without_bom_handling(evidence).0.replace(char::REPLACEMENT_CHARACTER, "");
        GBK.encode(&text).2
    };
    if encoding == GBK && is_beyond_gbk() { GB18030 } else { encoding }
}

/// The legacy encoding that an XML declaration or a comment like Python's names in the first two
/// lines.
fn declared(bytes: &[u8]) -> Option<&'static Encoding> {
    let first_lines = bytes[..bytes.len().min(256)].split(|byte| *byte == b'\n').take(2);
    first_lines.filter(|line| line.starts_with(b"#") || line.starts_with(b"<?xml")).find_map(
        |line| {
            let line = String::from_utf8_lossy(line);
            let value = line
                .split_once("coding")?
                .1
                .strip_prefix([':', '='])?
                .trim_start_matches([' ', '"', '\'']);
            let label = value
                .split([' ', '"', '\'', ';', '\r'])
                .next()?
                .replace("latin-", "latin")
                .replace("cp932", "sjis");
            let is_legacy =
                |it: &&'static Encoding| it.is_ascii_compatible() && *it != encoding_rs::UTF_8;
            Encoding::for_label(label.as_bytes())
                .filter(is_legacy)
                .filter(|_| !label.contains("ascii"))
        },
    )
}

/// The first lines that are not plain ASCII.
fn evidence(bytes: &[u8]) -> Vec<u8> {
    let mut evidence = Vec::new();
    for line in
        bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')).filter(|line| !line.is_ascii())
    {
        let start = Encoding::ascii_valid_up_to(line).saturating_sub(64);
        evidence.extend(line[start..].iter().take(EVIDENCE_BYTES));
        if evidence.len() >= EVIDENCE_BYTES {
            break;
        }
    }
    evidence
}

fn guess(evidence: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // Evidence that was cut short may end inside a character, which must not count against an
    // encoding.
    detector.feed(evidence, evidence.len() < EVIDENCE_BYTES);
    detector.guess(None, Utf8Detection::Deny)
}

fn reads_cleanly(encoding: &'static Encoding, bytes: &[u8]) -> bool {
    encoding.decode_without_bom_handling_and_without_replacement(bytes).is_some()
}

fn non_ascii_runs(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(u8::is_ascii).filter(|run| !run.is_empty())
}

/// A few lone accents or quotes are too little for statistics, and Windows-1252 is by far their
/// likeliest source.
fn has_few_accents(evidence: &[u8]) -> bool {
    let is_accent = |run: &[u8]| matches!(run, [0x80 | 0x85 | 0x91..=0x97 | 0x99 | 0xa0..]);
    non_ascii_runs(evidence).count() <= 4 && non_ascii_runs(evidence).all(is_accent)
}

/// Whether all that is not ASCII is GB2312's punctuation and everyday characters, which statistics
/// miss in short files.
fn is_common_chinese(evidence: &[u8]) -> bool {
    let is_common = |pair: &[u8]| matches!(pair, [0xa1 | 0xa3 | 0xb0..=0xd7, 0xa1..=0xfe]);
    non_ascii_runs(evidence).any(|run| run.len() >= 4)
        && non_ascii_runs(evidence).all(|run| run.chunks(2).all(is_common))
}

/// Whether all that is not ASCII is Shift_JIS kana and everyday kanji, standing mostly in words.
fn is_common_japanese(evidence: &[u8]) -> bool {
    let (mut rest, mut pairs, mut joined) = (evidence, 0, 0);
    while let Some(at) = rest.iter().position(|byte| !byte.is_ascii()) {
        let [0x81..=0x83 | 0x88..=0x98, _, after @ ..] = &rest[at..] else { return false };
        (rest, pairs, joined) = (after, pairs + 1, joined + usize::from(at == 0 && pairs > 0));
    }
    joined * 2 >= pairs && reads_cleanly(SHIFT_JIS, evidence)
}

/// Whether, read as Korean, the text would have characters past the rows of Hangul.
fn has_hanja(evidence: &[u8]) -> bool {
    non_ascii_runs(evidence).any(|run| run.iter().step_by(2).any(|lead| *lead > 0xc8))
}
