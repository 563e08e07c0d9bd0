//! Receiving and answering the system calls that seccomp passes to a command's supervisor.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, poll};

/// None once no process is left that could call.
pub(super) fn next_call(calls: &OwnedFd) -> Option<libc::seccomp_notif> {
    loop {
        let mut watched = [PollFd::new(calls, PollFlags::IN)];
        let is_ready = poll(&mut watched, None).is_ok_and(|count| count > 0);
        if is_ready && !watched[0].revents().contains(PollFlags::IN) {
            return None;
        }
        // SAFETY: the structure is plain numbers, of the type that the request expects.
        unsafe {
            let mut call: libc::seccomp_notif = std::mem::zeroed();
            if libc::ioctl(calls.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) == 0 {
                return Some(call);
            }
        }
    }
}

/// With no result, the command makes the call itself.
pub(super) fn answer(calls: &OwnedFd, id: u64, result: Option<io::Result<()>>) {
    let flags = if result.is_none() { libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 } else { 0 };
    let error = result
        .and_then(Result::err)
        .map_or(0, |error| -error.raw_os_error().unwrap_or(libc::EACCES));
    let mut response = libc::seccomp_notif_resp { id, val: 0, error, flags };
    // SAFETY: the structure is the one that the request expects. It fails only if the caller has
    // died.
    unsafe { libc::ioctl(calls.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
}
