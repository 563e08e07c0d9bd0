//! Files, searches, symbols and processes of a workspace. Nothing here knows of models or front ends.

pub mod entry;
