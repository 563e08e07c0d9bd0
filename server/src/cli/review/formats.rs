//! A review's findings for people, scripts, code scanning and GitHub Actions. Paths start at the
//! repository's top.

use std::path::Path;

use pinion_agent::code_review::Repository;
use pinion_protocol::{Finding, Findings, Severity};
use serde_json::{Value, json};

use crate::cli::output;

const SARIF_SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
const RULE: &str = "review";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Github,
}

/// A finding, with its file as git names it and its line from 1.
struct Placed<'a> {
    file: String,
    line: u64,
    finding: &'a Finding,
}

impl Format {
    pub fn print(self, report: &Findings, repository: &Repository) {
        let placed = report.findings.iter().map(|finding| Placed {
            file: repository.name_of(Path::new(&finding.file)),
            line: u64::from(finding.line) + 1,
            finding,
        });
        let placed: Vec<Placed> = placed.collect();
        match self {
            Format::Text => output::answer(&text(report, &placed)),
            Format::Json => output::json(&plain_json(report, &placed)),
            Format::Sarif => output::json(&sarif(report, &placed)),
            Format::Github => output::answer(&github(report, &placed)),
        }
    }
}

impl Placed<'_> {
    /// Each format has its own word for the lowest.
    fn level(&self, lowest: &'static str) -> &'static str {
        match self.finding.severity {
            Severity::Info => lowest,
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }

    fn whole_message(&self) -> String {
        match &self.finding.suggestion {
            Some(suggestion) => {
                format!("{}\nSuggested change:\n{suggestion}", self.finding.message)
            }
            None => self.finding.message.clone(),
        }
    }
}

fn text(report: &Findings, placed: &[Placed]) -> String {
    let mut paragraphs = vec![report.assessment.clone()];
    paragraphs.extend(placed.iter().map(|it| {
        format!(
            "{}:{}: {}: {}",
            it.file,
            it.line,
            it.level("info"),
            it.whole_message().replace('\n', "\n    ")
        )
    }));
    if !report.skipped.is_empty() {
        paragraphs.push(format!("Skipped:\n- {}", report.skipped.join("\n- ")));
    }
    paragraphs.push(match placed.len() {
        0 => "No findings.".into(),
        1 => "1 finding.".into(),
        count => format!("{count} findings."),
    });
    paragraphs.join("\n\n")
}

fn plain_json(report: &Findings, placed: &[Placed]) -> Value {
    let finding = |Placed { file, line, finding }: &Placed| {
        let Finding { severity, message, suggestion, .. } = finding;
        json!({ "file": file, "line": line, "severity": severity, "message": message, "suggestion": suggestion })
    };
    let findings: Vec<Value> = placed.iter().map(finding).collect();
    json!({ "assessment": report.assessment, "findings": findings, "skipped": report.skipped })
}

fn sarif(report: &Findings, placed: &[Placed]) -> Value {
    let result = |it: &Placed| {
        let place = json!({ "artifactLocation": { "uri": uri(&it.file) }, "region": { "startLine": it.line } });
        json!({
            "ruleId": RULE,
            "level": it.level("note"),
            "message": { "text": it.whole_message() },
            "locations": [{ "physicalLocation": place }],
        })
    };
    let note = |text: &String| json!({ "level": "note", "message": { "text": format!("Skipped: {text}") } });
    let (results, notes): (Vec<Value>, Vec<Value>) =
        (placed.iter().map(result).collect(), report.skipped.iter().map(note).collect());
    let rule = json!({ "id": RULE, "shortDescription": { "text": "A fault that a model found in a change" } });
    json!({
        "$schema": SARIF_SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "Pinion", "version": env!("CARGO_PKG_VERSION"), "rules": [rule] } },
            "invocations": [{ "executionSuccessful": true, "toolExecutionNotifications": notes }],
            "results": results,
            "properties": { "assessment": report.assessment },
        }],
    })
}

fn uri(file: &str) -> String {
    let encode = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte) => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    file.bytes().map(encode).collect()
}

/// One workflow command a line. Nothing in a value can end its line, so nothing in it can be a command.
fn github(report: &Findings, placed: &[Placed]) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let mut lines = vec![format!("::notice title=Pinion review::{}", data(&report.assessment))];
    lines.extend(placed.iter().map(|it| {
        let level = it.level("notice");
        let file = property(&it.file);
        let message = data(&it.whole_message());
        format!("::{level} file={file},line={},title=Pinion::{message}", it.line)
    }));
    if !report.skipped.is_empty() {
        lines.push(format!("::notice title=Pinion skipped::{}", data(&report.skipped.join("\n"))));
    }
    lines.join("\n")
}
