//! An edit that a `pinion:` comment asked for takes the comment away, whether or not the model thought of it.

use std::path::{Path, PathBuf};

use pinion_protocol::{ActionKind, ActionParams};
use pinion_workspace::entry::{Entry, FileChange};
use pinion_workspace::text;

use super::{Scope, route};
use crate::Result;
use crate::instruction_comment::{self, InstructionComment};

#[derive(Clone)]
pub(crate) struct Source {
    path: PathBuf,
    line: usize,
    instruction: String,
    /// How many comments of the file said the same. With fewer, this one has gone.
    count: usize,
}

impl Source {
    /// The comment that an action came from, if it did.
    pub(super) fn of(action: &ActionParams, path: &Path, source: &str) -> Option<Source> {
        let instruction = action.instruction.clone().filter(|_| action.action == ActionKind::Edit)?;
        let line = action.lines.first as usize;
        let comment = InstructionComment::in_line(text::lines::split(source).nth(line)?.body)?;
        let count = instruction_comment::count(source, &instruction);
        (comment.instruction == instruction).then(|| Source { path: path.into(), line, instruction, count })
    }
}

/// The file without the turn's comment. Nothing if there is none to remove.
pub(super) fn removed(scope: &Scope, file: &Entry) -> Option<Entry> {
    let Source { line, instruction, count, .. } = scope.turn.tally.lock().comment.clone()?;
    let old =
        text::decode(file.bytes()?).filter(|old| instruction_comment::count(old.text(), &instruction) >= count)?;
    let new = instruction_comment::remove(old.text(), &instruction, line)?;
    Some(file.with_bytes(text::rewrite(file.bytes()?, &new).ok()?))
}

/// After the model's own edits by tool.
pub(super) async fn remove_after_tools(scope: &Scope) -> Result<()> {
    let change = || {
        let path =
            Some(scope.turn.tally.lock()).filter(|tally| tally.edited && tally.called_tools)?.comment.clone()?.path;
        let before = scope.view.entry(&path).ok()?;
        Some(FileChange { path, after: removed(scope, &before)?, before })
    };
    match change() {
        Some(change) => route::run_rewrite(scope, change).await,
        None => Ok(()),
    }
}
