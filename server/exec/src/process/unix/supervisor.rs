//! The parent of one command: starts it, reports its end, holds it to its limits, and ends what is
//! left of it.

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::Started;
use super::descendants::{self, Descendants, GRACE};
use crate::process::End;
use crate::process::launch::{Input, Launch, Report};
use crate::sandbox::{Enclosure, Limits};
use crate::sys::{self, check};

const ENDING_SIGNALS: [i32; 4] = [libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGQUIT];

static WAKE_UP: AtomicI32 = AtomicI32::new(-1);
static IS_TOLD_TO_END: AtomicBool = AtomicBool::new(false);

pub(super) fn supervise(
    mut control: UnixStream,
    streams: [OwnedFd; 3],
    enclosure: &Enclosure,
) -> io::Result<()> {
    descendants::adopt_orphans();
    let signals = catch_signals()?;
    let launch = read_launch(&mut control)?;
    let shell = start(&launch, streams, enclosure).map_err(|problem| problem.to_string());
    send::<Started>(&control, &shell.clone().map(drop));
    let Ok(shell) = shell else { return Ok(()) };

    let limits = launch.sandbox.map(|plan| plan.limits()).unwrap_or_default();
    let mut tree = Descendants::of_session(shell);
    if watch(&control, &signals, shell, &mut tree, limits) {
        tree.end(GRACE, || while let Reaped::One(..) = reap() {});
    }
    Ok(())
}

/// Returns whether processes are left that must be ended.
fn watch(
    control: &UnixStream,
    signals: &UnixStream,
    shell: i32,
    tree: &mut Descendants,
    limits: Limits,
) -> bool {
    let started = Instant::now();
    let needs_counting = limits != Limits::default() || !descendants::ORPHANS_ARE_ADOPTED;
    let mut pause = Duration::from_millis(20);
    loop {
        if wait(control, signals, needs_counting.then_some(pause)) {
            return true;
        }
        let mut end = None;
        let has_children = loop {
            match reap() {
                Reaped::One(pid, how) if pid == shell => end = Some(how),
                Reaped::One(..) => {}
                Reaped::NoneEnded => break true,
                Reaped::NoneLeft => break false,
            }
        };
        let has_survivors =
            has_children || (!descendants::ORPHANS_ARE_ADOPTED && !tree.list().is_empty());
        if has_survivors && needs_counting {
            let counting = Instant::now();
            if let Some(limit) = tree.exceeded(limits) {
                tree.end(Duration::ZERO, || while let Reaped::One(..) = reap() {});
                send(control, &Report { end: End::LimitHit(limit), has_survivors: false });
                return false;
            }
            // Look less often as the command ages, and never for more than a fiftieth of the time.
            let by_age = (started.elapsed() / 50)
                .clamp(Duration::from_millis(20), Duration::from_millis(250));
            pause = by_age.max((counting.elapsed() * 50).min(Duration::from_millis(500)));
        }
        if let Some(end) = end {
            send(control, &Report { end, has_survivors });
        }
        if !has_survivors {
            return false;
        }
    }
}

/// Sleeps until a signal or `pause`. Returns whether the tree is to be ended.
fn wait(control: &UnixStream, mut signals: &UnixStream, pause: Option<Duration>) -> bool {
    let mut watched = [control, signals].map(|socket| libc::pollfd {
        fd: socket.as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    });
    // SAFETY: the array has the two entries that the call is told of.
    unsafe {
        libc::poll(watched.as_mut_ptr(), 2, pause.map_or(-1, |pause| pause.as_millis() as i32))
    };
    while signals.read(&mut [0; 64]).is_ok_and(|length| length > 0) {}
    watched[0].revents != 0 || IS_TOLD_TO_END.load(Ordering::Relaxed)
}

enum Reaped {
    One(i32, End),
    NoneEnded,
    NoneLeft,
}

fn reap() -> Reaped {
    let mut status = 0;
    // SAFETY: `status` is a valid place to write to.
    match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
        0 => Reaped::NoneEnded,
        ..0 => Reaped::NoneLeft,
        pid if libc::WIFSIGNALED(status) => {
            Reaped::One(pid, End::Signalled(libc::WTERMSIG(status)))
        }
        pid => Reaped::One(pid, End::Exited(libc::WEXITSTATUS(status))),
    }
}

/// The socket becomes readable with each signal.
fn catch_signals() -> io::Result<UnixStream> {
    extern "C" fn on_signal(signal: i32) {
        if signal != libc::SIGCHLD {
            IS_TOLD_TO_END.store(true, Ordering::Relaxed);
        }
        // SAFETY: `write` may be called in a handler, and the descriptor is never closed.
        unsafe { libc::write(WAKE_UP.load(Ordering::Relaxed), [0_u8].as_ptr().cast(), 1) };
    }
    let (reader, writer) = UnixStream::pair()?;
    reader.set_nonblocking(true)?;
    writer.set_nonblocking(true)?;
    WAKE_UP.store(std::os::fd::IntoRawFd::into_raw_fd(writer), Ordering::Relaxed);
    for signal in ENDING_SIGNALS.into_iter().chain([libc::SIGCHLD]) {
        sys::set_signal(signal, on_signal as extern "C" fn(i32) as libc::sighandler_t);
    }
    Ok(reader)
}

fn read_launch(control: &mut UnixStream) -> io::Result<Launch> {
    let mut length = [0; size_of::<usize>()];
    control.read_exact(&mut length)?;
    let mut body = vec![0; usize::from_ne_bytes(length)];
    control.read_exact(&mut body)?;
    postcard::from_bytes(&body).map_err(io::Error::other)
}

fn send<T: Serialize>(mut control: &UnixStream, message: &T) {
    if let Ok(line) = serde_json::to_string(message) {
        // If Pinion has gone, the next `wait` finds that out.
        let _ = control.write_all((line + "\n").as_bytes());
    }
}

/// Returns the process id once the program is running.
fn start(launch: &Launch, streams: [OwnedFd; 3], enclosure: &Enclosure) -> io::Result<i32> {
    let (mut problems, mut problem_writer) = io::pipe()?;
    let (to_command, to_supervisor) = UnixStream::pair()?;
    // SAFETY: this process has one thread.
    let pid = check(unsafe { libc::fork() })?;
    if pid == 0 {
        if let Err(problem) = become_command(launch, streams, enclosure, &to_supervisor) {
            let _ = problem_writer.write_all(problem.to_string().as_bytes());
        }
        sys::exit(0);
    }
    drop((streams, problem_writer, to_supervisor));
    enclosure.attend(&to_command)?;
    let mut problem = String::new();
    problems.read_to_string(&mut problem)?;
    if problem.is_empty() { Ok(pid) } else { Err(io::Error::other(problem)) }
}

fn become_command(
    launch: &Launch,
    streams: [OwnedFd; 3],
    enclosure: &Enclosure,
    supervisor: &UnixStream,
) -> io::Result<()> {
    // With no controlling terminal, a prompt on /dev/tty fails instead of waiting.
    sys::new_session()?;
    descendants::die_with_parent();
    for (stream, number) in streams.iter().zip(0..) {
        sys::redirect(stream, number)?;
    }
    if launch.input == Input::Terminal {
        // SAFETY: this request takes a number, not a pointer.
        check(unsafe { libc::ioctl(libc::STDIN_FILENO, libc::TIOCSCTTY as _, 0) })?;
    }
    let mut command = match &launch.sandbox {
        Some(plan) => enclosure
            .confine(plan, &launch.program, supervisor)
            .map_err(sys::context("setting up the sandbox"))?,
        None => Command::new(&launch.program),
    };
    if launch.program.is_empty() {
        return Ok(());
    }
    std::env::set_current_dir(&launch.cwd).map_err(sys::context(launch.cwd.display()))?;
    let error = command.args(&launch.args).env_clear().envs(launch.env.iter().cloned()).exec();
    Err(match error.kind() {
        io::ErrorKind::ArgumentListTooLong => {
            io::Error::other("it is too long; put it in a script and run that")
        }
        _ => sys::context(launch.program.display())(error),
    })
}
