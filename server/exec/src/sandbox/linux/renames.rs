//! Renaming a real folder in an overlay, which the kernel refuses without privileges.
//!
//! `mv` falls back to copying, but git, npm, cargo and Python don't. So seccomp passes each
//! `rename` to the supervisor first. If it is of such a folder, the supervisor rebuilds that in the
//! upper layer, where it can be renamed, and then lets the command's own call go on.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustix::fs::{
    self, AtFlags, Dir, FileType, Mode, OFlags, RenameFlags, ResolveFlags, StatxAttributes,
    StatxFlags,
};
use rustix::io::Errno;

use super::notifications::{answer, next_call};

const MAX_DEPTH: usize = 64;
const OVERLAY_MAGIC: u64 = 0x794c_7630;
const FOLDER: OFlags =
    OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

#[cfg(target_arch = "x86_64")]
pub(super) const CALLS: &[i64] = &[libc::SYS_rename, libc::SYS_renameat, libc::SYS_renameat2];
/// `renameat` has no name in libc here.
#[cfg(not(target_arch = "x86_64"))]
pub(super) const CALLS: &[i64] = &[38, libc::SYS_renameat2];

/// Answers the calls that arrive on `calls`, from another thread, for as long as this process
/// lives.
pub(super) fn serve(calls: OwnedFd) -> io::Result<()> {
    let serve = move || {
        while let Some(call) = next_call(&calls) {
            // If this fails, the command gets the kernel's own answer.
            let _ = prepare(&call);
            answer(&calls, call.id, None);
        }
    };
    std::thread::Builder::new().spawn(serve).map(drop)
}

fn prepare(call: &libc::seccomp_notif) -> io::Result<()> {
    let [first, second, ..] = call.data.args;
    let takes_no_folder = cfg!(target_arch = "x86_64") && i64::from(call.data.nr) == CALLS[0];
    let (folder, address) =
        if takes_no_folder { (libc::AT_FDCWD, first) } else { (first as i32, second) };
    let process = Path::new("/proc").join(call.pid.to_string());
    let mut bytes = [0; libc::PATH_MAX as usize];
    let length = File::open(process.join("mem"))?.read_at(&mut bytes, address)?;
    let name = CStr::from_bytes_until_nul(&bytes[..length]).map_err(io::Error::other)?;
    let name: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(name.to_bytes());
    let start = if folder == libc::AT_FDCWD {
        process.join("cwd")
    } else {
        process.join(format!("fd/{folder}"))
    };
    let path = start.read_link()?.join(name);
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return Ok(()) };

    // The path is followed in the command's own view, whose read-only mounts then hold for what is
    // done here.
    let root = File::open(process.join("root"))?;
    let resolve = ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS;
    let parent =
        fs::openat2(root, parent, FOLDER.difference(OFlags::NOFOLLOW), Mode::empty(), resolve)?;
    let name = CString::new(name.as_encoded_bytes())?;
    if fs::fstatfs(&parent)?.f_type as u64 != OVERLAY_MAGIC
        || kind_of(parent.as_fd(), &name)? != FileType::Directory
    {
        return Ok(());
    }
    let spare = CString::new(format!(".pinion-{:012x}", fastrand::u64(..1 << 48)))?;
    let parent = parent.as_fd();
    match fs::renameat_with(parent, &name, parent, &spare, RenameFlags::NOREPLACE) {
        Ok(()) => {}
        Err(Errno::XDEV) => {
            check_movable(parent, &name, MAX_DEPTH)?;
            move_folder(parent, &name, parent, &spare, MAX_DEPTH)?;
        }
        Err(error) => return Err(error.into()),
    }
    Ok(fs::renameat(parent, &spare, parent, &name)?)
}

/// Fails for a mount point. Renaming one from outside the command's namespace would uncover the
/// file that it hides.
fn kind_of(parent: BorrowedFd, name: &CStr) -> io::Result<FileType> {
    let found = fs::statx(parent, name, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::TYPE)?;
    if found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT) {
        return Err(Errno::BUSY.into());
    }
    Ok(FileType::from_raw_mode(found.stx_mode.into()))
}

fn names_in(folder: &OwnedFd) -> io::Result<Vec<CString>> {
    let mut names = Vec::new();
    for entry in Dir::read_from(folder)? {
        let name = entry?.file_name().to_owned();
        if ![c".", c".."].contains(&name.as_c_str()) {
            names.push(name);
        }
    }
    Ok(names)
}

/// So that a move is not begun which would have to stop halfway.
fn check_movable(parent: BorrowedFd, name: &CStr, depth: usize) -> io::Result<()> {
    if kind_of(parent, name)? != FileType::Directory {
        return Ok(());
    }
    let depth = depth.checked_sub(1).ok_or(Errno::LOOP)?;
    let folder = fs::openat(parent, name, FOLDER, Mode::empty())?;
    names_in(&folder)?.iter().try_for_each(|name| check_movable(folder.as_fd(), name, depth))
}

/// Moves a folder by making a new one and renaming each entry into it. After a failure, all is
/// moved back.
fn move_folder(
    from: BorrowedFd,
    name: &CStr,
    to: BorrowedFd,
    new_name: &CStr,
    depth: usize,
) -> io::Result<()> {
    let depth = depth.checked_sub(1).ok_or(Errno::LOOP)?;
    let old = fs::openat(from, name, FOLDER, Mode::empty())?;
    fs::mkdirat(to, new_name, Mode::RWXU)?;
    let new = fs::openat(to, new_name, FOLDER, Mode::empty())?;
    let move_entry = |name: &CString| {
        let kind = kind_of(old.as_fd(), name)?;
        match fs::renameat(&old, name, &new, name) {
            Err(Errno::XDEV) if kind == FileType::Directory => {
                move_folder(old.as_fd(), name, new.as_fd(), name, depth)
            }
            moved => Ok(moved?),
        }
    };
    let mode = Mode::from_raw_mode(fs::fstat(&old)?.st_mode);
    let moved = names_in(&old)
        .and_then(|names| names.iter().try_for_each(move_entry))
        .and_then(|()| Ok(fs::unlinkat(from, name, AtFlags::REMOVEDIR)?));
    if moved.is_err() {
        for name in names_in(&new)? {
            fs::renameat(&new, &name, &old, &name)?;
        }
        fs::unlinkat(to, new_name, AtFlags::REMOVEDIR)?;
        return moved;
    }
    Ok(fs::fchmod(&new, mode)?)
}
