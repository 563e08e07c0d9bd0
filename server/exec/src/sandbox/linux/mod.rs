//! The sandbox on Linux: Landlock and seccomp, and at the full level namespaces and mounts too.

mod landlock;
mod loopback;
mod mounts;
mod namespaces;
mod seccomp;

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;

use self::loopback::Listeners;
use self::seccomp::Internet;
use super::{Level, Plan};
use crate::sys::{self, check, context};

/// What root keeps, so that it can work on any user's files and test as another user:
/// CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID and NET_BIND_SERVICE.
const ROOT_CAPABILITIES: u32 =
    1 << 0 | 1 << 1 | 1 << 3 | 1 << 4 | 1 << 5 | 1 << 6 | 1 << 7 | 1 << 10;

/// The part of the sandbox that all commands share. Inside it they can signal and connect to each
/// other, so a server that one leaves behind can be used and killed by the next.
#[derive(Default)]
pub(crate) struct Enclosure {
    private_network: Option<OwnedFd>,
    listeners: Option<&'static Listeners>,
}

impl Enclosure {
    /// The process must have one thread. At the full level this returns in a new process, for which
    /// the old one waits.
    pub fn enter(level: Level) -> io::Result<Self> {
        if level == Level::None {
            return Ok(Self::default());
        }
        if landlock::version() < 1 {
            return Err(io::Error::other(
                "this kernel has no Landlock; it needs Linux 5.13, with Landlock turned on",
            ));
        }
        let private_network = (level == Level::Full).then(namespaces::enter).transpose();
        let private_network = private_network.map_err(context("user namespaces are not usable"))?;
        sys::prctl(libc::PR_SET_NO_NEW_PRIVS, 1)?;
        if level == Level::Reduced {
            landlock::keep_from_other_processes().map_err(context("Landlock"))?;
        }
        seccomp::close_side_doors().map_err(context("seccomp"))?;
        let listeners =
            (level == Level::Reduced && landlock::guards_ports()).then(Listeners::shared).flatten();
        Ok(Self { private_network, listeners })
    }

    /// Confines this process, and returns the command to replace it with.
    /// The supervisor passes the other end of its socket to [`attend`](Self::attend).
    pub fn confine(
        &self,
        plan: &Plan,
        program: &OsStr,
        supervisor: &UnixStream,
    ) -> io::Result<Command> {
        if plan.level == Level::None {
            return Ok(Command::new(program));
        }
        if let Some(private_network) = &self.private_network {
            // The mounts come first, while the machine's sockets are still listed.
            mounts::arrange(plan).map_err(context("mounts"))?;
            if !plan.network {
                namespaces::join_network(private_network)?;
            }
        } else {
            let internet = if plan.network {
                Internet::Any
            } else if let Some(Ok(calls)) = self.listeners.map(|_| seccomp::pass_on_port_calls()) {
                sys::send_descriptors(supervisor, [calls.as_fd()])?;
                Internet::Tcp
            } else {
                Internet::None
            };
            seccomp::limit_sockets(internet, landlock::guards_sockets())
                .map_err(context("seccomp"))?;
        }
        landlock::restrict(plan).map_err(context("Landlock"))?;
        drop_capabilities()?;
        Ok(Command::new(program))
    }

    /// Does, in the supervisor, what a started command cannot do for itself.
    pub fn attend(&self, command: &UnixStream) -> io::Result<()> {
        match self.listeners.map(|listeners| (listeners, sys::receive_descriptors(command))) {
            Some((listeners, Ok([calls]))) => listeners.serve(calls),
            _ => Ok(()),
        }
    }
}

/// With no new privileges, `exec` cannot bring them back.
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let mut header = [VERSION_3, 0];
    // Effective, permitted and inheritable, for the low 32 capabilities and then the high.
    let mut sets = [0_u32; 6];
    // SAFETY: both arrays have the layout that this version of the call expects.
    check(unsafe { libc::syscall(libc::SYS_capget, header.as_mut_ptr(), sets.as_mut_ptr()) })?;
    let kept = if sys::user_id() == 0 { sets[1] & ROOT_CAPABILITIES } else { 0 };
    sets = [kept, kept, 0, 0, 0, 0];
    // SAFETY: as above.
    check(unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), sets.as_ptr()) }).map(drop)
}
