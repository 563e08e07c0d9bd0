//! Replaces one of Pinion's own files in a single step. A workspace's files are written by
//! `transaction` instead.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// What the new content must survive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// The process being killed. Nothing waits for the disk.
    Kill,
    /// A power cut too. The content reaches the disk before it replaces the old.
    PowerCut,
}

/// Writes `bytes` so that a reader finds the old file or the new one, never a part. Missing folders
/// are made. An existing file keeps its mode, and only its owner can read a new one.
pub fn replace(path: &Path, bytes: &[u8], durability: Durability) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut file = NamedTempFile::new_in(folder).or_else(|_| {
        fs::create_dir_all(folder)?;
        NamedTempFile::new_in(folder)
    })?;
    file.as_file_mut().write_all(bytes)?;
    if let Ok(old) = path.metadata() {
        // A file system without modes refuses this, and the content matters more.
        let _ = file.as_file().set_permissions(old.permissions());
    }
    if durability == Durability::PowerCut {
        file.as_file().sync_data()?;
    }
    file.persist(path)?;
    Ok(())
}
