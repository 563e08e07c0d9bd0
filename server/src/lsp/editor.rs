//! The core's `Editor` seam, over LSP.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use async_trait::async_trait;
use lsp_types::request::ApplyWorkspaceEdit;
use lsp_types::{
    ApplyWorkspaceEditParams, DocumentChanges, OneOf, OptionalVersionedTextDocumentIdentifier,
    TextDocumentEdit, WorkspaceEdit,
};
use pinion_agent::{BufferEdit, Editor};
use pinion_protocol::methods::{EditorDiagnostics, EditorLocate, EditorRename, EditorSave, Method};
use pinion_protocol::{
    Diagnostic, DiagnosticsParams, LocateResponse, Place, RenameSymbolParams, Replacement,
    SaveParams,
};
use pinion_workspace::position;
use tower_lsp::jsonrpc::ErrorCode;

use super::convert::edit_to_lsp;
use super::outgoing::{self, Wire};
use super::session::Session;

/// An editor that takes longer than this to answer is taken to have failed, so that no turn hangs
/// on it.
const PATIENCE: Duration = Duration::from_secs(30);
/// The problems that the editor already has are worth only a short wait: the model has not been
/// asked yet.
const PATIENCE_BEFORE_A_TURN: Duration = Duration::from_secs(5);

pub struct LspEditor(pub Arc<Session>);

impl LspEditor {
    async fn ask<M: Method + 'static>(
        &self,
        is_able: Option<bool>,
        params: M::Params,
    ) -> Result<M::Response, String> {
        if is_able != Some(true) {
            return Err(format!("This editor has no {}.", M::NAME));
        }
        let asking = outgoing::request::<Wire<M>>(&self.0.client, params);
        tokio::time::timeout(PATIENCE, asking).await.map_err(|_| "The editor did not answer.")?
    }

    fn files(&self, paths: &[PathBuf]) -> Vec<String> {
        paths.iter().filter_map(|path| self.0.uri(path)).map(|uri| self.0.file(&uri)).collect()
    }
}

pub struct DocumentEdit {
    pub path: PathBuf,
    /// The version that the ranges refer to.
    pub version: i32,
    pub ranges: Vec<position::TextEdit>,
}

/// Sends one `workspace/applyEdit`. The error completes "The editor did not apply the edit:".
pub async fn apply_edits(session: &Session, edits: Vec<DocumentEdit>) -> Result<(), String> {
    // Neovim prints the label, at every edit of a streaming reply.
    let label = session.has_panel().then(|| "Pinion".into());
    let params = ApplyWorkspaceEditParams { label, edit: workspace_edit(session, edits) };
    let applying = outgoing::try_request::<ApplyWorkspaceEdit>(&session.client, params);
    match applying.await {
        Ok(response) if response.applied => Ok(()),
        Ok(response) => Err(response.failure_reason.unwrap_or_else(|| "it refused".into())),
        Err(error) => {
            session
                .lacks_apply_edit
                .fetch_or(error.code == ErrorCode::MethodNotFound, Ordering::Relaxed);
            Err(error.message.into())
        }
    }
}

fn workspace_edit(session: &Session, edits: Vec<DocumentEdit>) -> WorkspaceEdit {
    let documents = edits.into_iter().filter_map(|edit| {
        Some((
            session.uri(&edit.path)?,
            edit.version,
            edit.ranges.into_iter().map(edit_to_lsp).collect::<Vec<_>>(),
        ))
    });
    if !session.checks_versions() {
        return WorkspaceEdit::new(documents.map(|(uri, _, ranges)| (uri, ranges)).collect());
    }
    let versioned = documents.map(|(uri, version, ranges)| TextDocumentEdit {
        text_document: OptionalVersionedTextDocumentIdentifier::new(uri, version),
        edits: ranges.into_iter().map(OneOf::Left).collect(),
    });
    WorkspaceEdit {
        document_changes: Some(DocumentChanges::Edits(versioned.collect())),
        ..WorkspaceEdit::default()
    }
}

#[async_trait]
impl Editor for LspEditor {
    async fn apply(&self, edits: &[BufferEdit]) -> Result<(), String> {
        let session = &self.0;
        if !session.has_panel() {
            edits.iter().for_each(|edit| session.plain.typing.expect(&edit.path, &edit.after));
        }
        let in_ranges = |edit: &BufferEdit| DocumentEdit {
            path: edit.path.clone(),
            version: edit.version,
            ranges: position::edits(&edit.before, &edit.after, session.encoding),
        };
        let applying = apply_edits(session, edits.iter().map(in_ranges).collect());
        tokio::time::timeout(PATIENCE, applying).await.map_err(|_| "it did not answer")?
    }

    fn can_apply(&self) -> bool {
        self.0.can_apply()
    }

    fn can_save(&self) -> bool {
        self.0.options.save == Some(true)
    }

    async fn save(&self, paths: &[PathBuf]) {
        self.ask::<EditorSave>(self.0.options.save, SaveParams { files: self.files(paths) })
            .await
            .ok();
    }

    async fn diagnostics(&self, paths: &[PathBuf], settle: bool) -> Option<Vec<Diagnostic>> {
        let params = DiagnosticsParams { files: self.files(paths), settle };
        let asking = self.ask::<EditorDiagnostics>(self.0.options.diagnostics, params);
        let patience = if settle { PATIENCE } else { PATIENCE_BEFORE_A_TURN };
        Some(tokio::time::timeout(patience, asking).await.ok()?.ok()?.diagnostics)
    }

    fn knows_symbols(&self) -> bool {
        self.0.options.navigation == Some(true)
    }

    async fn locate(&self, place: Place) -> Option<LocateResponse> {
        self.ask::<EditorLocate>(self.0.options.navigation, place).await.ok()
    }

    async fn rename(&self, place: Place, new_name: String) -> Result<Vec<Replacement>, String> {
        Ok(self
            .ask::<EditorRename>(self.0.options.navigation, RenameSymbolParams { place, new_name })
            .await?
            .edits)
    }
}
