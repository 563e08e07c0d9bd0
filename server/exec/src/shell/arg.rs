//! One argument of a command, after expansion.

use super::tree::Tree;

#[derive(Debug, Clone, PartialEq)]
pub enum Arg {
    Known(String),
    /// The names of files from these trees, as `find` prints them.
    Names(String, Vec<Tree>),
    /// As written.
    Unknown(String),
}

impl Arg {
    pub fn known(&self) -> Option<&str> {
        match self {
            Self::Known(text) => Some(text),
            _ => None,
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Known(text) | Self::Names(text, _) | Self::Unknown(text) => text,
        }
    }
}
