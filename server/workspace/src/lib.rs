//! Files, searches, symbols and processes of a workspace. Nothing here knows of models or front ends.

pub mod budget;
mod cache_log;
pub mod change_set;
pub mod checkpoint;
pub mod copy;
pub mod diff;
pub mod documents;
pub mod entry;
pub mod git;
pub mod index;
pub mod land;
pub mod merge;
pub mod paths;
pub mod position;
pub mod process;
pub mod proposal;
pub mod rank;
pub mod read;
pub mod sandbox;
pub mod search;
pub mod shell;
mod snapshot;
pub mod stamp;
pub mod store;
pub mod syntax;
#[cfg(unix)]
mod sys;
pub mod text;
pub mod view;
pub mod walk;
