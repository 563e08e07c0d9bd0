//! Seccomp's part: the few system calls that would lead round the rest of the sandbox.

use std::collections::BTreeMap;
use std::io;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

/// On x86-64 a call with this bit in its number is the same call of the x32 interface.
const X32_BIT: i64 = 0x4000_0000;
const X32_IOCTL: i64 = 514;

/// A call is refused if any of its rules matches, or if it has none.
type Refusals = BTreeMap<i64, Vec<SeccompRule>>;

/// The kernel's key store, typing into a terminal, a virtual machine's host, and io_uring, which seccomp cannot see.
pub(super) fn close_side_doors() -> io::Result<()> {
    refuse(libc::EPERM, || {
        let whole = [libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key, libc::SYS_io_uring_setup];
        let mut refusals: Refusals = whole.into_iter().map(|call| (call, Vec::new())).collect();
        let typing = vec![equals(1, libc::TIOCSTI as _)?, equals(1, libc::TIOCLINUX as _)?];
        if cfg!(target_arch = "x86_64") {
            refusals.insert(X32_IOCTL, typing.clone());
        }
        refusals.insert(libc::SYS_ioctl, typing);
        refusals.insert(libc::SYS_socket, vec![equals(0, libc::AF_VSOCK as _)?]);
        Ok(refusals)
    })
}

/// Without namespaces, the only way to withhold a kind of socket is to refuse to make one.
pub(super) fn limit_sockets(has_network: bool, are_unix_sockets_guarded: bool) -> io::Result<()> {
    if has_network && are_unix_sockets_guarded {
        return Ok(());
    }
    refuse(libc::EACCES, || {
        let mut rules = Vec::new();
        if !has_network {
            let other_than = [libc::AF_UNIX, libc::AF_NETLINK].map(|family| argument(0, SeccompCmpOp::Ne, family as _));
            rules.push(SeccompRule::new(other_than.into_iter().collect::<Result<_, _>>()?)?);
        }
        if !are_unix_sockets_guarded {
            rules.push(equals(0, libc::AF_UNIX as _)?);
        }
        Ok(Refusals::from([(libc::SYS_socket, rules)]))
    })
}

fn refuse(error: i32, refusals: impl FnOnce() -> Result<Refusals, BackendError>) -> io::Result<()> {
    let compile = || -> Result<BpfProgram, BackendError> {
        let mut refusals = refusals()?;
        if cfg!(target_arch = "x86_64") {
            refusals.extend(refusals.clone().into_iter().map(|(call, rules)| (call | X32_BIT, rules)));
        }
        let architecture = std::env::consts::ARCH.try_into()?;
        SeccompFilter::new(refusals, SeccompAction::Allow, SeccompAction::Errno(error as u32), architecture)?.try_into()
    };
    seccompiler::apply_filter(&compile().map_err(io::Error::other)?).map_err(io::Error::other)
}

fn equals(index: u8, value: u32) -> Result<SeccompRule, BackendError> {
    SeccompRule::new(vec![argument(index, SeccompCmpOp::Eq, value)?])
}

fn argument(index: u8, comparison: SeccompCmpOp, value: u32) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value.into())
}
