//! Writing to the terminal or a pipe. A closed pipe is passed over, and text can't carry escape codes to a terminal.

use std::io::{IsTerminal, Write};

use crate::wording::harmless;

/// A line of the answer, on stdout.
pub fn answer(text: &str) {
    write_line(std::io::stdout().lock(), &harmless(text));
}

/// Text that a program will read back, such as a patch: unchanged in a pipe or a file.
pub fn exact(text: &str) {
    if std::io::stdout().is_terminal() { answer(text) } else { write_line(std::io::stdout().lock(), text) }
}

pub fn json(value: &impl serde::Serialize) {
    if let Ok(line) = serde_json::to_string(value) {
        write_line(std::io::stdout().lock(), &line);
    }
}

/// A line of progress or a warning, on stderr.
pub fn progress(text: &str) {
    write_line(std::io::stderr().lock(), &harmless(text));
}

fn write_line(mut stream: impl Write, text: &str) {
    let line = format!("{}\n", text.strip_suffix('\n').unwrap_or(text));
    stream.write_all(line.as_bytes()).and_then(|()| stream.flush()).ok();
}
