//! One command's view of the files: all read-only, with a mount for each rule of its plan.
//!
//! Mounts do what Landlock cannot: take back part of a writable folder, and stop changes of mode
//! and owner.

use std::collections::BTreeSet;
use std::ffi::{CString, OsStr};
use std::fs;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rustix::fs::CWD;
use rustix::mount::{
    MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount_change, move_mount,
    open_tree,
};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::overlay;
use crate::sandbox::Plan;
use crate::sandbox::rules::Access;
use crate::sandbox::shadow_plan::ShadowPlan;
use crate::sys::{check, context};

/// A container is handed these from outside, so its own table of sockets does not list them.
const FOREIGN_SOCKETS: [&str; 3] =
    ["/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock"];

pub(super) fn mount_own_proc() -> io::Result<()> {
    // Disks that the user mounts later still appear, and nothing of ours leaks out.
    mount_change("/", MountPropagationFlags::REC | MountPropagationFlags::DOWNSTREAM)?;
    mount("proc", Path::new("/proc"), MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC)
}

pub(super) fn arrange(plan: &Plan) -> io::Result<()> {
    // SAFETY: only unsharing the table of descriptors is unsafe.
    unsafe { unshare_unsafe(UnshareFlags::NEWNS) }?;

    for layer in plan.shadow.iter().flat_map(|shadow| &shadow.layers) {
        overlay::mount(layer, &layer.mount_point()).map_err(context(layer.target.display()))?;
    }

    // The copies are taken first, while the originals are writable and uncovered.
    let mut layers = Vec::new();
    for (path, access) in plan.rules().filter(|&(_, access)| access != Access::Sealed) {
        let origin = plan.shadow.as_ref().map_or(path, |shadow| shadow.source_of(path));
        let source = match access {
            Access::Hidden if path.is_dir() => None,
            Access::Hidden => Some(copy(Path::new("/dev/null"))?),
            _ => match copy(origin) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                copied => Some(copied.map_err(context(path.display()))?),
            },
        };
        layers.push((path, access, origin.is_dir(), source));
    }
    // A mount point cannot be renamed, even once it is covered. Covered, it does not stop files
    // moving across it.
    for path in plan.pinned.iter().rev().map(Path::new) {
        attach(&copy(path)?, path).map_err(context(path.display()))?;
    }
    // Covering `/` has no effect on a running process, so a writable `/` is left as it is.
    if !plan.access(Path::new("/")).is_writable() {
        make_read_only(Path::new("/"), libc::AT_RECURSIVE)?;
    }

    let mut empty_folders: Vec<&Path> = Vec::new();
    for (path, access, is_folder, source) in
        layers.into_iter().filter(|(path, ..)| path.parent().is_some())
    {
        // A shadow's own temporary folder lacks the real one's names, as an empty folder does.
        let lacks_names =
            plan.shadow.is_some() || empty_folders.iter().any(|folder| path.starts_with(folder));
        if lacks_names && !path.exists() {
            if access == Access::Hidden {
                continue;
            }
            make_mount_point(path, is_folder).map_err(context(path.display()))?;
        }
        match source {
            Some(source) => attach(&source, path).map_err(context(path.display()))?,
            None => {
                mount("tmpfs", path, MountFlags::NOSUID | MountFlags::NODEV)
                    .map_err(context(path.display()))?;
                empty_folders.push(path);
                continue;
            }
        }
        if !access.is_writable() {
            make_read_only(path, libc::AT_RECURSIVE)?;
        }
        let mut refused = plan.shadow.iter().flat_map(|shadow| &shadow.refused);
        if access == Access::Hidden && refused.any(|refused| refused == path) {
            // What covers it is a device.
            restrict(path, libc::MOUNT_ATTR_NODEV, 0)?;
        }
    }
    if let Some(shadow) = &plan.shadow {
        fill_hidden_folders(shadow)?;
    }
    for folder in empty_folders {
        make_read_only(folder, 0)?;
    }

    for socket in machine_sockets().into_iter().filter(|socket| plan.access(socket) != Access::Own)
    {
        // It may have closed since it was listed.
        let _ = attach(&copy(Path::new("/dev/null"))?, &socket);
    }
    Ok(())
}

/// Gives a narrow command the links and the terminals that its hidden folders lack.
fn fill_hidden_folders(shadow: &ShadowPlan) -> io::Result<()> {
    for (link, target) in &shadow.links {
        // It may lie in a folder that is shown, and so be there already.
        let _ = Path::new(link).parent().map(fs::create_dir_all);
        let _ = std::os::unix::fs::symlink(target, link);
    }
    if shadow.has_own_terminals {
        fs::create_dir("/dev/pts")?;
        let flags = MountFlags::NOSUID | MountFlags::NOEXEC;
        rustix::mount::mount("devpts", "/dev/pts", "devpts", flags, c"newinstance,ptmxmode=0666")?;
    }
    Ok(())
}

/// A new network namespace does not cut off sockets that have a path, and nor does Landlock before
/// Linux 7.1.
fn machine_sockets() -> BTreeSet<PathBuf> {
    let table = fs::read("/proc/self/net/unix").unwrap_or_default();
    let listed = table.split(|&byte| byte == b'\n').filter_map(|line| {
        let path = &line[memchr::memmem::find(line, b" /")? + 1..];
        Some(PathBuf::from(OsStr::from_bytes(path)))
    });
    let others = FOREIGN_SOCKETS
        .map(PathBuf::from)
        .into_iter()
        .chain(std::env::var_os("SSH_AUTH_SOCK").map(Into::into));
    let named: BTreeSet<_> = listed.chain(others).collect();
    let sockets = named
        .into_iter()
        .filter(|path| path.metadata().is_ok_and(|found| found.file_type().is_socket()));
    sockets.filter_map(|path| path.canonicalize().ok()).collect()
}

fn make_mount_point(path: &Path, is_folder: bool) -> io::Result<()> {
    if is_folder {
        return fs::create_dir_all(path);
    }
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    fs::write(path, "")
}

fn mount(file_system: &str, target: &Path, flags: MountFlags) -> io::Result<()> {
    Ok(rustix::mount::mount(file_system, target, file_system, flags, None)?)
}

/// A detached copy of the mounts at and below `path`.
fn copy(path: &Path) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE
        | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
    Ok(open_tree(CWD, path, flags)?)
}

fn attach(tree: &OwnedFd, target: &Path) -> io::Result<()> {
    Ok(move_mount(tree, "", CWD, target, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

fn make_read_only(path: &Path, flags: i32) -> io::Result<()> {
    restrict(path, libc::MOUNT_ATTR_RDONLY, flags)
}

fn restrict(path: &Path, attribute: u64, flags: i32) -> io::Result<()> {
    let target = CString::new(path.as_os_str().as_bytes())?;
    // Attributes to set, to clear, the propagation and a user namespace.
    let change: [u64; 4] = [attribute, 0, 0, 0];
    // SAFETY: the string and the array outlive the call, which is told the array's size.
    let changed = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            target.as_ptr(),
            flags,
            &change,
            size_of_val(&change),
        )
    };
    check(changed).map(drop).map_err(context(path.display()))
}
