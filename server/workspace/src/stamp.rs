//! Telling from `stat` alone that a file has not changed.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::{Duration, SystemTime};

/// All that a write changes in a file's `stat`. Snapshots store its digest, so the fields keep
/// their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub len: u64,
    pub modified: Option<SystemTime>,
    /// When the file last changed in any way. On Unix no program can set this back.
    pub changed: Option<SystemTime>,
    pub inode: u64,
}

impl Stamp {
    /// The stamp of the file that `path` leads to, if there is one.
    pub fn of(path: &Path) -> Option<Stamp> {
        path.metadata().ok().as_ref().map(Stamp::from)
    }

    pub fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        hasher.finish()
    }

    /// Whether a write after `now` is sure to give the file another stamp.
    pub fn is_settled(&self, now: SystemTime) -> bool {
        self.changed.is_some_and(|changed| is_surely_before(changed, now))
    }
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Stamp {
        Stamp {
            len: metadata.len(),
            modified: metadata.modified().ok(),
            changed: changed_at(metadata),
            inode: inode(metadata),
        }
    }
}

pub(crate) fn is_surely_before(file_time: SystemTime, clock: SystemTime) -> bool {
    let tick = tick(file_time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default());
    clock.duration_since(file_time).is_ok_and(|age| age > tick)
}

/// A file's times lag the clock by up to a tick of the kernel's, or by two seconds on some file
/// systems.
fn tick(since_epoch: Duration) -> Duration {
    Duration::from_millis(if since_epoch.subsec_nanos() == 0 { 2000 } else { 20 })
}

#[cfg(unix)]
fn changed_at(metadata: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let since_epoch =
        Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
    SystemTime::UNIX_EPOCH.checked_add(since_epoch)
}

#[cfg(not(unix))]
fn changed_at(metadata: &Metadata) -> Option<SystemTime> {
    metadata.modified().ok()
}

#[cfg(unix)]
fn inode(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

/// A creation time stays through a rename, as an inode number does.
#[cfg(windows)]
fn inode(metadata: &Metadata) -> u64 {
    std::os::windows::fs::MetadataExt::creation_time(metadata)
}
