//! One line of a review that stands for held files.

use std::path::PathBuf;

use crate::disk::MAX_STORED_BYTES;

/// Held changes that are reviewed and decided as one: a folder, a file, or a database with its
/// companions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unit {
    pub path: PathBuf,
    pub is_folder: bool,
    pub added: u32,
    pub overwritten: u32,
    pub deleted: u32,
    /// Of the real files that it replaces and its own, together.
    pub(super) bytes: u64,
    pub(super) largest: u64,
}

impl Unit {
    /// Whether it can be undone with a store of this size.
    pub fn fits(&self, max_bytes: u64) -> bool {
        fits(self.bytes, self.largest, max_bytes)
    }

    /// Whether writing it destroys something that such a store can't keep.
    pub fn is_past_undo(&self, max_bytes: u64) -> bool {
        !self.fits(max_bytes) && self.overwritten + self.deleted > 0
    }
}

pub(super) fn fits(bytes: u64, largest: u64, max_bytes: u64) -> bool {
    bytes <= max_bytes && largest <= MAX_STORED_BYTES
}
