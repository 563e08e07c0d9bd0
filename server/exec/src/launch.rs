//! What Pinion asks of the platform to start a process tree, and what it hears back.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::outcome::End;

/// `Plan` is the sandbox's plan. It is a parameter because the sandbox itself sends a launch, to
/// find out which level works, and so lies above this module.
#[derive(Serialize, Deserialize)]
pub struct Launch<Plan> {
    /// Empty to try the sandbox and run nothing.
    pub program: OsString,
    pub args: Vec<OsString>,
    pub cwd: OsString,
    pub env: Vec<(OsString, OsString)>,
    pub input: Input,
    pub sandbox: Option<Plan>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Input {
    Nothing,
    Pipe,
    Terminal,
}

/// The first process has ended, or a limit has ended them all.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Report {
    pub end: End,
    pub has_survivors: bool,
}
