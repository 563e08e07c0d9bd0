//! The core's `Editor` seam, over LSP.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use lsp_types::request::ApplyWorkspaceEdit;
use lsp_types::{
    ApplyWorkspaceEditParams, DocumentChanges, OneOf, OptionalVersionedTextDocumentIdentifier, TextDocumentEdit,
    TextEdit, WorkspaceEdit,
};
use pinion_agent::{BufferEdit, Editor};
use pinion_protocol::methods::{EditorDiagnostics, EditorLocate, EditorRename, EditorSave, Method};
use pinion_protocol::{
    Diagnostic, DiagnosticsParams, LocateResponse, Place, RenameSymbolParams, Replacement, SaveParams,
};
use pinion_workspace::position;

use super::outgoing::{self, Wire};
use super::session::Session;

/// An editor that takes longer than this to answer is taken to have failed, so that no turn hangs on it.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct LspEditor(pub Arc<Session>);

impl LspEditor {
    async fn ask<M: Method + 'static>(&self, is_able: Option<bool>, params: M::Params) -> Result<M::Response, String> {
        if is_able != Some(true) {
            return Err(format!("This editor has no {}.", M::NAME));
        }
        let asking = outgoing::request::<Wire<M>>(&self.0.client, params);
        tokio::time::timeout(PATIENCE, asking).await.map_err(|_| "The editor did not answer.")?
    }

    fn files(&self, paths: &[PathBuf]) -> Vec<String> {
        paths.iter().filter_map(|path| self.0.uri(path)).map(|uri| self.0.file(&uri)).collect()
    }

    fn workspace_edit(&self, edits: &[BufferEdit]) -> WorkspaceEdit {
        let session = &self.0;
        let documents = edits.iter().filter_map(|edit| {
            let ranges = position::edits(&edit.before, &edit.after, session.encoding).into_iter().map(to_lsp);
            Some((session.uri(&edit.path)?, edit.version, ranges.collect::<Vec<_>>()))
        });
        let abilities = session.capabilities.workspace.as_ref().and_then(|workspace| workspace.workspace_edit.as_ref());
        if abilities.and_then(|abilities| abilities.document_changes) != Some(true) {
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
}

fn to_lsp(edit: position::TextEdit) -> TextEdit {
    let at = |place: position::Position| lsp_types::Position::new(place.line, place.character);
    TextEdit::new(lsp_types::Range::new(at(edit.range.start), at(edit.range.end)), edit.text)
}

#[async_trait]
impl Editor for LspEditor {
    async fn apply(&self, edits: &[BufferEdit]) -> Result<(), String> {
        let params = ApplyWorkspaceEditParams { label: Some("Pinion".into()), edit: self.workspace_edit(edits) };
        let applying = outgoing::request::<ApplyWorkspaceEdit>(&self.0.client, params);
        let response = tokio::time::timeout(PATIENCE, applying).await.map_err(|_| "it did not answer")??;
        if response.applied { Ok(()) } else { Err(response.failure_reason.unwrap_or_else(|| "it refused".into())) }
    }

    fn can_save(&self) -> bool {
        self.0.options.save == Some(true)
    }

    async fn save(&self, paths: &[PathBuf]) {
        self.ask::<EditorSave>(self.0.options.save, SaveParams { files: self.files(paths) }).await.ok();
    }

    async fn diagnostics(&self, paths: &[PathBuf], settle: bool) -> Option<Vec<Diagnostic>> {
        let params = DiagnosticsParams { files: self.files(paths), settle };
        Some(self.ask::<EditorDiagnostics>(self.0.options.diagnostics, params).await.ok()?.diagnostics)
    }

    fn knows_symbols(&self) -> bool {
        self.0.options.navigation == Some(true)
    }

    async fn locate(&self, place: Place) -> Option<LocateResponse> {
        self.ask::<EditorLocate>(self.0.options.navigation, place).await.ok()
    }

    async fn rename(&self, place: Place, new_name: String) -> Result<Vec<Replacement>, String> {
        Ok(self.ask::<EditorRename>(self.0.options.navigation, RenameSymbolParams { place, new_name }).await?.edits)
    }
}
