//! Tells a person, or the parent process, how the slow steps are going.

use std::cell::Cell;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub struct Progress {
    print: Box<dyn Fn(&str)>,
    interval: Duration,
    last_printed: Cell<Instant>,
}

impl Progress {
    pub fn new(interval: Duration, print: impl Fn(&str) + 'static) -> Self {
        Self { print: Box::new(print), interval, last_printed: Cell::new(Instant::now()) }
    }

    /// Whole lines on stderr, which read well in a log and between another program's output.
    pub fn terminal() -> Self {
        let seconds = if io::stderr().is_terminal() { 3 } else { 10 };
        Self::new(Duration::from_secs(seconds), |message| {
            let _ = writeln!(io::stderr(), "{message}");
        })
    }

    pub fn json() -> Self {
        Self::new(Duration::from_secs(2), |message| {
            print_json(&json!({ "type": "progress", "message": message }))
        })
    }

    pub fn say(&self, message: &str) {
        self.last_printed.set(Instant::now());
        (self.print)(message);
    }

    /// Reports a position within a step, unless something was said a moment ago.
    pub fn advance(&self, step: &str, done: u64, total: u64) {
        if self.last_printed.get().elapsed() >= self.interval {
            self.say(&format!("{step}: {}% of {}", done * 100 / total.max(1), size(total)));
        }
    }
}

pub fn print_json(line: &Value) {
    // A parent that has stopped listening closes stdin too, which ends this process.
    let _ = writeln!(io::stdout(), "{line}");
}

pub fn size(bytes: u64) -> String {
    match bytes {
        ..1_000_000_000 => format!("{} MB", bytes.div_ceil(1_000_000)),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}
