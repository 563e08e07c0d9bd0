//! The real binary, driven as users and editors drive it. One module for each feature.

mod commands;
mod config;
mod knowledge;
mod models;
#[cfg(unix)]
mod permissions;
mod compaction;
mod conversations;
mod failures;
mod fix;
mod review;
mod run;
mod sandbox;
mod setup;
mod support;
mod symbols;
mod transport;
mod undo;
mod verify;
