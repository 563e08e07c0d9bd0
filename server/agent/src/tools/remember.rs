//! `remember`: a note for later conversations, added to the project's memory like any other edit.

use pinion_config::permission::Effect;
use pinion_protocol::Access;
use pinion_workspace::entry::FileChange;
use pinion_workspace::{text, truncate};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Prepared, ToolEnv, ToolError, register};

pub(crate) const MEMORY_FILE: &str = ".agents/memory/MEMORY.md";
/// The most that the model is given of the memory, or of any other file of rules.
pub(crate) const MAX_RULES_BYTES: usize = 32 << 10;

#[derive(Deserialize, JsonSchema)]
struct Remember {
    /// One short fact that stands on its own.
    text: String,
}

register!(Remember);

impl BuiltIn for Remember {
    const NAME: &'static str = "remember";
    const DESCRIPTION: &'static str = "Add a note to the project's memory, which every later conversation is given. \
        Use it when the user asks you to remember something, or for a lasting fact that was hard to find. Never for \
        secrets, or for the progress of this task.";
    const ACCESS: Access = Access::Write;

    fn prepare(self, env: &ToolEnv) -> Result<Prepared, ToolError> {
        let note = env.mask(&self.text).split_whitespace().collect::<Vec<_>>().join(" ");
        if note.is_empty() {
            return Err("The note is empty. Give the fact in `text`.".into());
        }
        let line = format!("- {}", note.strip_prefix("- ").unwrap_or(&note));
        let file = env.roots().resolve(MEMORY_FILE)?;
        let path = file.real().to_owned();
        Ok(Prepared::new(note, vec![Effect::Write(file)], |context| async move {
            let before =
                context.env.view.entry(&path).map_err(|error| format!("{MEMORY_FILE} {error}."))?;
            let bytes = before.bytes().unwrap_or_default();
            let raw = context.env.roots().raw_file(&path, bytes);
            let old = raw
                .decode()
                .ok_or_else(|| format!("{MEMORY_FILE} is not text. Tell the user."))?
                .into_text();
            if old.lines().any(|known| known.trim_end() == line) {
                return Ok("That is already in the memory.".into());
            }
            let gap = if old.is_empty() || old.ends_with('\n') { "" } else { "\n" };
            let new = format!("{old}{gap}{line}\n");
            if new.len() > MAX_RULES_BYTES {
                let limit = truncate::size(MAX_RULES_BYTES as u64);
                return Err(format!(
                    "The memory would pass its limit of {limit}. Edit {MEMORY_FILE} to merge or drop \
                    old notes, then try again."
                )
                .into());
            }
            let after = before.with_bytes(text::rewrite(raw, &new)?);
            let staged = context.edits.stage(vec![FileChange { path, before, after }]).await?;
            let pending = if staged.is_proposed { ", pending the user's review" } else { "" };
            Ok(staged.report(format!("Added to {MEMORY_FILE}{pending}.")))
        }))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::tools::testing::Workbench;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_note_is_proposed_once() {
        let bench = Workbench::new(&[(".agents/memory/MEMORY.md", "- Use tabs.")]);
        let note = json!({ "text": "Tests need\n  a database." });

        bench.call("remember", note.clone()).await.unwrap();
        let again = bench.call("remember", note).await.unwrap();

        assert_eq!(again.text, "That is already in the memory.");
        let proposed = bench.proposed(".agents/memory/MEMORY.md").await;
        assert_eq!(proposed, "- Use tabs.\n- Tests need a database.\n");
        assert_eq!(bench.on_disk(".agents/memory/MEMORY.md"), "- Use tabs.");
    }
}
