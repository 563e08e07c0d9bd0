//! A fix that has been asked for, with what is needed to tell later whether it worked.

use std::ops::Range;
use std::path::PathBuf;

use pinion_protocol::{ActionParams, Diagnostic};

pub(crate) struct UncheckedFix {
    /// Its diagnostics are the problems to be fixed.
    pub action: ActionParams,
    pub path: PathBuf,
    /// The text that the model was to fix, and the lines that it was sent.
    pub source: String,
    pub lines: Range<usize>,
    /// The text in the editor at that time, and all of its problems if the editor reports them.
    pub editor_text: String,
    pub editor_problems: Option<Vec<Diagnostic>>,
    /// How often it was tried again because the editor still showed a problem.
    pub follow_ups: u32,
}
