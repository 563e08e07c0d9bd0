//! Starts a process tree on Unix.
//!
//! Pinion sends a command's streams and a control socket to the [`launcher`], which forks a
//! [`supervisor`] for it. When Pinion's end of that socket closes, for whatever reason, the
//! supervisor ends the tree.

mod descendants;
mod launcher;
mod supervisor;

use std::fs::File;
use std::io::{self, BufRead, Write};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::ptr::null_mut;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::unix::pipe;

use super::Error;
use super::launch::{Input, Launch, Reader, Report, Spawned, Writer};
use crate::sandbox::{Level, Plan};
use crate::sys::{check, set_close_on_exec};
pub(super) use launcher::helper_main;

const START_TIMEOUT: Duration = Duration::from_secs(30);
const TERMINAL_ROWS: u16 = 50;
const TERMINAL_COLUMNS: u16 = 200;

/// The supervisor's first line. Each later line is a [`Report`].
type Started = Result<(), String>;

pub(super) struct Tree(Lines<BufReader<tokio::net::UnixStream>>);

impl Tree {
    /// None once every process has gone. Safe to cancel.
    pub async fn next(&mut self) -> Option<Report> {
        serde_json::from_str(&self.0.next_line().await.ok()??).ok()
    }

    pub async fn end(&mut self) {
        // This fails only if the supervisor has already gone.
        let _ = self.0.get_mut().get_mut().shutdown().await;
    }
}

pub(super) async fn spawn(launch: Launch) -> Result<Spawned, Error> {
    let (theirs, stdin, stdout, stderr) = streams(launch.input)?;
    let (control, their_control) = UnixStream::pair()?;
    let level = launch.sandbox.as_ref().map_or(Level::None, Plan::level);
    launcher::submit(
        level,
        [their_control.as_fd(), theirs[0].as_fd(), theirs[1].as_fd(), theirs[2].as_fd()],
    )?;
    drop((theirs, their_control));

    control.set_nonblocking(true)?;
    let mut lines = BufReader::new(tokio::net::UnixStream::from_std(control)?).lines();
    let start = async {
        lines.get_mut().write_all(&encode(&launch)?).await?;
        lines.next_line().await
    };
    let line = tokio::time::timeout(START_TIMEOUT, start).await.map_err(io::Error::from)??;
    started(line).map_err(Error::Start)?;
    Ok(Spawned { tree: Tree(lines), stdin, stdout, stderr })
}

/// Goes through the whole set-up of `plan`, and runs nothing.
pub(crate) fn try_sandbox(plan: Plan) -> io::Result<()> {
    let (mut control, theirs) = UnixStream::pair()?;
    let null = File::open("/dev/null")?;
    launcher::submit(plan.level(), [theirs.as_fd(), null.as_fd(), null.as_fd(), null.as_fd()])?;
    drop(theirs);
    control.set_read_timeout(Some(START_TIMEOUT))?;
    control.write_all(&encode(&Launch {
        cwd: "/".into(),
        sandbox: Some(plan),
        ..Launch::default()
    })?)?;
    started(io::BufReader::new(control).lines().next().transpose()?).map_err(io::Error::other)
}

fn encode(launch: &Launch) -> io::Result<Vec<u8>> {
    let body = postcard::to_stdvec(launch).map_err(io::Error::other)?;
    Ok([&body.len().to_ne_bytes()[..], &body].concat())
}

fn started(line: Option<String>) -> Started {
    let answer = line.and_then(|line| serde_json::from_str(&line).ok());
    answer.unwrap_or_else(|| Err("its supervisor ended without an answer".into()))
}

/// The command's three streams, and our ends of them.
fn streams(input: Input) -> io::Result<([OwnedFd; 3], Writer, Reader, Reader)> {
    if input == Input::Terminal {
        let (ours, theirs) = terminal()?;
        let stdin = Box::new(pipe::Sender::from_owned_fd_unchecked(ours.try_clone()?)?);
        let stdout = Box::new(pipe::Receiver::from_owned_fd_unchecked(ours)?);
        return Ok((
            [theirs.try_clone()?, theirs.try_clone()?, theirs],
            stdin,
            stdout,
            Box::new(tokio::io::empty()),
        ));
    }
    let (their_stdin, stdin): (OwnedFd, Writer) = if input == Input::Pipe {
        let (theirs, ours) = io::pipe()?;
        (theirs.into(), Box::new(pipe::Sender::from_owned_fd(ours.into())?))
    } else {
        (File::open("/dev/null")?.into(), Box::new(tokio::io::sink()))
    };
    let ((stdout, their_stdout), (stderr, their_stderr)) = (io::pipe()?, io::pipe()?);
    let stdout = Box::new(pipe::Receiver::from_owned_fd(stdout.into())?);
    let stderr = Box::new(pipe::Receiver::from_owned_fd(stderr.into())?);
    Ok(([their_stdin, their_stdout.into(), their_stderr.into()], stdin, stdout, stderr))
}

/// Our end, which does not block, and the command's.
fn terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let (mut ours, mut theirs) = (0, 0);
    let mut size = libc::winsize {
        ws_row: TERMINAL_ROWS,
        ws_col: TERMINAL_COLUMNS,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    // SAFETY: the pointers are valid or null, and on success both descriptors are new and ours
    // alone.
    let (ours, theirs) = unsafe {
        check(libc::openpty(&mut ours, &mut theirs, null_mut(), null_mut(), &raw mut size))?;
        (OwnedFd::from_raw_fd(ours), OwnedFd::from_raw_fd(theirs))
    };
    set_close_on_exec(&ours)?;
    set_close_on_exec(&theirs)?;
    // SAFETY: changes a flag of an open descriptor.
    check(unsafe { libc::fcntl(ours.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) })?;
    Ok((ours, theirs))
}
