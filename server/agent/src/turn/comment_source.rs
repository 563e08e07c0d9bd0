//! The `pinion:` comment that asked for a turn.

use std::path::{Path, PathBuf};

use pinion_protocol::{ActionKind, ActionParams};
use pinion_workspace::text;

use crate::instruction_comment::{self, InstructionComment};

#[derive(Clone)]
pub(super) struct CommentSource {
    pub path: PathBuf,
    pub line: usize,
    pub instruction: String,
    /// How many comments in the file had this instruction. Fewer means that it was removed.
    pub count: usize,
}

impl CommentSource {
    /// The comment that an action came from, if it did.
    pub(super) fn of(action: &ActionParams, path: &Path, source: &str) -> Option<CommentSource> {
        if action.action != ActionKind::Edit {
            return None;
        }
        let instruction = action.instruction.clone()?;
        let line = action.lines.first as usize;
        let comment = InstructionComment::in_line(text::lines::split(source).nth(line)?.body)?;
        let count = instruction_comment::count(source, &instruction);
        if comment.instruction != instruction {
            return None;
        }
        Some(CommentSource { path: path.into(), line, instruction, count })
    }
}
