//! Files, searches, symbols and processes of a workspace. Nothing here knows of models or front ends.

pub mod budget;
pub mod documents;
pub mod entry;
pub mod paths;
pub mod position;
pub mod syntax;
pub mod text;
pub mod view;
pub mod walk;
