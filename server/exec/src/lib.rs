//! Running commands: judging a command line, confining it, and supervising its processes.

pub mod process;
pub mod sandbox;
pub mod shell;
#[cfg(unix)]
mod sys;
