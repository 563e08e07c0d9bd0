//! What only an editor can do: apply an edit to a buffer, and save it. Open buffers reach the core
//! through `Documents`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

/// A new text for an open document.
#[derive(Clone, Debug)]
pub struct BufferEdit {
    pub path: PathBuf,
    /// The version that `before` is the text of.
    pub version: i32,
    pub before: Arc<str>,
    pub after: String,
}

/// Every method but `apply` has a default for an editor that lacks the ability.
#[async_trait]
pub trait Editor: Send + Sync {
    /// Applies the edits as one undo step. Success is not believed until `Documents` shows the new
    /// text.
    async fn apply(&self, edits: &[BufferEdit]) -> Result<(), String>;

    /// False once the editor has turned out to take no edits. Its clean documents are then edited
    /// on disk.
    fn can_apply(&self) -> bool {
        true
    }

    /// For an editor that reports no typing: brings these files up to date in `Documents`, before a
    /// tool uses them.
    async fn refresh(&self, _paths: &[PathBuf]) {}

    fn can_save(&self) -> bool {
        false
    }

    /// Those of the open documents that the editor can't save without running a formatter.
    async fn reformats(&self, _paths: &[PathBuf]) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Saves the documents as they are, with no formatter.
    async fn save(&self, _paths: &[PathBuf]) {}

    /// An open document's file has been renamed.
    async fn moved(&self, _from: &Path, _to: &Path) {}
}
