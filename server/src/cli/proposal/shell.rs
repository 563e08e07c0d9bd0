//! `pinion proposal shell`: starting the process, waiting for it, and passing its exit code on.

use std::ffi::OsString;

use pinion_agent::{Engine, Error, Result, ShadowCommand};
use tokio::process::Command;

use super::report::conflict_line;
use crate::cli::output;
use crate::exit::Exit;

pub async fn run(engine: &Engine, only: Option<&str>, mut words: Vec<OsString>) -> Result<Exit> {
    let listing = engine.proposals(only).await?;
    output::warnings(&listing.warnings);
    let newest = listing.proposals.first();
    let conversation = only.or(newest.map(|proposal| proposal.conversation.as_str()));
    let is_interactive = words.is_empty();
    if is_interactive {
        let shell = std::env::var_os("SHELL").filter(|shell| !shell.is_empty());
        words.push(shell.unwrap_or_else(|| platform::DEFAULT_SHELL.into()));
    }
    let ShadowCommand { command, guard } = engine.shadow_command(conversation, &words).await?;
    match newest {
        None => output::progress("Nothing waits for review, so these are the files as they are."),
        Some(proposal) if listing.proposals.len() > 1 => output::progress(&format!(
            "{} conversations have changes. This is the newest, {}; --resume ID chooses another.",
            listing.proposals.len(),
            proposal.conversation
        )),
        Some(_) => {}
    }
    for line in newest.iter().flat_map(|proposal| &proposal.files).filter_map(conflict_line) {
        output::warnings([format!("{line} The shadow has the proposed version.")]);
    }
    if is_interactive {
        output::progress(
            "This shell is in a shadow of the workspace. What you change in the workspace here is \
             thrown away when you leave with `exit`.",
        );
    }
    let code = platform::run(Command::from(command)).await;
    drop(guard);
    match code.map_err(|error| Error::Failed(format!("Can't start the shell: {error}.")))? {
        0 => Ok(Exit::Done),
        // The code is the command's own, and none of Pinion's.
        code => std::process::exit(code),
    }
}

#[cfg(unix)]
mod platform {
    use std::os::unix::process::ExitStatusExt;

    use tokio::process::Command;
    use tokio::signal::unix::{SignalKind, signal};

    pub const DEFAULT_SHELL: &str = "/bin/sh";

    /// Outlives the command whatever the signal, so that the shadow is cleared away after it.
    pub async fn run(mut command: Command) -> std::io::Result<i32> {
        // The terminal sends these two to the command as well.
        let _keys = (signal(SignalKind::interrupt())?, signal(SignalKind::quit())?);
        let mut terminate = signal(SignalKind::terminate())?;
        let mut child = command.spawn()?;
        // Only now, so that the command still ignores hangups under `nohup`.
        let mut hangup = signal(SignalKind::hangup())?;
        let status = loop {
            let number = tokio::select! {
                status = child.wait() => break status?,
                _ = terminate.recv() => libc::SIGTERM,
                _ = hangup.recv() => libc::SIGHUP,
            };
            if let Some(id) = child.id().and_then(|id| libc::pid_t::try_from(id).ok()) {
                // SAFETY: takes two numbers. The child has not been reaped, so the id is its own.
                unsafe { libc::kill(id, number) };
            }
        };
        Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()))
    }
}

#[cfg(windows)]
mod platform {
    use tokio::process::Command;

    pub const DEFAULT_SHELL: &str = "cmd";

    pub async fn run(mut command: Command) -> std::io::Result<i32> {
        // The console sends Ctrl+C to the command as well.
        let _keys = tokio::signal::windows::ctrl_c()?;
        Ok(command.status().await?.code().unwrap_or(1))
    }
}
