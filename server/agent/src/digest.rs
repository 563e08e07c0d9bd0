//! Short hashes that stand in for content.

/// Stable between runs, since digests are stored with conversations.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    blake3::hash(bytes.as_ref()).to_hex()[..24].to_owned()
}
