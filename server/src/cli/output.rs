//! Writing to the terminal or a pipe. A closed pipe is passed over, and text can't carry escape
//! codes to a terminal.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use pinion_agent::{Engine, Error, Result};
use pinion_config::secrets::{self, Secrets};

use super::Exit;
use crate::interrupts::Interrupts;
use crate::wording::harmless;

/// After an interrupt, how long a line may wait for a reader that has stopped reading.
const READER_PATIENCE: Duration = Duration::from_secs(2);

static WRITES_BEGUN: AtomicU64 = AtomicU64::new(0);
static WRITES_ENDED: AtomicU64 = AtomicU64::new(0);
static STDOUT_FAULT: OnceLock<io::Error> = OnceLock::new();

/// A line of the answer, on stdout.
pub fn answer(text: &str) {
    to_stdout(&harmless(&known_values().mask(text)));
}

/// Text that a program will read back, such as a patch: unchanged in a pipe or a file.
pub fn exact(text: &str) {
    if io::stdout().is_terminal() { answer(text) } else { to_stdout(text) }
}

pub fn json(value: &impl serde::Serialize) {
    let Ok(mut line) = serde_json::to_string(value) else { return };
    let secrets = known_values();
    // Masking the line itself could break an escape or a number.
    if secrets.mask(&line) != line {
        let Ok(mut value) = serde_json::to_value(value) else { return };
        secrets.mask_json(&mut value);
        line = value.to_string();
    }
    // JSON allows these as they are, but a terminal obeys some of them, and Python splits lines at
    // the others.
    let is_special = |character| matches!(character, '\u{80}'..='\u{9f}' | '\u{2028}' | '\u{2029}');
    if line.contains(is_special) {
        let escape =
            |it: char| if is_special(it) { format!("\\u{:04x}", u32::from(it)) } else { it.into() };
        line = line.chars().map(escape).collect();
    }
    to_stdout(&line);
}

/// A line of progress, on stderr.
pub fn progress(text: &str) {
    write_line(io::stderr(), &harmless(&known_values().mask(text))).ok();
}

/// A diff as it may be printed. Warns if that is no longer a patch.
pub fn masked_diff(engine: &Engine, diff: String) -> String {
    if diff.is_empty() {
        return diff;
    }
    let Cow::Owned(masked) = engine.secrets().mask(&diff) else { return diff };
    progress(
        "warning: Secrets are masked in the diff, so don't apply it as a patch. To write the edits, \
         use --approve edits or `pinion proposal accept`.",
    );
    masked
}

/// The agent masks what it reads. This catches a value that came another way, as in an error.
fn known_values() -> Secrets {
    secrets::known().without_patterns()
}

pub fn warnings(warnings: impl IntoIterator<Item = impl Display>) {
    warnings.into_iter().for_each(|warning| progress(&format!("warning: {warning}")));
}

/// Fails if some of the answer was lost, as on a full disk. A reader that left wanted no more of
/// it.
pub fn check() -> Result<()> {
    let Some(fault) = STDOUT_FAULT.get() else { return Ok(()) };
    Err(Error::Failed(format!("The output can't be written: {fault}. Send it somewhere else.")))
}

/// Listens for interrupts in a command that prints. One that is stuck on a full pipe can't act on
/// them, so the process then ends without its last lines.
pub fn interrupts() -> Result<Interrupts> {
    let mut own = Interrupts::listen()?;
    tokio::spawn(async move {
        own.next().await;
        loop {
            let begun = WRITES_BEGUN.load(Ordering::SeqCst);
            tokio::time::sleep(READER_PATIENCE).await;
            if WRITES_ENDED.load(Ordering::SeqCst) < begun {
                std::process::exit(Exit::Interrupted as i32);
            }
        }
    });
    Interrupts::listen()
}

fn to_stdout(text: &str) {
    if let Some(fault) =
        write_line(io::stdout(), text).err().filter(|fault| fault.kind() != ErrorKind::BrokenPipe)
    {
        STDOUT_FAULT.set(fault).ok();
    }
}

fn write_line(mut stream: impl Write, text: &str) -> io::Result<()> {
    let line = format!("{}\n", text.strip_suffix('\n').unwrap_or(text));
    WRITES_BEGUN.fetch_add(1, Ordering::SeqCst);
    let written = stream.write_all(line.as_bytes()).and_then(|()| stream.flush());
    WRITES_ENDED.fetch_add(1, Ordering::SeqCst);
    written
}
