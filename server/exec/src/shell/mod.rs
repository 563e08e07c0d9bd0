//! Works out what a shell command would do, without running it.
//!
//! [`judge`] finds every simple command in a script, says whether each only reads, and lists the
//! paths that they touch. It knows no rules: the caller decides what may be read and what has been
//! allowed. Whatever it is unsure of, it reports as such, and never as read-only.

mod command;
mod filters;
mod git;
mod glob;
mod options;
mod programs;
mod readers;
mod redirect;
mod repository;
mod script;

mod search;
mod tree;
mod word;

use std::path::{Path, PathBuf};

pub use programs::is_secret_name;
pub use repository::{GitRead, git_dirs};
pub use tree::Tree;

/// A longer script is not parsed.
const MAX_SCRIPT_BYTES: usize = 100_000;

#[derive(Debug, Default)]
pub struct Judgement {
    pub parts: Vec<Part>,
    pub uses: Vec<Use>,
    /// Some part may print a piece or an encoding of a line that it reads, which masking would not
    /// recognise.
    pub reshapes_lines: bool,
}

/// One simple command, without the wrappers and assignments that change nothing of what it can do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    /// Expanded where that is possible, and otherwise as written.
    pub words: Vec<String>,
    /// Where it runs, if that is known.
    pub dir: Option<PathBuf>,
    pub nature: Nature,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Nature {
    ReadOnly,
    /// A program that may do anything.
    Program {
        /// How many words say what kind of command this is, as in `npm test`. `None` where every
        /// word matters.
        prefix: Option<usize>,
        /// It installs packages or talks to a git remote.
        needs_network: bool,
    },
    /// A harmless program that one of its words makes write, run code or read something unknown.
    Unsafe {
        word: String,
        why: &'static str,
    },
    /// Shell that is not understood, and why.
    Unparsed(&'static str),
}

/// What happens to a path. Paths are absolute, and their links have not been followed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Use {
    /// Its contents may be printed or copied.
    Read(PathBuf),
    /// Only names and sizes are seen.
    List(PathBuf),
    /// The files under a folder are read.
    Search(Tree),
    /// The files under a folder get new names.
    Copy(Tree),
    /// Git reads a repository.
    Git(GitRead),
    /// The shell writes to it.
    Redirect(PathBuf),
    /// A program writes or removes it.
    Change(PathBuf),
    /// Git notes a branch's name or upstream in this config file.
    BranchSettings(PathBuf),
    /// An unknown program is given it.
    Mention(PathBuf),
}

/// Judges a POSIX or bash script that starts in `dir`. Globs are expanded against the disk.
pub fn judge(script: &str, dir: &Path) -> Judgement {
    let mut judge = script::Judge::default();
    if script.len() > MAX_SCRIPT_BYTES {
        judge.unparsed("it is longer than 100,000 bytes");
    } else {
        judge.script(script, &script::State::starting_in(dir));
    }
    judge.found
}

/// Judges a script for a shell that is not parsed, such as PowerShell. Only plain words mean the
/// same there.
pub fn judge_foreign(script: &str, dir: &Path) -> Judgement {
    let mut found = judge(script, dir);
    if !script.chars().all(|c| c.is_ascii_alphanumeric() || " -_./=".contains(c)) {
        found.parts.push(Part {
            words: Vec::new(),
            dir: None,
            nature: Nature::Unparsed("the shell is not a POSIX one"),
        });
    }
    found
}

/// Splits a rule such as `git commit -m "a b"` into words. Nothing is expanded.
pub fn split_words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for c in text.chars() {
        match (quote, c) {
            (None, '"' | '\'') => (quote, word) = (Some(c), word.or(Some(String::new()))),
            (None, _) if c.is_whitespace() => words.extend(word.take()),
            (Some(open), _) if open == c => quote = None,
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    words
}

/// Words as one line for a person to read, with control characters made visible.
pub fn join_words(words: &[String]) -> String {
    let shown = words.iter().map(|word| match word {
        _ if word.contains(char::is_control) => format!("{word:?}"),
        _ if word.is_empty() || word.contains(' ') => format!("'{word}'"),
        _ => word.clone(),
    });
    shown.collect::<Vec<_>>().join(" ")
}
