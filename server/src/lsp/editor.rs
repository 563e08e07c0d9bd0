//! Implements the core's `Editor` and `LanguageService` over LSP.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pinion_agent::{BufferEdit, Editor, LanguageService};
use pinion_protocol::methods::{
    EditorDiagnostics, EditorLocate, EditorMoved, EditorReformats, EditorRename, EditorSave, Method,
};
use pinion_protocol::{
    Diagnostic, DiagnosticsParams, LocateResponse, MovedParams, Place, RenameSymbolParams,
    Replacement, SaveParams,
};
use pinion_workspace::position;

use super::edits::{DocumentEdit, apply_edits};
use super::outgoing::{self, Wire};
use super::session::Session;
use super::standard_client::StandardClient;

/// An editor that takes longer than this to answer is taken to have failed, so that no turn hangs
/// on it.
const TIMEOUT: Duration = Duration::from_secs(30);
/// The problems that the editor already has are worth only a short wait: the model has not been
/// asked yet.
const TIMEOUT_BEFORE_A_TURN: Duration = Duration::from_secs(5);

pub struct LspEditor {
    pub session: Arc<Session>,
    pub standard: Arc<StandardClient>,
}

impl LspEditor {
    async fn ask<M: Method + 'static>(
        &self,
        is_able: Option<bool>,
        params: M::Params,
    ) -> Result<M::Response, String> {
        if is_able != Some(true) {
            return Err(format!("This editor has no {}.", M::NAME));
        }
        let asking = outgoing::request::<Wire<M>>(&self.session.client, params);
        tokio::time::timeout(TIMEOUT, asking).await.map_err(|_| "The editor did not answer.")?
    }

    fn files(&self, paths: &[PathBuf]) -> Vec<String> {
        paths
            .iter()
            .filter_map(|path| self.session.uri(path))
            .map(|uri| self.session.file(&uri))
            .collect()
    }
}

#[async_trait]
impl Editor for LspEditor {
    async fn apply(&self, edits: &[BufferEdit]) -> Result<(), String> {
        let session = &self.session;
        if !session.has_panel() {
            for edit in edits {
                self.standard.typing.expect(&edit.path, &edit.after);
            }
        }
        let in_ranges = |edit: &BufferEdit| DocumentEdit {
            path: edit.path.clone(),
            version: edit.version,
            ranges: position::edits(&edit.before, &edit.after, session.encoding),
        };
        let applying = apply_edits(session, edits.iter().map(in_ranges).collect());
        tokio::time::timeout(TIMEOUT, applying).await.map_err(|_| "it did not answer")?
    }

    fn can_apply(&self) -> bool {
        self.session.can_apply()
    }

    fn can_save(&self) -> bool {
        self.session.options.save == Some(true)
    }

    async fn reformats(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let params = SaveParams { files: self.files(paths) };
        let answer = self.ask::<EditorReformats>(self.session.options.reformats, params).await;
        let files = answer.map(|answer| answer.files).unwrap_or_default();
        let is_named = |path: &&PathBuf| {
            self.files(std::slice::from_ref(*path)).iter().any(|file| files.contains(file))
        };
        paths.iter().filter(is_named).cloned().collect()
    }

    async fn save(&self, paths: &[PathBuf]) {
        self.ask::<EditorSave>(self.session.options.save, SaveParams { files: self.files(paths) })
            .await
            .ok();
    }

    async fn moved(&self, from: &Path, to: &Path) {
        if self.session.has_panel()
            && let Ok([from, to]) = <[_; 2]>::try_from(self.files(&[from.into(), to.into()]))
        {
            let moved = MovedParams { from, to };
            self.session.client.send_notification::<Wire<EditorMoved>>(moved).await;
        }
    }
}

#[async_trait]
impl LanguageService for LspEditor {
    async fn diagnostics(&self, paths: &[PathBuf], settle: bool) -> Option<Vec<Diagnostic>> {
        let params = DiagnosticsParams { files: self.files(paths), settle };
        let asking = self.ask::<EditorDiagnostics>(self.session.options.diagnostics, params);
        let limit = if settle { TIMEOUT } else { TIMEOUT_BEFORE_A_TURN };
        Some(tokio::time::timeout(limit, asking).await.ok()?.ok()?.diagnostics)
    }

    async fn fresh_diagnostics(&self, path: &Path) -> Option<Vec<Diagnostic>> {
        // Most language servers check only what is open, and withdraw its problems when it closes.
        self.session.documents.get(path)?;
        let params = DiagnosticsParams { files: self.files(&[path.into()]), settle: true };
        let asking = self.ask::<EditorDiagnostics>(self.session.options.diagnostics, params);
        let response = asking.await.ok()?;
        if response.unchecked.is_some_and(|files| !files.is_empty()) {
            return None;
        }
        Some(response.diagnostics)
    }

    fn knows_symbols(&self) -> bool {
        self.session.options.navigation == Some(true)
    }

    async fn locate(&self, place: Place) -> Option<LocateResponse> {
        self.ask::<EditorLocate>(self.session.options.navigation, place).await.ok()
    }

    async fn rename(&self, place: Place, new_name: String) -> Result<Vec<Replacement>, String> {
        Ok(self
            .ask::<EditorRename>(
                self.session.options.navigation,
                RenameSymbolParams { place, new_name },
            )
            .await?
            .edits)
    }
}
