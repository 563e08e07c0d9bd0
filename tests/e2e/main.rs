//! The real binary, driven as users and editors drive it. One module for each feature.

mod knowledge;
mod models;
mod run;
mod setup;
mod support;
mod symbols;
mod undo;
