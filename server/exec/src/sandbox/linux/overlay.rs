//! Mounting a shadow's overlays: in the sandbox's launcher for commands, or by themselves for the
//! user's own shell.

use std::ffi::{CString, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;

use pinion_workspace::shadow::Layer;
use rustix::fs::XattrFlags;
use rustix::mount::{MountFlags, mount_remount};
use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space, unshare_unsafe};

use crate::sandbox::shadow_plan::{ShadowPlan, Task};
use crate::sys::{self, context};

/// The first argument of the helper for the user's shell. The layers follow as JSON, and then the
/// command.
pub const ENTER_FLAG: &str = "--enter-shadow";

pub(super) fn join(namespace: BorrowedFd) -> io::Result<()> {
    move_into_link_name_space(namespace, Some(LinkNameSpaceType::Mount))
        .map_err(io::Error::from)
        .map_err(context("joining the shadow"))
}

/// Mounts or refreshes the layers, and answers on standard input, which is a socket.
pub(super) fn serve(plan: &ShadowPlan, namespace: BorrowedFd) -> io::Result<()> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    if plan.task == Task::Refresh {
        join(namespace)?;
    } else {
        // SAFETY: only unsharing the table of descriptors is unsafe.
        unsafe { unshare_unsafe(UnshareFlags::NEWNS) }?;
    }
    sys::send_descriptors(&socket, [File::open("/proc/self/ns/mnt")?.as_fd()])?;
    for layer in &plan.layers {
        let point = layer.mount_point();
        let mounted = if plan.task == Task::Refresh {
            mount_remount(&point, MountFlags::NOSUID | MountFlags::NODEV, "")
                .map_err(io::Error::from)
        } else {
            mount(layer, &point)
        };
        match mounted.and_then(|()| File::open(&point)) {
            Ok(root) => {
                socket.write_all(&[0])?;
                sys::send_descriptors(&socket, [root.as_fd()])?;
            }
            Err(error) => {
                let problem = format!("{} can't be overlaid: {error}", layer.target.display());
                let length = problem.len().min(u8::MAX.into());
                socket.write_all(&[&[length as u8], &problem.as_bytes()[..length]].concat())?;
            }
        }
    }
    Ok(())
}

/// Pinion's side of [`serve`].
pub fn read_answers(
    mut socket: &UnixStream,
    count: usize,
) -> io::Result<(File, Vec<Result<File, String>>)> {
    let [namespace] = sys::receive_descriptors(socket)?;
    let mut roots = Vec::new();
    for _ in 0..count {
        let mut length = [0];
        socket.read_exact(&mut length)?;
        if length == [0] {
            let [root] = sys::receive_descriptors(socket)?;
            roots.push(Ok(root.into()));
        } else {
            let mut problem = vec![0; length[0].into()];
            socket.read_exact(&mut problem)?;
            roots.push(Err(String::from_utf8_lossy(&problem).into_owned()));
        }
    }
    Ok((namespace.into(), roots))
}

pub(super) fn mount(layer: &Layer, point: &Path) -> io::Result<()> {
    let work = layer.work();
    // Without these attributes the mount would succeed, and then fail to replace a folder.
    rustix::fs::setxattr(&work, "user.pinion", &[], XattrFlags::empty())
        .map_err(io::Error::from)
        .map_err(context("Pinion's folder has no extended attributes"))?;
    // Descriptors stand for the paths, whose commas and colons would need escaping.
    let lowers = layer.lowers().into_iter().map(File::open).collect::<io::Result<Vec<File>>>()?;
    let upper = File::open(&layer.upper)?;
    let work = File::open(work)?;
    let name = |folder: &File| format!("/proc/self/fd/{}", folder.as_raw_fd());
    let lowers: Vec<String> = lowers.iter().map(name).collect();
    // `volatile` keeps an unmount from flushing the whole disk. `userxattr` is needed without
    // privileges.
    let options = format!(
        "lowerdir={},upperdir={},workdir={},index=off,userxattr,volatile",
        lowers.join(":"),
        name(&upper),
        name(&work)
    );
    let flags = MountFlags::NOSUID | MountFlags::NODEV;
    Ok(rustix::mount::mount("overlay", point, "overlay", flags, CString::new(options)?.as_c_str())?)
}

/// The helper's `main`. It takes the arguments after [`ENTER_FLAG`], and returns only if it fails.
pub fn enter_main(mut arguments: impl Iterator<Item = OsString>) -> io::Result<()> {
    let layers: Vec<Layer> =
        serde_json::from_slice(arguments.next().unwrap_or_default().as_encoded_bytes())?;
    let folder = std::env::current_dir()?;
    let user = sys::user_id();
    let group = rustix::process::getegid().as_raw();
    // Root may mount as it is, and in a user namespace it would lose its rights over other users'
    // files.
    // SAFETY: only unsharing the table of descriptors is unsafe.
    if unsafe { unshare_unsafe(UnshareFlags::NEWNS) }.is_err() {
        // SAFETY: as above.
        unsafe { unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS) }?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    use rustix::mount::MountPropagationFlags as Propagation;
    rustix::mount::mount_change("/", Propagation::REC | Propagation::DOWNSTREAM)?;
    for layer in &layers {
        mount(layer, &layer.mount_point()).map_err(context(layer.target.display()))?;
    }
    for layer in &layers {
        rustix::mount::mount_bind(layer.mount_point(), &layer.target)?;
    }
    std::env::set_current_dir(&folder).map_err(context(folder.display()))?;
    let program = arguments.next().unwrap_or_default();
    Err(context(program.display())(std::process::Command::new(&program).args(arguments).exec()))
}
