//! How much room is left on a disk.

use std::path::Path;

/// The bytes that this process may still write on the folder's disk, where the system says.
#[cfg(unix)]
#[allow(clippy::useless_conversion, reason = "the fields' types differ between platforms")]
pub(super) fn available(folder: &Path) -> Option<u64> {
    use std::os::unix::ffi::OsStrExt;

    let path = std::ffi::CString::new(folder.as_os_str().as_bytes()).ok()?;
    let mut stats = std::mem::MaybeUninit::<libc::statvfs>::uninit();
    // SAFETY: the path ends in a NUL, and `stats` is read only once the call has filled it.
    let (stats, is_root) = unsafe {
        if libc::statvfs(path.as_ptr(), stats.as_mut_ptr()) != 0 {
            return None;
        }
        (stats.assume_init(), libc::geteuid() == 0)
    };
    // Some network and FUSE file systems report no size at all.
    if stats.f_blocks == 0 {
        return None;
    }
    let blocks = if is_root { stats.f_bfree } else { stats.f_bavail };
    Some(u64::from(blocks).saturating_mul(u64::from(stats.f_frsize)))
}

#[cfg(not(unix))]
pub(super) fn available(_: &Path) -> Option<u64> {
    None
}
