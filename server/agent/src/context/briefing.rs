//! What Pinion itself tells the model, as appended messages: the mode, the task list, and what the user did.

use std::collections::BTreeMap;

use pinion_model::estimate_tokens;
use pinion_protocol::{Mode, TaskType, Todo, TodoStatus};

use super::digest;
use crate::Result;
use crate::conversation::Body;
use crate::knowledge::{map, rules};
use crate::plugins::{offer, skills};
use crate::turn::Scope;

/// Steps after which an open task list is repeated.
const STEPS_BETWEEN_REMINDERS: u32 = 5;

/// Something that the model should know. It is sent once, and again when it changes or after a compaction.
pub(crate) struct Topic {
    pub name: String,
    /// Empty while there is nothing to say.
    pub text: String,
}

impl Topic {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Topic {
        Topic { name: name.into(), text: text.into() }
    }
}

/// Appends one message with all that the model has not been told, if there is any.
pub(crate) fn send(scope: &Scope) -> Result<()> {
    let conversation = &scope.turn.conversation;
    let topics = if scope.model.tools { topics(scope) } else { Vec::new() };
    let (mut texts, mut told) = (Vec::new(), BTreeMap::new());
    conversation.read(|transcript| {
        for Topic { name, text } in topics.into_iter().filter(|topic| !topic.text.is_empty()) {
            let digest = digest(&text);
            if transcript.topics.get(&name) != Some(&digest) {
                told.insert(name, digest);
                texts.push(text);
            }
        }
        // The topic marks the stretch of steps in which the list was last given.
        let stretch = (scope.turn.tally.lock().steps / STEPS_BETWEEN_REMINDERS).to_string();
        let is_due = transcript.topics.get("tasks") != Some(&stretch);
        if let Some(list) = open_task_list(&transcript.todos).filter(|_| is_due) {
            told.insert("tasks".into(), stretch);
            texts.push(list);
        }
        texts.extend(transcript.notes.iter().cloned());
    });
    if texts.is_empty() {
        return Ok(());
    }
    let text = scope.mask(&texts.join("\n\n"));
    let text = if scope.model.tools { format!("<pinion>\n{text}\n</pinion>") } else { text };
    conversation.record(Body::Briefing { text, topics: told })
}

/// The estimated size of the rules and the task list, which are sent again after a compaction.
pub(super) fn standing_tokens(scope: &Scope) -> u64 {
    let tasks = scope.turn.conversation.read(|transcript| open_task_list(&transcript.todos));
    let texts = rules::topics(scope).into_iter().map(|topic| topic.text).chain(tasks);
    if scope.model.tools { texts.map(|text| estimate_tokens(&text)).sum() } else { 0 }
}

fn topics(scope: &Scope) -> Vec<Topic> {
    let others: Vec<String> = scope.roots().all().iter().skip(1).map(|root| scope.display(root)).collect();
    let roots = if others.is_empty() { String::new() } else { format!("Also in the workspace: {}", others.join(", ")) };
    let setting = [Topic::new("mode", mode(scope)), Topic::new("roots", roots)];
    let plugged_in = offer::topics(scope).into_iter().chain([skills::topic(scope)]);
    setting.into_iter().chain(rules::topics(scope)).chain(plugged_in).chain(map::topic(scope)).collect()
}

fn mode(scope: &Scope) -> String {
    let mode = match scope.turn.mode() {
        _ if scope.turn.only_reads() => "This task is read-only: edits, and commands that may write, are refused.",
        Mode::Plan => {
            "Plan mode: edits, and commands that may write, are refused. Explore, then reply with a numbered plan \
             that names the files to change and how you will check the result. The user approves it before you start."
        }
        Mode::Ask => {
            "Your edits collect in a proposal that the user reviews. Your file tools already see them, so keep working. \
             A command that may write first asks the user to apply them."
        }
        _ if scope.turn.workspace.origin.is_some() => {
            "You work in a private copy of the project, in the background. Your edits are written there at once, and \
             go to the user when you finish."
        }
        Mode::Edits => "Your edits are written at once. A command that may write asks the user first.",
        Mode::All => "Your edits are written at once, and commands run unasked.",
    };
    let task = match scope.turn.options.task_type {
        TaskType::Generate => "",
        TaskType::Explain => " Explain what the code does and why, citing its lines.",
        TaskType::Fix => " This is a fix: find the cause, mend it narrowly, and check that the failure is gone.",
        TaskType::Refactor => " This is a refactoring: keep the behaviour exactly, and update every caller.",
        TaskType::Test => " Write tests in the project's own framework and style, cover the edge cases, and run them.",
        TaskType::Review => " Review for real faults, the gravest first, each with its line and a suggested change.",
    };
    format!("{mode}{task}")
}

fn open_task_list(todos: &[Todo]) -> Option<String> {
    todos.iter().find(|todo| todo.status != TodoStatus::Done)?;
    let lines = todos.iter().map(|todo| match todo.status {
        TodoStatus::Pending => format!("\n- [ ] {}", todo.text),
        TodoStatus::Active => format!("\n- [ ] {} (active)", todo.text),
        TodoStatus::Done => format!("\n- [x] {}", todo.text),
    });
    Some(format!("Your task list:{}", lines.collect::<String>()))
}
