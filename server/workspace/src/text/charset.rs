//! The encodings that a text file may have, and how each turns bytes into text and back.

use std::borrow::Cow;

use encoding_rs::{EncoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Charset {
    Utf8,
    Utf16 { big_endian: bool },
    Utf32 { big_endian: bool },
    Legacy(&'static Encoding),
}

impl From<&'static Encoding> for Charset {
    fn from(encoding: &'static Encoding) -> Charset {
        if encoding == UTF_8 {
            Charset::Utf8
        } else if encoding == UTF_16LE || encoding == UTF_16BE {
            Charset::Utf16 { big_endian: encoding == UTF_16BE }
        } else {
            Charset::Legacy(encoding)
        }
    }
}

impl Charset {
    /// The charset with this label in the WHATWG Encoding Standard, such as `windows-1251`.
    pub fn for_label(label: &str) -> Option<Charset> {
        Encoding::for_label_no_replacement(label.as_bytes()).map(Charset::from)
    }

    /// The charset that a byte-order mark names, and the mark's length.
    pub(super) fn for_mark(bytes: &[u8]) -> Option<(Charset, usize)> {
        match bytes {
            // encoding_rs has no UTF-32, and would take the first of these for UTF-16.
            [0xff, 0xfe, 0, 0, ..] => Some((Charset::Utf32 { big_endian: false }, 4)),
            [0, 0, 0xfe, 0xff, ..] => Some((Charset::Utf32 { big_endian: true }, 4)),
            _ => Encoding::for_bom(bytes).map(|(encoding, mark)| (encoding.into(), mark)),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Charset::Utf8 => "UTF-8",
            Charset::Utf16 { big_endian: false } => "UTF-16LE",
            Charset::Utf16 { big_endian: true } => "UTF-16BE",
            Charset::Utf32 { big_endian: false } => "UTF-32LE",
            Charset::Utf32 { big_endian: true } => "UTF-32BE",
            Charset::Legacy(encoding) => encoding.name(),
        }
    }

    /// The `encoding_rs` encoding that reads this charset. It has none for UTF-32.
    pub(crate) fn encoding(self) -> Option<&'static Encoding> {
        match self {
            Charset::Utf8 => Some(UTF_8),
            Charset::Utf16 { big_endian } => Some(if big_endian { UTF_16BE } else { UTF_16LE }),
            Charset::Utf32 { .. } => None,
            Charset::Legacy(encoding) => Some(encoding),
        }
    }

    /// Bytes that mean nothing in this charset become U+FFFD.
    pub(crate) fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        if let Some(encoding) = self.encoding() {
            return encoding.decode_without_bom_handling(bytes).0;
        }
        let number = if self == (Charset::Utf32 { big_endian: true }) {
            u32::from_be_bytes
        } else {
            u32::from_le_bytes
        };
        let character = |unit: &[u8]| char::from_u32(number(unit.try_into().ok()?));
        bytes.chunks(4).map(|unit| character(unit).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    }

    /// Fails with the first character that this charset can't hold.
    pub(crate) fn encode(self, text: &str) -> Result<Vec<u8>, char> {
        Ok(match self {
            Charset::Utf8 => text.into(),
            Charset::Utf16 { big_endian } => text
                .encode_utf16()
                .flat_map(if big_endian { u16::to_be_bytes } else { u16::to_le_bytes })
                .collect(),
            Charset::Utf32 { big_endian } => text
                .chars()
                .map(u32::from)
                .flat_map(if big_endian { u32::to_be_bytes } else { u32::to_le_bytes })
                .collect(),
            Charset::Legacy(encoding) => return encode_legacy(encoding, text),
        })
    }
}

fn encode_legacy(encoding: &'static Encoding, text: &str) -> Result<Vec<u8>, char> {
    let mut encoder = encoding.new_encoder();
    let mut bytes = Vec::new();
    let mut rest = text;
    loop {
        bytes.reserve(rest.len() + 16);
        match encoder.encode_from_utf8_to_vec_without_replacement(rest, &mut bytes, true) {
            (EncoderResult::InputEmpty, _) => break,
            (EncoderResult::OutputFull, read) => rest = &rest[read..],
            (EncoderResult::Unmappable(character), _) => return Err(character),
        }
    }
    // Some encoders swap in a look-alike, as Shift_JIS writes a backslash for ¥.
    let read_back = encoding.decode_without_bom_handling(&bytes).0;
    let swapped = text.chars().zip(read_back.chars()).find(|(wanted, got)| wanted != got);
    swapped.map_or(Ok(bytes), |(wanted, _)| Err(wanted))
}
