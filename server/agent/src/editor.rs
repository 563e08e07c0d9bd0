//! The seam for what only an editor can give. Open buffers reach the core through `Documents`.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use pinion_protocol::{Diagnostic, LocateResponse, Place, Replacement};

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
    /// Applies the edits as one undo step. Success is not believed until `Documents` shows the new text.
    async fn apply(&self, edits: &[BufferEdit]) -> Result<(), String>;

    /// False once the editor has turned out to take no edits. Its clean documents are then edited on disk.
    fn can_apply(&self) -> bool {
        true
    }

    /// For an editor that reports no typing: brings these files up to date in `Documents`, before a tool uses them.
    async fn refresh(&self, _paths: &[PathBuf]) {}

    fn can_save(&self) -> bool {
        false
    }

    async fn save(&self, _paths: &[PathBuf]) {}

    /// The problems in these files, or in all if none is named. With `settle` the files have just changed.
    async fn diagnostics(&self, _paths: &[PathBuf], _settle: bool) -> Option<Vec<Diagnostic>> {
        None
    }

    /// Whether `locate` and `rename` can work.
    fn knows_symbols(&self) -> bool {
        false
    }

    /// Definitions and references from the language's own server.
    async fn locate(&self, _place: Place) -> Option<LocateResponse> {
        None
    }

    /// The edits of a rename from the language's own server, not applied.
    async fn rename(&self, _place: Place, _new_name: String) -> Result<Vec<Replacement>, String> {
        Err("This editor can't rename symbols.".into())
    }
}
