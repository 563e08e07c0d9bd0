//! Actions on code, such as "Fix this": which lines they are about, and what the model is sent.

use std::path::Path;

use pinion_protocol::{ActionKind, ActionParams, Diagnostic, Lines};
use pinion_workspace::paths::is_untitled;
use pinion_workspace::{syntax, text};

use super::Step;
use super::comment_source::CommentSource;
use crate::error::{Error, Result};
use crate::fence;
use crate::prompt::user_message::{UserMessageBuilder, excerpt, label, language};
use crate::session::{RewriteTarget, Workspace};

/// How far below an instruction comment its declaration may start.
const MAX_COMMENT_LINES: usize = 20;

pub(super) fn title(action: &ActionParams, workspace: &Workspace) -> String {
    let saved = workspace.resolve(&action.file).ok().filter(|path| !is_untitled(path.real()));
    let name = saved.map_or(action.file.clone(), |path| workspace.roots.display(path.real()));
    let place = label(&name, action.lines);
    let problem =
        action.diagnostics.iter().flatten().next().map(|problem| problem.message.as_str());
    let subject = match action.action {
        ActionKind::Fix => format!("Fix {place}"),
        ActionKind::FixAll => return format!("Fix all problems in {name}"),
        ActionKind::Explain => format!("Explain {place}"),
        ActionKind::Refactor => format!("Refactor {place}"),
        ActionKind::Test => format!("Write tests for {place}"),
        ActionKind::Edit => format!("Edit {place}"),
    };
    action
        .instruction
        .as_deref()
        .or(problem)
        .map_or(subject.clone(), |detail| format!("{subject}: {detail}"))
}

pub(super) async fn build_message(
    step: &mut Step<'_>,
    action: ActionParams,
) -> Result<UserMessageBuilder> {
    let context = step.turn.prompt_context(&step.env);
    let path = context.readable(&action.file)?;
    let name = step.env.display(&path);
    let unreadable = |error| Error::Usage(format!("{name} {error}."));
    let base = step.env.view.entry(&path).map_err(unreadable)?;
    let source = step.env.view.text(&path).map_err(unreadable)?;
    let lines = target(&action, &path, &source).map_err(|count| {
        Error::Usage(format!(
            "{name} has {count} lines, so there is no line {}.",
            u64::from(action.lines.first) + 1
        ))
    })?;
    let comment = CommentSource::of(&action, &path, &source);
    let lines = if comment.is_some() { with_code_below(&path, &source, lines) } else { lines };
    step.comment = comment;
    let code = excerpt(&source, lines);
    let shown_whole = code.len() <= step.env.output_limit();

    let problems = match action.diagnostics.clone().filter(|given| !given.is_empty()) {
        Some(given) => given,
        None if action.action == ActionKind::FixAll => {
            context.code().problems(std::slice::from_ref(&path), false).await.unwrap_or_default()
        }
        None => Vec::new(),
    };
    // A block made from masked or shortened code would write the mask, or drop the rest.
    let rewrites = shown_whole
        && step.env.mask(&code) == code
        && match action.action {
            ActionKind::Fix | ActionKind::Edit | ActionKind::Refactor => true,
            ActionKind::FixAll => !step.env.model.tools,
            ActionKind::Explain | ActionKind::Test => false,
        };
    let mut message = UserMessageBuilder {
        shown: title(&action, &step.turn.workspace),
        ..UserMessageBuilder::default()
    };
    let quote = |code: &str| fence::wrap(&step.env.mask(code), language(&path));
    let used = definitions_used(step, &path, lines);
    if rewrites && !step.env.model.tools {
        let used: Vec<String> = used.into_iter().map(|(_, definition)| definition).collect();
        if !used.is_empty() {
            message.sections.push(format!("It uses:\n{}", quote(&used.join("\n"))));
        }
        message.sections.push(brief_request(step, &action, &quote(&code), &problems));
        message.labels.push(label(&name, lines));
    } else {
        message.sections.extend(
            used.iter().map(|(place, code)| format!("For reference, {place}:\n{}", quote(code))),
        );
        message.quote(context, label(&name, lines), &code, language(&path));
        if !problems.is_empty() {
            message.sections.push(format!(
                "Problems:\n{}",
                step.env.mask(&context.code().describe_problems(&problems))
            ));
        }
        message.sections.push(instruction(&action, rewrites));
    }
    context.seen().record(&path, &base)?;

    let mut rewrite = step.turn.session.rewrite.lock();
    let follow_ups = rewrite
        .take()
        .filter(|earlier| earlier.path == path)
        .map_or(0, |earlier| earlier.follow_ups);
    let lines = lines.first as usize..lines.last as usize + 1;
    if rewrites {
        *rewrite = Some(RewriteTarget { action, path, base, lines, follow_ups });
    }
    Ok(message)
}

/// The lines that an action is about. The error is the file's count of lines.
fn target(action: &ActionParams, path: &Path, source: &str) -> Result<Lines, u32> {
    let count = u32::try_from(text::lines::split(source).count()).unwrap_or(u32::MAX);
    // An editor's cursor can stand on the empty line after the last line end.
    if action.lines.first > count {
        return Err(count);
    }
    let end = count.saturating_sub(1);
    let given = Lines {
        first: action.lines.first.min(end),
        last: action.lines.last.clamp(action.lines.first, u32::MAX).min(end),
    };
    Ok(match action.action {
        ActionKind::FixAll => Lines { first: 0, last: end },
        ActionKind::Edit | ActionKind::Explain if given.last > given.first => given,
        _ => {
            let around = |line: u32| {
                declaration(path, source, line).unwrap_or(Lines { first: line, last: line })
            };
            let top = around(given.first);
            let bottom = around(given.last);
            Lines { first: top.first.min(bottom.first), last: top.last.max(bottom.last) }
        }
    })
}

/// A comment between declarations is about the one right below it.
fn with_code_below(path: &Path, source: &str, lines: Lines) -> Lines {
    if declaration(path, source, lines.first).is_some() {
        return lines;
    }
    let below = (lines.last..).zip(text::lines::split(source).skip(lines.last as usize)).skip(1);
    let mut paragraph =
        below.take_while(|(_, line)| !line.body.trim().is_empty()).take(MAX_COMMENT_LINES);
    let found = paragraph.find_map(|(line, _)| declaration(path, source, line));
    Lines { last: found.map_or(lines.last, |found| found.last), ..lines }
}

pub(super) fn declaration(path: &Path, source: &str, line: u32) -> Option<Lines> {
    let found = syntax::declaration_at(path, source, line as usize + 1)?.lines;
    let from_zero = |line: usize| u32::try_from(line.saturating_sub(1)).ok();
    Some(Lines { first: from_zero(*found.start())?, last: from_zero(*found.end())? })
}

/// The place and text of each definition that the lines use.
fn definitions_used(step: &Step, path: &Path, lines: Lines) -> Vec<(String, String)> {
    let index = step.turn.workspace.index(&step.env.config);
    let lines = lines.first as usize + 1..=lines.last as usize + 1;
    let used = tokio::task::block_in_place(|| {
        index.definitions_used(&step.env.view, path, &lines, &|it| step.env.policy.may_show(it))
    });
    used.into_iter()
        .map(|it| (format!("{}:{}", step.env.display(&it.path), it.lines.start()), it.text))
        .collect()
}

/// Small models fix most when they are told least: no paths, no line numbers and no call to
/// explain.
fn brief_request(
    step: &Step,
    action: &ActionParams,
    code: &str,
    problems: &[Diagnostic],
) -> String {
    let problems: String = problems
        .iter()
        .map(|problem| format!("Problem: {}\n", step.env.mask(&problem.message)))
        .collect();
    match (action.action, &action.instruction) {
        (_, Some(instruction)) => {
            format!(
                "Change this code:\n{code}\n\n{problems}{instruction}\n\nReply with the new code only."
            )
        }
        (ActionKind::Refactor, _) => {
            format!(
                "Make this code clearer, keeping its behaviour:\n{code}\n\nReply with the new code only."
            )
        }
        _ => format!(
            "This code has a bug:\n{code}\n\n{problems}\nReply with the corrected code only."
        ),
    }
}

fn instruction(action: &ActionParams, rewrites: bool) -> String {
    let task = match action.action {
        ActionKind::Fix => "Fix this code, at the cause of its problem.",
        ActionKind::FixAll => "Fix every problem in this file.",
        ActionKind::Explain => "Explain what this code does, and why.",
        ActionKind::Refactor => "Refactor this code to be clearer, keeping its behaviour.",
        ActionKind::Test => "Write tests for this code.",
        ActionKind::Edit => "Change this code as follows.",
    };
    let mut lines = vec![task];
    lines.extend(action.instruction.as_deref());
    if rewrites {
        lines.push(
            "If only these lines need to change, reply with their whole new text in one fenced code block, which \
             replaces them. Otherwise use your tools.",
        );
    }
    lines.join("\n")
}
