//! The editor's diagnostics, as the model may see them.

use std::path::PathBuf;

use pinion_protocol::{Diagnostic, Severity};
use pinion_workspace::truncate;

use super::Scope;

const MAX_DESCRIBED: usize = 100;
const MAX_MESSAGE_BYTES: usize = 1_000;

impl Scope {
    /// Errors and warnings in these files, or in all, gravest first. Nothing if no editor reports them.
    pub async fn problems(&self, paths: &[PathBuf], settle: bool) -> Option<Vec<Diagnostic>> {
        let asking = self.turn.workspace.editor()?.diagnostics(paths, settle);
        let mut problems = self.turn.cancel.run_until_cancelled(asking).await??;
        problems.retain(|problem| {
            problem.severity > Severity::Info
                && self.turn.workspace.resolve(&problem.file).is_ok_and(|path| {
                    self.policy.may_show(path.real())
                        && (paths.is_empty() || paths.iter().any(|asked| asked == path.real()))
                })
        });
        problems.sort_by_key(|problem| std::cmp::Reverse(problem.severity));
        Some(problems)
    }

    pub fn describe_problems(&self, problems: &[Diagnostic]) -> String {
        let describe = |problem: &Diagnostic| {
            let name = self.turn.workspace.resolve(&problem.file).map(|path| self.display(path.real()));
            let source = problem.source.as_ref().map(|source| format!(" [{source}]")).unwrap_or_default();
            let severity = format!("{:?}", problem.severity).to_lowercase();
            let message = truncate::shorten(&problem.message, MAX_MESSAGE_BYTES);
            format!("{}:{}: {severity}: {message}{source}", name.unwrap_or_default(), u64::from(problem.line) + 1)
        };
        let mut lines: Vec<String> = problems.iter().take(MAX_DESCRIBED).map(describe).collect();
        lines.extend(problems.len().checked_sub(MAX_DESCRIBED + 1).map(|more| format!("… and {} more", more + 1)));
        lines.join("\n")
    }
}
