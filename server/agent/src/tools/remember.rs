//! `remember`: a note for later conversations, added to the project's memory like any other edit.

use pinion_protocol::Access;
use pinion_workspace::entry::FileChange;
use pinion_workspace::{text, truncate};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Prepared, ToolError};
use crate::knowledge::rules::{MAX_FILE_BYTES, MEMORY_FILE};
use crate::turn::{Scope, Staged};
use pinion_config::permission::Effect;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Remember {
    /// One short fact that stands on its own.
    text: String,
}

impl BuiltIn for Remember {
    const NAME: &'static str = "remember";
    const DESCRIPTION: &'static str = "Add a note to the project's memory, which every later conversation is given. \
        Use it when the user asks you to remember something, or for a lasting fact that was hard to find. Never for \
        secrets, or for the progress of this task.";
    const ACCESS: Access = Access::Write;

    fn prepare(self, scope: &Scope) -> Result<Prepared, ToolError> {
        let note = scope.mask(&self.text).split_whitespace().collect::<Vec<_>>().join(" ");
        if note.is_empty() {
            return Err("The note is empty. Give the fact in `text`.".into());
        }
        let line = format!("- {}", note.strip_prefix("- ").unwrap_or(&note));
        let file = scope.roots().resolve(MEMORY_FILE)?;
        let path = file.real().to_owned();
        Ok(Prepared::new(note, vec![Effect::Write(file)], |call| async move {
            let before = call.view.entry(&path).map_err(|error| format!("{MEMORY_FILE} {error}."))?;
            let bytes = before.bytes().unwrap_or_default();
            let old =
                text::decode(bytes).ok_or_else(|| format!("{MEMORY_FILE} is not text. Tell the user."))?.into_text();
            if old.lines().any(|known| known.trim_end() == line) {
                return Ok("That is already in the memory.".into());
            }
            let gap = if old.is_empty() || old.ends_with('\n') { "" } else { "\n" };
            let new = format!("{old}{gap}{line}\n");
            if new.len() > MAX_FILE_BYTES {
                let limit = truncate::size(MAX_FILE_BYTES as u64);
                return Err(format!(
                    "The memory would pass its limit of {limit}. Edit {MEMORY_FILE} to merge or drop \
                    old notes, then try again."
                )
                .into());
            }
            let after = before.with_bytes(text::rewrite(bytes, &new)?);
            Ok(match call.edit(vec![FileChange { path, before, after }]).await? {
                Staged::Proposed => format!("Added to {MEMORY_FILE}, pending the user's review.").into(),
                Staged::Written => format!("Added to {MEMORY_FILE}.").into(),
            })
        }))
    }
}
