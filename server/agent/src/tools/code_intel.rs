//! What is known of the code: the index, and a language service's diagnostics, references and
//! renames.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_protocol::{Diagnostic, LocateResponse, Place, Replacement, Severity};
use pinion_workspace::index::Index;
use pinion_workspace::paths::ResolvedPath;
use pinion_workspace::{syntax, truncate};
use tokio_util::sync::CancellationToken;

use super::ToolEnv;
use crate::error::Result;
use crate::session::Workspace;

const MAX_DESCRIBED: usize = 100;
const MAX_MESSAGE_BYTES: usize = 1_000;

pub(crate) struct CodeIntel {
    workspace: Arc<Workspace>,
    env: ToolEnv,
    cancel: CancellationToken,
}

impl CodeIntel {
    pub fn new(workspace: &Arc<Workspace>, env: &ToolEnv, cancel: CancellationToken) -> CodeIntel {
        CodeIntel { workspace: workspace.clone(), env: env.clone(), cancel }
    }

    pub fn index(&self) -> &Index {
        self.workspace.index(&self.env.config)
    }

    /// The path of a file as a language service names it.
    pub fn resolve(&self, file: &str) -> Result<ResolvedPath> {
        self.workspace.resolve(file)
    }

    /// Errors and warnings in these files, or in all, gravest first. Files that the model may not
    /// see are left out. Gives `None` if no language service reports problems.
    pub async fn problems(&self, paths: &[PathBuf], settle: bool) -> Option<Vec<Diagnostic>> {
        let asking = self.workspace.language_service()?.diagnostics(paths, settle);
        let mut problems = self.cancel.run_until_cancelled(asking).await??;
        problems.retain(|problem| {
            if problem.severity <= Severity::Info {
                return false;
            }
            let Ok(path) = self.resolve(&problem.file) else { return false };
            let was_asked_for = paths.is_empty() || paths.iter().any(|asked| asked == path.real());
            was_asked_for && self.env.policy.may_show(path.real())
        });
        problems.sort_by_key(|problem| Reverse(problem.severity));
        Some(problems)
    }

    pub fn describe_problems(&self, problems: &[Diagnostic]) -> String {
        let mut lines = Vec::new();
        for problem in problems.iter().take(MAX_DESCRIBED) {
            let name = self
                .resolve(&problem.file)
                .map(|path| self.env.display(path.real()))
                .unwrap_or_default();
            let line = u64::from(problem.line) + 1;
            let severity = format!("{:?}", problem.severity).to_lowercase();
            let message = self.env.mask(&problem.message);
            let message = truncate::shorten(&message, MAX_MESSAGE_BYTES);
            let source =
                problem.source.as_ref().map(|source| format!(" [{source}]")).unwrap_or_default();
            lines.push(format!("{name}:{line}: {severity}: {message}{source}"));
        }
        if problems.len() > MAX_DESCRIBED {
            lines.push(format!("… and {} more", problems.len() - MAX_DESCRIBED));
        }
        lines.join("\n")
    }

    /// Where `name` stands on a line, counted from 1. Gives `None` for a file with pending edits,
    /// whose lines the language service has elsewhere.
    pub fn place_of(&self, path: &Path, line: usize, name: &str) -> Option<Place> {
        if self.env.view.overlay().contains_key(path) {
            return None;
        }
        let text = self.env.view.text(path).ok()?;
        let row = text.lines().nth(line.checked_sub(1)?)?;
        let before = row.get(..syntax::whole_words(row, name).next()?)?;
        Some(Place {
            file: self.workspace.file(path),
            line: u32::try_from(line - 1).ok()?,
            character: u32::try_from(before.encode_utf16().count()).ok()?,
        })
    }

    pub fn has_language_service(&self) -> bool {
        self.workspace.language_service().is_some()
    }

    pub async fn locate(&self, place: Place) -> Option<LocateResponse> {
        self.cancel.run_until_cancelled(self.workspace.language_service()?.locate(place)).await?
    }

    /// The edits of a rename, not applied. Gives `None` if the call was stopped, or there is no
    /// language service.
    pub async fn rename(
        &self,
        place: Place,
        new_name: String,
    ) -> Option<Result<Vec<Replacement>, String>> {
        self.cancel
            .run_until_cancelled(self.workspace.language_service()?.rename(place, new_name))
            .await
    }
}
