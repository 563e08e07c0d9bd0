//! Code actions, and the commands behind them. Listing them never calls a model.

use std::sync::Arc;

use lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, CodeActionResponse, CodeActionTriggerKind, Command,
    DiagnosticSeverity, ExecuteCommandParams, NumberOrString,
};
use pinion_agent::{Error, Result};
use pinion_protocol::methods::ConversationShow;
use pinion_protocol::{ActionKind, ActionParams, ConversationParams, Diagnostic, Lines, Severity};
use pinion_workspace::syntax;

use super::outgoing::Wire;
use super::session::Session;

/// Each action's command and title.
const ACTIONS: [(ActionKind, &str, &str); 5] = [
    (ActionKind::Fix, "pinion.fix", "Fix this"),
    (ActionKind::FixAll, "pinion.fixAll", "Fix all in this file"),
    (ActionKind::Explain, "pinion.explain", "Explain this"),
    (ActionKind::Refactor, "pinion.refactor", "Refactor this"),
    (ActionKind::Test, "pinion.test", "Write tests for this"),
];

pub fn commands() -> Vec<String> {
    ACTIONS.iter().map(|(_, command, _)| (*command).to_owned()).collect()
}

pub fn list(session: &Session, params: &CodeActionParams) -> CodeActionResponse {
    let (uri, range) = (&params.text_document.uri, params.range);
    let Some(path) = session.path(uri) else { return Vec::new() };
    let file = session.file(uri);
    let problems: Vec<_> = params.context.diagnostics.iter().map(|problem| from_lsp(&file, problem)).collect();
    // A selection of whole lines ends at the start of the next one.
    let last = range.end.line - u32::from(range.end.character == 0 && range.end.line > range.start.line);
    let lines = Lines { first: range.start.line, last };
    let has_selection = range.start != range.end;
    // VS Code asks at each move of the cursor, and would light its bulb on every line.
    let is_passing_by = session.has_panel() && params.context.trigger_kind == Some(CodeActionTriggerKind::AUTOMATIC);
    let is_on_declaration = || {
        let text = session.documents.get(&path).map(|document| document.text).or_else(|| read(session, &path));
        text.is_some_and(|text| syntax::declaration_at(&path, &text, lines.first as usize + 1).is_some())
    };
    let is_on_code = !problems.is_empty() || has_selection || (!is_passing_by && is_on_declaration());

    let offer = |&(action, command, title): &(ActionKind, &str, &str)| {
        let is_quick_fix = matches!(action, ActionKind::Fix | ActionKind::FixAll) && !problems.is_empty();
        if !is_on_code || (action == ActionKind::FixAll && session.options.diagnostics != Some(true)) {
            return None;
        }
        let kind = if is_quick_fix { CodeActionKind::QUICKFIX } else { CodeActionKind::REFACTOR_REWRITE };
        let is_wanted =
            |only: &Vec<CodeActionKind>| only.iter().any(|wanted| kind.as_str().starts_with(wanted.as_str()));
        if !params.context.only.as_ref().is_none_or(is_wanted) || (action == ActionKind::FixAll && !is_quick_fix) {
            return None;
        }
        let fixes_problem = action == ActionKind::Fix && is_quick_fix;
        let arguments = ActionParams {
            action,
            file: file.clone(),
            // The request's range may be the cursor, far from where a long diagnostic starts.
            lines: problems
                .first()
                .filter(|_| fixes_problem && !has_selection)
                .map_or(lines, |first| Lines { first: first.line, last: first.line }),
            diagnostics: (action != ActionKind::FixAll).then(|| problems.clone()),
            instruction: None,
            conversation: None,
        };
        let title = format!("Pinion: {title}");
        Some(CodeAction {
            command: Some(Command::new(
                title.clone(),
                command.into(),
                Some(vec![serde_json::to_value(arguments).ok()?]),
            )),
            title,
            kind: Some(kind),
            diagnostics: is_quick_fix.then(|| params.context.diagnostics.clone()),
            ..CodeAction::default()
        })
    };
    ACTIONS.iter().filter_map(offer).map(Into::into).collect()
}

fn read(session: &Session, path: &std::path::Path) -> Option<Arc<str>> {
    pinion_workspace::view::View::of_disk(session.roots.clone()).text(path).ok().map(Into::into)
}

fn from_lsp(file: &str, problem: &lsp_types::Diagnostic) -> Diagnostic {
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
        source: problem.source.as_ref().map(|source| format!("{source}{}", code.unwrap_or_default())),
    }
}

/// Starts the work and returns at once.
pub async fn execute(session: &Arc<Session>, params: ExecuteCommandParams) -> Result<()> {
    let command = params.command;
    if !ACTIONS.iter().any(|(_, known, _)| *known == command) {
        return Err(Error::Usage(format!(
            "There is no command {command}. The commands are: {}.",
            commands().join(", ")
        )));
    }
    let action: ActionParams = serde_json::from_value(params.arguments.into_iter().next().unwrap_or_default())
        .map_err(|error| Error::Usage(format!("{command} takes the argument that its code action gives: {error}.")))?;
    let conversation = session.engine()?.act(action)?;
    if session.has_panel() {
        let shown = ConversationParams { conversation: conversation.id().into() };
        session.client.send_notification::<Wire<ConversationShow>>(shown).await;
    }
    Ok(())
}
