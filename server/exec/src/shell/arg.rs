//! One argument of a command, after expansion.

use super::budget::ITEM;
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

    /// What a copy costs of the judge's budget.
    pub fn cost(&self) -> usize {
        match self {
            Self::Names(text, trees) => text.len() + trees.iter().map(Tree::cost).sum::<usize>(),
            Self::Known(text) | Self::Unknown(text) => ITEM + text.len(),
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Known(text) | Self::Names(text, _) | Self::Unknown(text) => text,
        }
    }
}
