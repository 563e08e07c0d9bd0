//! A second run of this executable that forks a supervisor for each command.
//!
//! It is small and has one thread, so forking it is quick and safe. There is one for commands
//! outside the sandbox and one inside, which holds what sandboxed commands share: their loopback,
//! and their view of each other.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use parking_lot::Mutex;

use super::descendants::{self, Descendants, GRACE};
use super::{START_TIMEOUT, supervisor};
use crate::sandbox::{Enclosure, Level};
use crate::sys::{self, receive_descriptors, send_descriptors};

const FLAG: &str = "--launch-commands";
const READY: u8 = 0;

static LAUNCHERS: Mutex<[Option<Launcher>; 3]> = Mutex::new([None, None, None]);

struct Launcher {
    socket: UnixStream,
    process: Child,
}

/// Hands over a control socket and three streams. A launcher that is missing or has died is started
/// first.
pub(super) fn submit(level: Level, descriptors: [BorrowedFd<'_>; 4]) -> io::Result<()> {
    let slot = &mut LAUNCHERS.lock()[level as usize];
    if slot.as_ref().is_some_and(|launcher| send_descriptors(&launcher.socket, descriptors).is_ok())
    {
        return Ok(());
    }
    send_descriptors(&slot.insert(Launcher::start(level)?).socket, descriptors)
}

impl Launcher {
    fn start(level: Level) -> io::Result<Self> {
        // On Linux this name still works after an upgrade has replaced the file.
        let executable = if cfg!(target_os = "linux") {
            "/proc/self/exe".into()
        } else {
            std::env::current_exe()?
        };
        let (socket, theirs) = UnixStream::pair()?;
        let process = Command::new(executable)
            .arg0("pinion")
            .args([FLAG, level.name()])
            .current_dir("/")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let mut launcher = Self { socket, process };
        launcher.socket.set_read_timeout(Some(START_TIMEOUT))?;
        let mut answer = [0; 512];
        let length = launcher.socket.read(&mut answer)?;
        match &answer[..length] {
            [READY] => Ok(launcher),
            [] => Err(io::Error::other("the launcher of commands ended as it started")),
            problem => Err(io::Error::other(String::from_utf8_lossy(problem))),
        }
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        // It has usually died already, and only needs reaping.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

pub(in crate::process) fn helper_main() {
    let mut args = std::env::args_os().skip(1);
    if args.next().is_none_or(|flag| flag != FLAG) {
        return;
    }
    let level = args.next().and_then(|name| Level::from_name(name.to_str()?));
    sys::exit(if level.is_some_and(|level| serve(level).is_ok()) { 0 } else { 1 })
}

fn serve(level: Level) -> io::Result<()> {
    close_inherited_descriptors();
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    sys::redirect(&std::fs::File::open("/dev/null")?, libc::STDIN_FILENO)?;
    // Out of reach of Ctrl-C and of whoever kills Pinion's process group.
    sys::new_session()?;
    sys::set_signal(libc::SIGPIPE, libc::SIG_IGN);

    let enclosure = Enclosure::enter(level).inspect_err(|problem| {
        let _ = socket.write_all(problem.to_string().as_bytes());
    })?;
    descendants::adopt_orphans();
    sys::set_signal(libc::SIGCHLD, libc::SIG_IGN);
    socket.write_all(&[READY])?;

    while let Ok([control, stdin, stdout, stderr]) = receive_descriptors(&socket) {
        // SAFETY: this process has one thread. If the fork fails, Pinion sees the control socket
        // close.
        if unsafe { libc::fork() } == 0 {
            drop(socket);
            let result = supervisor::supervise(control.into(), [stdin, stdout, stderr], &enclosure);
            sys::exit(i32::from(result.is_err()));
        }
    }
    // The supervisors do this themselves, unless something has killed one.
    Descendants::default().end(2 * GRACE, || {});
    Ok(())
}

/// What Pinion's parent left open would otherwise reach every command, past the sandbox.
fn close_inherited_descriptors() {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > libc::STDERR_FILENO) {
        // SAFETY: nothing in this process owns a descriptor yet.
        unsafe { libc::close(descriptor) };
    }
}
