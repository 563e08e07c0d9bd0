//! What the model is sent: the fixed start of each request, the user's messages, briefings, and compaction.
//!
//! Between compactions each request extends the one before, byte for byte, so that prompt caches hit.

pub(crate) mod briefing;
pub(crate) mod compaction;
pub(crate) mod pool;
pub(crate) mod request;
pub(crate) mod seen;
pub(crate) mod system;

/// A short, stable stand-in for some content.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    blake3::hash(bytes.as_ref()).to_hex()[..24].to_owned()
}
