//! The lines that a reply's code block replaces, in an action such as "Fix this".

use std::ops::Range;
use std::path::PathBuf;

use pinion_workspace::entry::Entry;

#[derive(Clone)]
pub(crate) struct RewriteTarget {
    pub path: PathBuf,
    /// The file as the model knows it. What the user types meanwhile is merged in.
    pub base: Entry,
    pub extent: Extent,
}

/// The lines that the model was asked for, and what it may give in their place. Lines count from
/// zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Extent {
    pub lines: Range<usize>,
    /// These lines with the code around them that the model was shown.
    pub shown: Range<usize>,
    /// The line of the cursor or the problem, if Pinion chose the lines around it.
    pub focus: Option<usize>,
    /// What stands before a selection on its first line.
    pub before: String,
    /// What stands after a selection on its last line.
    pub after: String,
}
