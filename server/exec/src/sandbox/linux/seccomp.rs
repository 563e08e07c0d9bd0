//! Seccomp's part: the few system calls that would lead round the rest of the sandbox.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use crate::sys::check;

/// On x86-64 a call with this bit in its number is the same call of the x32 interface.
const X32_BIT: i64 = 0x4000_0000;
const X32_IOCTL: i64 = 514;

/// A call is caught if any of its rules matches, or if it has none.
type Calls = BTreeMap<i64, Vec<SeccompRule>>;

/// Refuses the kernel's key store, typing into a terminal, sockets to a virtual machine's host, and
/// io_uring, whose operations seccomp cannot see.
pub(super) fn refuse_escape_calls() -> io::Result<()> {
    refuse(libc::EPERM, || {
        let whole =
            [libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key, libc::SYS_io_uring_setup];
        let mut calls: Calls = whole.into_iter().map(|call| (call, Vec::new())).collect();
        let typing = vec![equals(1, libc::TIOCSTI as _)?, equals(1, libc::TIOCLINUX as _)?];
        if cfg!(target_arch = "x86_64") {
            calls.insert(X32_IOCTL, typing.clone());
        }
        calls.insert(libc::SYS_ioctl, typing);
        calls.insert(libc::SYS_socket, vec![equals(0, libc::AF_VSOCK as _)?]);
        Ok(calls)
    })
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Internet {
    Any,
    /// The one protocol whose connections Landlock can refuse.
    Tcp,
    None,
}

/// Without namespaces, the only way to withhold a kind of socket is to refuse to make one.
pub(super) fn limit_sockets(internet: Internet, are_unix_sockets_guarded: bool) -> io::Result<()> {
    if internet == Internet::Any && are_unix_sockets_guarded {
        return Ok(());
    }
    refuse(libc::EACCES, || {
        let mut calls = Calls::new();
        let mut sockets = Vec::new();
        let mut families = vec![libc::AF_UNIX, libc::AF_NETLINK];
        if internet == Internet::Tcp {
            for family in [libc::AF_INET, libc::AF_INET6] {
                families.push(family);
                let is_family = argument(0, SeccompCmpOp::Eq, family as _)?;
                // Each type but a stream has one of these bits.
                for bit in [2, 4, 8] {
                    sockets.push(SeccompRule::new(vec![is_family.clone(), has_bit(1, bit)?])?);
                }
                sockets.push(SeccompRule::new(
                    [vec![is_family], none_of(2, &[0, libc::IPPROTO_TCP])?].concat(),
                )?);
            }
            // Fast open connects while it sends, unseen by Landlock.
            for (call, flags) in
                [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)]
            {
                calls.insert(
                    call,
                    vec![SeccompRule::new(vec![has_bit(flags, libc::MSG_FASTOPEN as _)?])?],
                );
            }
        }
        if internet != Internet::Any {
            sockets.push(SeccompRule::new(none_of(0, &families)?)?);
        }
        if !are_unix_sockets_guarded {
            sockets.push(equals(0, libc::AF_UNIX as _)?);
        }
        calls.insert(libc::SYS_socket, sockets);
        Ok(calls)
    })
}

/// From now on these calls wait for an answer from whoever holds the returned
/// descriptor.
pub(super) fn pass_on(calls: &[i64]) -> io::Result<OwnedFd> {
    // seccompiler has no such action, so another stands in for it.
    let stand_in = SeccompAction::Trace(0);
    let calls = calls.iter().map(|call| (*call, Vec::new())).collect();
    let mut program = compile(calls, stand_in.clone()).map_err(io::Error::other)?;
    let stand_in = ((libc::BPF_RET | libc::BPF_K) as u16, u32::from(stand_in));
    for instruction in
        program.iter_mut().filter(|instruction| (instruction.code, instruction.k) == stand_in)
    {
        instruction.k = libc::SECCOMP_RET_USER_NOTIF;
    }
    let filter =
        libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr().cast() };
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the program has the kernel's layout and outlives the call, which returns a new
    // descriptor.
    unsafe {
        let calls =
            check(libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &filter))?;
        Ok(OwnedFd::from_raw_fd(calls as i32))
    }
}

fn refuse(error: i32, calls: impl FnOnce() -> Result<Calls, BackendError>) -> io::Result<()> {
    let program = calls().and_then(|calls| compile(calls, SeccompAction::Errno(error as u32)));
    seccompiler::apply_filter(&program.map_err(io::Error::other)?).map_err(io::Error::other)
}

fn compile(mut calls: Calls, action: SeccompAction) -> Result<BpfProgram, BackendError> {
    if cfg!(target_arch = "x86_64") {
        calls.extend(calls.clone().into_iter().map(|(call, rules)| (call | X32_BIT, rules)));
    }
    SeccompFilter::new(calls, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?
        .try_into()
}

fn has_bit(index: u8, bit: u32) -> Result<SeccompCondition, BackendError> {
    argument(index, SeccompCmpOp::MaskedEq(bit.into()), bit)
}

fn none_of(index: u8, values: &[i32]) -> Result<Vec<SeccompCondition>, BackendError> {
    values.iter().map(|&value| argument(index, SeccompCmpOp::Ne, value as _)).collect()
}

fn equals(index: u8, value: u32) -> Result<SeccompRule, BackendError> {
    SeccompRule::new(vec![argument(index, SeccompCmpOp::Eq, value)?])
}

fn argument(
    index: u8,
    comparison: SeccompCmpOp,
    value: u32,
) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value.into())
}
