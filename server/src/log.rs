//! The log that `PINION_LOG` turns on. It goes to stderr, with secrets masked.

use std::io::{self, Write};

use pinion_config::secrets;
use tracing_subscriber::EnvFilter;

pub fn start() {
    let Ok(filter) = EnvFilter::try_from_env("PINION_LOG") else { return };
    // Reporting that stderr is closed, on stderr, would panic.
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(|| MaskedStderr)
        .log_internal_errors(false)
        .init();
}

/// The formatter writes each event in one call, so no secret is split between two.
struct MaskedStderr;

impl Write for MaskedStderr {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(event);
        io::stderr().write_all(secrets::known().mask(&text).as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}
