//! Between LSP's types and the core's.

use lsp_types::{DiagnosticSeverity, NumberOrString};
use pinion_protocol::{Diagnostic, Severity};
use pinion_workspace::position::{Position, Range, TextEdit};

pub fn position(place: lsp_types::Position) -> Position {
    Position { line: place.line, character: place.character }
}

pub fn range(range: lsp_types::Range) -> Range {
    Range { start: position(range.start), end: position(range.end) }
}

pub fn diagnostic(file: &str, problem: &lsp_types::Diagnostic) -> Diagnostic {
    let code = problem.code.as_ref().map(|code| match code {
        NumberOrString::Number(number) => format!("({number})"),
        NumberOrString::String(text) => format!("({text})"),
    });
    Diagnostic {
        file: file.into(),
        line: problem.range.start.line,
        severity: match problem.severity {
            Some(DiagnosticSeverity::WARNING) => Severity::Warning,
            Some(DiagnosticSeverity::INFORMATION | DiagnosticSeverity::HINT) => Severity::Info,
            _ => Severity::Error,
        },
        message: problem.message.clone(),
        source: problem
            .source
            .as_ref()
            .map(|source| format!("{source}{}", code.unwrap_or_default())),
    }
}

pub fn edit_to_lsp(edit: TextEdit) -> lsp_types::TextEdit {
    let at = |place: Position| lsp_types::Position::new(place.line, place.character);
    lsp_types::TextEdit::new(
        lsp_types::Range::new(at(edit.range.start), at(edit.range.end)),
        edit.text,
    )
}
