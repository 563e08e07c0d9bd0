//! How a caller keeps secrets out of a command's output.

use std::fmt::Debug;
use std::ops::Range;

/// Applied to every excerpt, page and live update. It sees the text around each cut.
pub trait Mask: Debug + Send + Sync {
    /// `text[part]` with its secrets replaced, also those that reach past either end of the part.
    fn mask_part(&self, text: &str, part: Range<usize>) -> String;

    /// How many bytes at the end of `text` may be the start of a secret.
    fn unfinished(&self, text: &str) -> usize;
}
