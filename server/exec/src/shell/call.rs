//! One run of a program.

use std::path::PathBuf;

use super::arg::Arg;
use super::judgement::Nature;
use super::state::State;
use super::tree::Tree;

// Reasons for `Call::mark_unsafe`.
pub const WRITES_OR_RUNS: &str = "can write files, run other code or read further files";
pub const UNKNOWN: &str = "names something that can't be known beforehand";

/// A program with its arguments, and what is found out about it.
pub struct Call<'a> {
    pub name: &'a str,
    pub args: &'a [Arg],
    pub state: &'a State,
    pub nature: Nature,
    /// The files whose names are all that it prints.
    pub names: Option<Vec<Tree>>,
}

impl Call<'_> {
    pub fn mark_unsafe(&mut self, word: &str, why: &'static str) {
        if self.nature == Nature::ReadOnly {
            self.nature = Nature::Unsafe { word: word.to_owned(), why };
        }
    }

    /// The path that an argument names. A command with an argument that can't be known is not
    /// read-only.
    pub fn path(&mut self, arg: &Arg) -> Option<PathBuf> {
        if arg.known().is_some_and(|text| text == "-" || is_stream(text)) {
            return None;
        }
        let path = arg.known().and_then(|text| self.state.path(text));
        if path.is_none() {
            self.mark_unsafe(arg.text(), UNKNOWN);
        }
        path
    }
}

/// Paths that are no files: using them reads and writes nothing that lasts.
pub fn is_stream(path: &str) -> bool {
    matches!(
        path,
        "/dev/null" | "/dev/zero" | "/dev/urandom" | "/dev/stdin" | "/dev/stdout" | "/dev/stderr"
    )
}
