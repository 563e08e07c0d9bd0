//! The prompt of a headless run: the argument, piped input, or both.

use std::io::{IsTerminal, Read};
use std::time::Duration;

use pinion_agent::{Error, Result};
use pinion_workspace::text;
use tokio::sync::oneshot;

use super::{output, pipeline};

/// Some launchers leave stdin open and never write to it.
const SILENCE: Duration = Duration::from_secs(3);
const MAX_BYTES: u64 = 8 << 20;

pub async fn prompt(argument: Option<String>) -> Result<String> {
    let piped = if std::io::stdin().is_terminal() {
        String::new()
    } else {
        read(argument.is_some()).await?
    };
    let parts: Vec<String> =
        argument.into_iter().chain([piped]).filter(|part| !part.trim().is_empty()).collect();
    if parts.is_empty() {
        return Err(Error::Usage(
            "There is no prompt. Give one as in `pinion run \"explain main.rs\"`, or pipe it in."
                .into(),
        ));
    }
    Ok(parts.join("\n\n"))
}

async fn read(may_be_silent: bool) -> Result<String> {
    let ((began, has_begun), (ended, has_ended)) = (oneshot::channel(), oneshot::channel());
    std::thread::spawn(move || {
        let (mut input, mut bytes) = (std::io::stdin().lock(), Vec::new());
        // An input that can't be read, such as a closed one, is an empty one.
        input.by_ref().take(1).read_to_end(&mut bytes).ok();
        began.send(()).ok();
        input.take(MAX_BYTES).read_to_end(&mut bytes).ok();
        ended.send(bytes).ok();
    });
    if may_be_silent && tokio::time::timeout(SILENCE, has_begun).await.is_err() {
        if !pipeline::feeds_stdin() {
            output::warnings([
                "nothing came on stdin for 3 s, so it is passed over. Redirect it from /dev/null to skip the wait.",
            ]);
            return Ok(String::new());
        }
        output::progress("Waiting for the piped input to end.");
    }
    let bytes = has_ended.await.unwrap_or_default();
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::Usage(
            "The input on stdin is over 8 MB. Save it in the workspace, and name the file instead."
                .into(),
        ));
    }
    let decoded = text::decode(&bytes)
        .ok_or_else(|| Error::Usage("The input on stdin is binary. Pipe in text.".into()))?;
    Ok(decoded.into_text())
}
