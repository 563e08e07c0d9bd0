//! The lines of denied files, to mask in what a program prints.

use std::collections::HashSet;
use std::fs::File;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_workspace::text;

use super::mask::{Secrets, line_digest};
use super::matcher::{Kind, Secret};
use super::rating::is_placeholder;

/// The lines of a larger denied file are masked only where they stand whole.
pub(super) const MAX_MATCHED_FILE_BYTES: u64 = 256 * 1024;
const MAX_MATCHED_BYTES: usize = 2 << 20;
/// How much of denied files is read for one search. A search of more is refused.
pub(crate) const MAX_SEARCHED_BYTES: u64 = 64 << 20;
/// At 8 bytes each. It is more than [`MAX_SEARCHED_BYTES`] can hold.
const MAX_DIGESTS: usize = 16_000_000;

/// What became of a file's lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    /// It is binary, or can't be read.
    NoLines,
    Masked,
    TooLarge,
}

/// The lines of one file: as text if it is small, and else as digests.
#[derive(Default)]
pub(super) struct FileLines {
    texts: Vec<String>,
    digests: Vec<u64>,
}

impl FileLines {
    /// A file of over `room` bytes is read only as far as shows whether it is text.
    pub fn read(path: &Path, room: u64) -> Result<FileLines, Outcome> {
        let file = File::open(path).map_err(|_| Outcome::NoLines)?;
        let size = file.metadata().map_err(|_| Outcome::NoLines)?.len();
        let mut lines = FileLines::default();
        let mut is_whole = true;
        let read = text::each_line(file, |line| {
            if size > room || lines.digests.len() == MAX_DIGESTS {
                is_whole = false;
                return ControlFlow::Break(());
            }
            let line = line.trim();
            if line.len() < 4 || (line.len() < 12 && is_placeholder(line)) {
                return ControlFlow::Continue(());
            }
            if size <= MAX_MATCHED_FILE_BYTES {
                lines.texts.push(line.to_owned());
            } else {
                lines.digests.push(line_digest(line));
            }
            ControlFlow::Continue(())
        });
        read.map_err(|_| Outcome::NoLines)?;
        if is_whole { Ok(lines) } else { Err(Outcome::TooLarge) }
    }
}

#[derive(Default)]
pub(super) struct Lines {
    matched: HashSet<String>,
    matched_bytes: usize,
    digests: Arc<Vec<u64>>,
}

impl Lines {
    pub fn add(&mut self, mut file: FileLines) -> Outcome {
        if self.matched_bytes >= MAX_MATCHED_BYTES {
            file.digests.extend(file.texts.drain(..).map(|line| line_digest(&line)));
        }
        if !file.digests.is_empty() {
            if self.digests.len() > MAX_DIGESTS && self.digests().len() > MAX_DIGESTS {
                return Outcome::TooLarge;
            }
            Arc::make_mut(&mut self.digests).append(&mut file.digests);
        }
        for line in file.texts {
            let length = line.len();
            if self.matched.insert(line) {
                self.matched_bytes += length;
            }
        }
        Outcome::Masked
    }

    /// Sorted, and each once.
    pub fn digests(&mut self) -> Arc<Vec<u64>> {
        if !self.digests.is_sorted_by(|a, b| a < b) {
            let digests = Arc::make_mut(&mut self.digests);
            digests.sort_unstable();
            digests.dedup();
        }
        self.digests.clone()
    }

    pub fn secrets(&self) -> Vec<Secret> {
        let kind = |line: &str| if line.len() < 8 { Kind::Line } else { Kind::Whole };
        self.matched.iter().map(|line| Secret { text: line.clone(), kind: kind(line) }).collect()
    }
}

/// `secrets`, and every line of these files.
pub(crate) fn lines_of(paths: &[PathBuf], mut secrets: Secrets) -> Secrets {
    let mut lines = Lines::default();
    for path in paths.iter().filter(|path| path.is_file()) {
        if let Ok(file) = FileLines::read(path, u64::MAX) {
            lines.add(file);
        }
    }
    secrets.line_digests.push(lines.digests());
    secrets.with(lines.secrets())
}
