//! Stores a path whose name need not be Unicode, which serde's own form refuses.

use std::borrow::Borrow;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// For paths inside other containers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct StoredPath(#[serde(with = "self")] pub PathBuf);

impl Borrow<Path> for StoredPath {
    fn borrow(&self) -> &Path {
        &self.0
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Readable {
    Text(PathBuf),
    Bytes(Vec<u8>),
}

pub(crate) fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    match path.to_str() {
        Some(text) => serializer.serialize_str(text),
        None => serializer.serialize_bytes(path.as_os_str().as_encoded_bytes()),
    }
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
    if !deserializer.is_human_readable() {
        return <&[u8]>::deserialize(deserializer).map(from_bytes);
    }
    Ok(match Readable::deserialize(deserializer)? {
        Readable::Text(path) => path,
        Readable::Bytes(bytes) => from_bytes(&bytes),
    })
}

#[cfg(unix)]
fn from_bytes(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
fn from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}
