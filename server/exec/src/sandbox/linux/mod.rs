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

use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};

use self::loopback::Listeners;
use self::seccomp::Internet;
use super::{Level, Plan};
use crate::sys::{self, context};

/// What root keeps, so that it can work on any user's files and test as another user.
const ROOT_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// The part of the sandbox that all commands share. Inside it they can signal and connect to each
/// other, so a server that one leaves behind can be used and killed by the next.
#[derive(Default)]
pub(crate) struct SharedSandbox {
    private_network: Option<OwnedFd>,
    listeners: Option<&'static Listeners>,
}

impl SharedSandbox {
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
        let mut shared = Self::default();
        if level == Level::Full {
            let network = namespaces::enter().map_err(context("user namespaces are not usable"))?;
            shared.private_network = Some(network);
        }
        rustix::thread::set_no_new_privs(true)?;
        if level == Level::Reduced {
            landlock::isolate_from_other_processes().map_err(context("Landlock"))?;
        }
        seccomp::refuse_escape_calls().map_err(context("seccomp"))?;
        if level == Level::Reduced && landlock::guards_ports() {
            shared.listeners = Listeners::shared();
        }
        Ok(shared)
    }

    /// Confines this process, and returns the command to replace it with.
    /// The supervisor passes the other end of its socket to [`Self::serve_port_calls`].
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
            } else if self.listeners.is_some()
                && let Ok(calls) = seccomp::pass_on_port_calls()
            {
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

    /// Runs in the supervisor: makes the `listen` and `connect` calls that seccomp passes on from
    /// the command, if it does.
    pub fn serve_port_calls(&self, command: &UnixStream) -> io::Result<()> {
        if let Some(listeners) = self.listeners
            && let Ok([calls]) = sys::receive_descriptors(command)
        {
            listeners.serve(calls)?;
        }
        Ok(())
    }
}

/// With no new privileges, `exec` cannot bring them back.
fn drop_capabilities() -> io::Result<()> {
    let permitted = capabilities(None)?.permitted;
    let kept =
        if sys::user_id() == 0 { permitted & ROOT_CAPABILITIES } else { CapabilitySet::empty() };
    let sets =
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    Ok(set_capabilities(None, sets)?)
}
