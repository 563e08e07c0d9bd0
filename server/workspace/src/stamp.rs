//! Telling from `stat` alone that a file has not changed.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, SystemTime};

/// A digest of all that `stat` changes on a write.
pub fn digest(metadata: &Metadata) -> u64 {
    let mut hasher = DefaultHasher::new();
    (metadata.len(), metadata.modified().ok(), changed_at(metadata), inode(metadata))
        .hash(&mut hasher);
    hasher.finish()
}

/// Whether a write after `now` is sure to give the file another digest.
pub fn is_settled(metadata: &Metadata, now: SystemTime) -> bool {
    changed_at(metadata).is_some_and(|changed| is_surely_before(changed, now))
}

pub fn is_surely_before(file_time: SystemTime, clock: SystemTime) -> bool {
    let tick = tick(file_time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default());
    clock.duration_since(file_time).is_ok_and(|age| age > tick)
}

/// A file's times lag the clock by up to a tick of the kernel's, or by two seconds on some file
/// systems.
pub fn tick(since_epoch: Duration) -> Duration {
    Duration::from_millis(if since_epoch.subsec_nanos() == 0 { 2000 } else { 20 })
}

/// When the file last changed in any way. Unlike its modification time, no program can set this
/// back.
#[cfg(unix)]
pub fn changed_at(metadata: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let since_epoch =
        Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
    SystemTime::UNIX_EPOCH.checked_add(since_epoch)
}

#[cfg(not(unix))]
pub fn changed_at(metadata: &Metadata) -> Option<SystemTime> {
    metadata.modified().ok()
}

#[cfg(unix)]
pub fn inode(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

/// A creation time stays through a rename, as an inode number does.
#[cfg(windows)]
pub fn inode(metadata: &Metadata) -> u64 {
    std::os::windows::fs::MetadataExt::creation_time(metadata)
}
