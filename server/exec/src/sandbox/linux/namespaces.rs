//! The user, process and network namespaces that sandboxed commands share.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::ptr::null_mut;

use rustix::process::{Pid, WaitOptions, getegid, waitpid};
use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space, unshare_unsafe};

use super::mounts;
use crate::sys::{self, check, context};

/// Returns the private network, in the first process of the new namespaces. That process stays on
/// the machine's network, because a command could not get back there.
pub(super) fn enter() -> io::Result<OwnedFd> {
    let (mut mapped, mut announce_mapped) = io::pipe()?;
    let flags = libc::CLONE_NEWUSER
        | libc::CLONE_NEWPID
        | libc::CLONE_NEWNS
        | libc::CLONE_NEWIPC
        | libc::SIGCHLD;
    let unused = null_mut::<u8>();
    // SAFETY: with no stack given this is a fork, and the process has one thread.
    let pid = check(unsafe {
        libc::syscall(libc::SYS_clone, flags as libc::c_long, unused, unused, unused, unused)
    })?;
    if pid > 0 {
        map_ids(pid as i32).map_err(context("mapping the user"))?;
        announce_mapped.write_all(&[0])?;
        wait_for(pid as i32);
        sys::exit(0);
    }
    drop(announce_mapped);
    if mapped.read_exact(&mut [0]).is_err() {
        sys::exit(1);
    }
    mounts::mount_own_proc().map_err(context("mounting /proc"))?;
    private_network().map_err(context("making a private loopback"))
}

pub(super) fn join_network(network: &OwnedFd) -> io::Result<()> {
    Ok(move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network))?)
}

/// Everyone keeps their id. Root can map all ids, and must, to go on working with other users'
/// files.
fn map_ids(pid: i32) -> io::Result<()> {
    let group = getegid().as_raw();
    for (name, id) in [("uid_map", sys::user_id()), ("gid_map", group)] {
        let map = format!("/proc/{pid}/{name}");
        if sys::user_id() != 0 || fs::write(&map, identity_map(name)?).is_err() {
            fs::write(format!("/proc/{pid}/setgroups"), "deny")?;
            fs::write(&map, format!("{id} {id} 1"))?;
        }
    }
    Ok(())
}

fn identity_map(name: &str) -> io::Result<String> {
    let own = fs::read_to_string(format!("/proc/self/{name}"))?;
    let numbers: Vec<_> = own.split_whitespace().collect();
    Ok(numbers
        .as_chunks()
        .0
        .iter()
        .map(|[first, _, count]| format!("{first} {first} {count}\n"))
        .collect())
}

fn private_network() -> io::Result<OwnedFd> {
    let (ours, theirs) = UnixStream::pair()?;
    // SAFETY: this process has one thread.
    let pid = check(unsafe { libc::fork() })?;
    if pid == 0 {
        let sent =
            new_network().and_then(|network| sys::send_descriptors(&theirs, [network.as_fd()]));
        sys::exit(i32::from(sent.is_err()));
    }
    drop(theirs);
    let network = sys::receive_descriptors(&ours);
    wait_for(pid);
    network.map(|[network]| network)
}

fn new_network() -> io::Result<File> {
    // SAFETY: only unsharing the table of descriptors is unsafe.
    unsafe { unshare_unsafe(UnshareFlags::NEWNET) }?;
    let socket = UnixDatagram::unbound()?;
    // SAFETY: all zeros is a valid request, and the call only reads it.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_LOOPBACK | libc::IFF_RUNNING) as _;
        check(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request))?;
    }
    File::open("/proc/self/ns/net")
}

fn wait_for(pid: i32) {
    let _ = waitpid(Pid::from_raw(pid), WaitOptions::empty());
}
