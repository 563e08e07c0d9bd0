//! A checksum at the end of a stored record, so that damage is never read as content.

const MARKER: &[u8] = b" #blake3:";
const HEX_DIGITS: usize = 32;

pub(crate) enum Checked<'a> {
    Intact(&'a [u8]),
    /// As Pinion wrote it before it had checksums, or with its end cut off.
    NoChecksum(&'a [u8]),
    Damaged,
}

impl<'a> Checked<'a> {
    /// The record, unless it is known to be damaged.
    pub fn body(&self) -> Option<&'a [u8]> {
        match self {
            Checked::Intact(body) | Checked::NoChecksum(body) => Some(body),
            Checked::Damaged => None,
        }
    }
}

pub(crate) fn of(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..HEX_DIGITS].to_owned()
}

pub(crate) fn append(mut record: Vec<u8>) -> Vec<u8> {
    let checksum = of(&record);
    record.extend(MARKER);
    record.extend(checksum.as_bytes());
    record
}

pub(crate) fn check(stored: &[u8]) -> Checked<'_> {
    let (rest, checksum) = stored.split_at(stored.len().saturating_sub(HEX_DIGITS));
    match rest.strip_suffix(MARKER) {
        None => Checked::NoChecksum(stored),
        Some(body) if of(body).as_bytes() == checksum => Checked::Intact(body),
        Some(_) => Checked::Damaged,
    }
}
