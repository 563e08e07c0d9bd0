//! Files, searches, symbols and processes of a workspace. Nothing here knows of models or front
//! ends.

pub mod atomic;
mod cache_log;
pub mod change_set;
pub mod checkpoint;
pub mod copy;
pub mod diff;
pub mod disk;
pub mod documents;
pub mod entry;
pub mod git;
pub mod index;
pub mod merge;
pub mod paths;
pub mod position;
pub mod proposal;
pub mod rank;
pub mod read;
pub mod repository;
pub mod search;
mod snapshot;
pub mod stamp;
pub mod store;
pub mod syntax;
pub mod text;
pub mod transaction;
pub mod truncate;
pub mod view;
pub mod walk;
