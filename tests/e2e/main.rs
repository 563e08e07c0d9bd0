//! The real binary, driven as users and editors drive it. One module for each feature.

mod knowledge;
mod run;
mod support;
mod symbols;
mod undo;
