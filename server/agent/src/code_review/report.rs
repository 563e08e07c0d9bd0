//! Putting the replies together as one report, with each finding checked against the diff.

use std::collections::BTreeMap;

use pinion_protocol::{Finding, Findings};

use super::CodeReview;
use super::findings::{Claim, Reply};
use super::parts::Piece;
use crate::digest::digest;
use crate::session::ReviewedFile;

const NO_LIST: &str = "The model's reply held no findings list, so none are counted.";

impl CodeReview {
    pub(super) fn sum_up(&self, replies: Vec<Reply>, parts: &[Vec<Piece>], report: &mut Findings) {
        let mut paragraphs: Vec<String> = Vec::new();
        for Reply { assessment, claims } in replies {
            let mut of_reply = vec![assessment];
            if claims.is_none() {
                of_reply.push(NO_LIST.into());
            }
            for paragraph in of_reply {
                if !paragraph.is_empty() && !paragraphs.contains(&paragraph) {
                    paragraphs.push(paragraph);
                }
            }
            for claim in claims.into_iter().flatten() {
                match self.check(&claim, parts) {
                    Some(finding) if report.findings.contains(&finding) => {}
                    Some(finding) => report.findings.push(finding),
                    None => report.skipped.push(format!(
                        "A finding at {}:{}, which is not a changed line: {}",
                        claim.file, claim.lines.0, claim.message
                    )),
                }
            }
        }
        report
            .findings
            .sort_by(|a, b| (b.severity, &a.path, a.line).cmp(&(a.severity, &b.path, b.line)));
        report.assessment = if paragraphs.is_empty() {
            "The model gave no assessment.".into()
        } else {
            paragraphs.join("\n\n")
        };
    }

    /// Each reviewed file's findings, with the text that their lines count in.
    pub(super) fn by_file(&self, report: &Findings) -> BTreeMap<String, ReviewedFile> {
        let mut files = BTreeMap::new();
        for change in &self.changes {
            let file = self.services.workspace.file(&change.path);
            let findings = report.findings.iter().filter(|it| it.file == file).cloned().collect();
            files.insert(file, ReviewedFile { text: change.new.clone(), findings });
        }
        // A reply in prose doesn't say that a file is free of its earlier findings.
        if report.assessment.contains(NO_LIST) {
            files.retain(|_, file| !file.findings.is_empty());
        }
        files
    }

    /// The finding, at the first changed line among those that it names.
    fn check(&self, claim: &Claim, parts: &[Vec<Piece>]) -> Option<Finding> {
        let workspace = &self.services.workspace;
        let written = claim.file.trim();
        let find = |name: &str| {
            let path = workspace.roots.resolve(name).ok()?;
            self.changes.iter().position(|change| change.path == path.named())
        };
        let index = find(written)
            .or_else(|| find(written.strip_prefix("b/").or(written.strip_prefix("a/"))?))?;
        let mut changed = parts
            .iter()
            .flatten()
            .filter(|piece| piece.change == index)
            .flat_map(|piece| &piece.changed);
        let change = &self.changes[index];
        // A deleted file has no line left to name, and a finding with none is about the file's change.
        let line = changed.find(|line| {
            change.new.is_empty()
                || claim.lines == (0, 0)
                || (claim.lines.0..=claim.lines.1).contains(*line)
        })?;
        let file = workspace.file(&change.path);
        let Claim { severity, message, suggestion, .. } = claim;
        Some(Finding {
            id: digest(format!("{:?}", (&file, line, severity, message, suggestion))),
            path: self.name(change),
            file,
            line: u32::try_from(line.saturating_sub(1)).ok()?,
            severity: *severity,
            message: message.clone(),
            suggestion: suggestion.clone(),
        })
    }
}
