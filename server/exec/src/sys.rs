//! Safe forms of the Unix calls that both processes and the sandbox need.

use std::fmt::Display;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

/// Turns a negative result into the error that the call left.
pub fn check<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

pub fn context(what: impl Display) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{what}: {error}"))
}

/// Ends a forked process without running its parent's clean-up.
pub fn exit(code: i32) -> ! {
    // SAFETY: always allowed.
    unsafe { libc::_exit(code) }
}

pub fn new_session() -> io::Result<()> {
    // SAFETY: takes no arguments.
    check(unsafe { libc::setsid() }).map(drop)
}

pub fn set_signal(signal: i32, handler: libc::sighandler_t) {
    // SAFETY: callers pass a constant, or a function that is safe in a handler.
    unsafe { libc::signal(signal, handler) };
}

pub fn redirect(source: &impl AsRawFd, standard_stream: RawFd) -> io::Result<()> {
    // SAFETY: replaces a standard stream, which no value owns.
    check(unsafe { libc::dup2(source.as_raw_fd(), standard_stream) }).map(drop)
}

pub fn set_close_on_exec(descriptor: &OwnedFd) -> io::Result<()> {
    // SAFETY: changes a flag of an open descriptor.
    check(unsafe { libc::fcntl(descriptor.as_raw_fd(), libc::F_SETFD, libc::FD_CLOEXEC) }).map(drop)
}

pub fn user_id() -> u32 {
    // SAFETY: takes no arguments.
    unsafe { libc::geteuid() }
}

#[cfg(target_os = "linux")]
pub fn prctl(option: i32, value: libc::c_ulong) -> io::Result<()> {
    let unused: libc::c_ulong = 0;
    // SAFETY: callers use only options that take a number.
    check(unsafe { libc::prctl(option, value, unused, unused, unused) }).map(drop)
}

/// Runs `transfer` on a message of one byte that has room for `N` descriptors.
fn with_message<const N: usize, T>(transfer: impl FnOnce(&mut libc::msghdr) -> T) -> T {
    const { assert!(N <= 8) };
    let (mut byte, mut control) = (0_u8, [0_u64; 8]);
    let mut data = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    // SAFETY: all zeros is an empty message, and CMSG_SPACE only computes a size.
    let (mut message, space) = unsafe {
        (std::mem::zeroed::<libc::msghdr>(), libc::CMSG_SPACE(size_of::<[RawFd; N]>() as u32))
    };
    message.msg_iov = &mut data;
    message.msg_iovlen = 1;
    message.msg_control = control.as_mut_ptr().cast();
    message.msg_controllen = space as _;
    transfer(&mut message)
}

pub fn send_descriptors<const N: usize>(
    socket: &UnixStream,
    descriptors: [BorrowedFd<'_>; N],
) -> io::Result<()> {
    // SAFETY: the message has room for one header and `N` descriptors.
    with_message::<N, _>(|message| unsafe {
        let header = libc::CMSG_FIRSTHDR(message);
        (*header).cmsg_level = libc::SOL_SOCKET;
        (*header).cmsg_type = libc::SCM_RIGHTS;
        (*header).cmsg_len = libc::CMSG_LEN(size_of::<[RawFd; N]>() as u32) as _;
        libc::CMSG_DATA(header)
            .cast::<[RawFd; N]>()
            .write_unaligned(descriptors.map(|fd| fd.as_raw_fd()));
        check(libc::sendmsg(socket.as_raw_fd(), message, 0)).map(drop)
    })
}

pub fn receive_descriptors<const N: usize>(socket: &UnixStream) -> io::Result<[OwnedFd; N]> {
    // SAFETY: the header is read only if it holds exactly `N` descriptors, which the kernel has
    // just made ours.
    let descriptors = with_message::<N, _>(|message| unsafe {
        let length = check(libc::recvmsg(socket.as_raw_fd(), message, 0))?;
        let header = libc::CMSG_FIRSTHDR(message);
        let expected = libc::CMSG_LEN(size_of::<[RawFd; N]>() as u32);
        if length == 0 || header.is_null() || u64::from(expected) != (*header).cmsg_len as u64 {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof));
        }
        Ok(libc::CMSG_DATA(header)
            .cast::<[RawFd; N]>()
            .read_unaligned()
            .map(|fd| OwnedFd::from_raw_fd(fd)))
    })?;
    descriptors.iter().try_for_each(set_close_on_exec)?;
    Ok(descriptors)
}
