//! The Unix calls that both processes and the sandbox need, in safe forms.

use std::fmt::Display;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

/// The most descriptors in one message.
const MAX_DESCRIPTORS: usize = 8;
const CONTROL_BYTES: usize = rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS));

/// For the calls that rustix lacks: turns a negative result into the error in `errno`.
pub fn check<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Puts `what` in front of an error's message.
pub fn context(what: impl Display) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{what}: {error}"))
}

/// Ends a forked process without running its parent's clean-up.
pub fn exit(code: i32) -> ! {
    // SAFETY: always allowed.
    unsafe { libc::_exit(code) }
}

pub fn set_signal(signal: i32, handler: libc::sighandler_t) {
    // SAFETY: callers pass a constant, or a function that is async-signal-safe.
    unsafe { libc::signal(signal, handler) };
}

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub fn send_descriptors<const N: usize>(
    socket: &UnixStream,
    descriptors: [BorrowedFd<'_>; N],
) -> io::Result<()> {
    const { assert!(N <= MAX_DESCRIPTORS) };
    let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    // Descriptors travel only with at least one byte of data.
    sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    Ok(())
}

/// Fails unless exactly `N` descriptors arrive, as when the other end has closed.
pub fn receive_descriptors<const N: usize>(socket: &UnixStream) -> io::Result<[OwnedFd; N]> {
    const { assert!(N <= MAX_DESCRIPTORS) };
    let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::empty())?;

    let mut descriptors = Vec::with_capacity(N);
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(received) = message {
            descriptors.extend(received);
        }
    }
    // macOS has no flag to receive them with close-on-exec already set.
    for descriptor in &descriptors {
        fcntl_setfd(descriptor, FdFlags::CLOEXEC)?;
    }
    descriptors.try_into().map_err(|_| io::ErrorKind::UnexpectedEof.into())
}
