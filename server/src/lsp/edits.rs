//! Sends edits to the editor with `workspace/applyEdit`.

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use lsp_types::request::ApplyWorkspaceEdit;
use lsp_types::{
    ApplyWorkspaceEditParams, DocumentChanges, OneOf, OptionalVersionedTextDocumentIdentifier,
    TextDocumentEdit, WorkspaceEdit,
};
use pinion_workspace::position;
use tower_lsp::jsonrpc::ErrorCode;

use super::convert::edit_to_lsp;
use super::outgoing;
use super::session::Session;

pub struct DocumentEdit {
    pub path: PathBuf,
    /// The version that the ranges refer to.
    pub version: i32,
    pub ranges: Vec<position::TextEdit>,
}

/// Sends one `workspace/applyEdit`. The error completes "The editor did not apply the edit:".
pub async fn apply_edits(session: &Session, edits: Vec<DocumentEdit>) -> Result<(), String> {
    // Neovim prints the label, at every edit of a streaming reply.
    let label = if session.has_panel() { Some("Pinion".into()) } else { None };
    let params = ApplyWorkspaceEditParams { label, edit: workspace_edit(session, edits) };
    let applying = outgoing::try_request::<ApplyWorkspaceEdit>(&session.client, params);
    match applying.await {
        Ok(response) if response.applied => Ok(()),
        Ok(response) => Err(response.failure_reason.unwrap_or_else(|| "it refused".into())),
        Err(error) => {
            if error.code == ErrorCode::MethodNotFound {
                session.lacks_apply_edit.store(true, Ordering::Relaxed);
            }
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
