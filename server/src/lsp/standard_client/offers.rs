//! What the user can do now, as code actions and as the actions of prompts. Listing reads only what
//! is in memory.

use std::path::Path;

use lsp_types::{CodeAction, CodeActionKind, Command};
use pinion_agent::Conversation;
use pinion_protocol::{Choice, EditorContext, Question, QuestionKind, Review, ReviewKind};

use super::diff::Part;
use super::message::one_line;
use super::state::StandardClient;
use super::transcript;
use super::verb::{Arguments, Verb};
use crate::wording::{CHECK_AGAIN, RESTORE, REWORK, has_outdated, review_paths};

const SUBJECT_BYTES: usize = 70;
const LABEL_BYTES: usize = 200;

pub struct Offer {
    /// Enough in a prompt, whose message says what it is about.
    pub label: String,
    /// What a menu adds to the label.
    about: String,
    pub verb: Verb,
    pub arguments: Arguments,
}

impl Offer {
    fn new(label: &str, verb: Verb, arguments: Arguments) -> Offer {
        Offer { label: label.into(), about: String::new(), verb, arguments }
    }

    fn about(self, about: impl Into<String>) -> Offer {
        Offer { about: about.into(), ..self }
    }

    /// Editors put quick fixes first, and actions with no kind last.
    fn into_action(self, kind: Option<CodeActionKind>) -> CodeAction {
        let title = format!("Pinion: {}{}", self.label, self.about);
        let arguments = serde_json::to_value(self.arguments).into_iter().collect();
        let command = Some(Command::new(title.clone(), self.verb.name().into(), Some(arguments)));
        CodeAction { title, kind, command, ..CodeAction::default() }
    }
}

/// What goes before the actions on code, in any of the user's documents.
pub fn list_waiting(client: &StandardClient) -> Vec<CodeAction> {
    urgent(waiting(client))
}

/// What goes after them.
pub fn list_others(client: &StandardClient, context: EditorContext) -> Vec<CodeAction> {
    let open_chat =
        Offer::new("Open chat", Verb::Chat, Arguments { context: Some(context), ..<_>::default() });
    routine([open_chat].into_iter().chain(others(client, false)))
}

/// Nothing if the document is not one of Pinion's pages.
pub fn list_on_page(client: &StandardClient, path: &Path, line: u32) -> Option<Vec<CodeAction>> {
    client.page(path)?;
    let bare = |label, verb| Offer::new(label, verb, Arguments::default());
    let mut first = waiting(client);
    let last = if path == client.chat.page.path {
        // With an empty draft, an answer to what waits is the likelier wish.
        first.insert(
            if client.chat.draft().is_empty() { first.len() } else { 0 },
            bare("Send", Verb::Send),
        );
        vec![
            bare("New chat", Verb::NewChat),
            bare("Continue the latest conversation", Verb::Continue),
        ]
    } else {
        first.splice(..0, for_part(client, line).into_iter().flatten());
        vec![bare("Open chat", Verb::Chat)]
    };
    Some([urgent(first), routine(last.into_iter().chain(others(client, true)))].concat())
}

fn urgent(offers: Vec<Offer>) -> Vec<CodeAction> {
    offers.into_iter().map(|offer| offer.into_action(Some(CodeActionKind::QUICKFIX))).collect()
}

fn routine(offers: impl Iterator<Item = Offer>) -> Vec<CodeAction> {
    offers.map(|offer| offer.into_action(None)).collect()
}

/// Open questions, and the proposals of turns that are over: the newest first.
pub fn waiting(client: &StandardClient) -> Vec<Offer> {
    let mut offers = Vec::new();
    for conversation in client.newest_first() {
        offers.extend(
            conversation
                .questions()
                .iter()
                .flat_map(|question| for_question(&conversation, question)),
        );
        if let Some(review) = conversation.review()
            && review.kind == ReviewKind::Pending
            && !conversation.status().busy
        {
            offers.extend(for_review(&conversation, &review));
        }
    }
    offers
}

/// What does not wait for the user.
pub fn others(client: &StandardClient, is_on_page: bool) -> Vec<Offer> {
    let conversations = client.newest_first();
    let available = client.available.lock().clone();
    let mut offers = Vec::new();
    for conversation in &conversations {
        let status = conversation.status();
        if status.busy {
            let stop = Offer::new("Stop", Verb::Cancel, Arguments::of(conversation));
            offers.push(stop.about(format!(": {}", one_line(&status.title, SUBJECT_BYTES))));
        }
    }
    if let Some(newest) = conversations.first().filter(|newest| !newest.status().busy)
        && let Some(review) = newest.review().filter(|review| review.kind == ReviewKind::Written)
    {
        offers.extend(for_review(newest, &review));
    }
    let rare = [
        (available.retry.is_some(), "Try again", Verb::Retry),
        (available.undo || is_on_page, "Undo the last turn", Verb::Undo),
        (available.redo, "Redo", Verb::Redo),
        (available.restore, RESTORE, Verb::Restore),
        (available.trust, "Trust this workspace's config", Verb::Trust),
    ];
    for (is_available, label, verb) in rare {
        if is_available {
            offers.push(Offer::new(label, verb, Arguments::default()));
        }
    }
    offers
}

pub fn files(review: &Review) -> String {
    transcript::names(&review_paths(review))
}

fn decisions(kind: ReviewKind) -> [(&'static str, Verb); 2] {
    match kind {
        ReviewKind::Pending => [("Apply", Verb::Accept), ("Reject", Verb::Reject)],
        ReviewKind::Written => [("Keep", Verb::Accept), ("Undo", Verb::Reject)],
    }
}

pub fn for_review(conversation: &Conversation, review: &Review) -> Vec<Offer> {
    let about = format!(" all edits to {}", files(review));
    let decide = |(label, verb)| Offer::new(label, verb, Arguments::of(conversation)).about(&about);
    let show = show_diff(conversation).about(format!(" of {}", files(review)));
    let mut offers = Vec::from(decisions(review.kind).map(decide));
    if review.files.is_empty() {
        offers.retain(|offer| offer.verb != Verb::Accept);
    }
    offers.push(show);
    if !review.conflicts.is_empty() {
        let rework = Offer::new(REWORK, Verb::Rework, Arguments::of(conversation));
        offers.push(rework.about(": all edits in conflict"));
    }
    if has_outdated(&review.checks) {
        offers.push(Offer::new(CHECK_AGAIN, Verb::Check, Arguments::of(conversation)));
    }
    offers
}

fn show_diff(conversation: &Conversation) -> Offer {
    Offer::new("Show diff", Verb::ShowDiff, Arguments::of(conversation))
}

fn for_part(client: &StandardClient, line: u32) -> Option<Vec<Offer>> {
    let conversation = client.diff.conversation()?;
    let Part { path, file, hunk } = client.diff.part_at(line as usize)?;
    let whole_file = Arguments { file: Some(file), ..Arguments::of(&conversation) };
    let review = conversation.review()?;
    if review.conflicts.iter().any(|conflict| Some(&conflict.id) == hunk.as_ref()) {
        let conflict = Arguments { hunk, ..whole_file };
        return Some(vec![
            Offer::new(REWORK, Verb::Rework, conflict.clone()).about(": this hunk"),
            Offer::new("Reject", Verb::Reject, conflict).about(" this hunk"),
        ]);
    }
    let one_hunk =
        hunk.is_some().then(|| (" this hunk".to_owned(), Arguments { hunk, ..whole_file.clone() }));
    let decisions = decisions(review.kind);
    let scopes = one_hunk.into_iter().chain([(format!(" the file {path}"), whole_file)]);
    let decide = |(about, arguments): (String, Arguments)| {
        decisions.map(|(label, verb)| Offer::new(label, verb, arguments.clone()).about(&about))
    };
    Some(scopes.flat_map(decide).collect())
}

/// In the order that all prompts have: yes, no, Show diff, and then the rest.
pub fn for_question(conversation: &Conversation, question: &Question) -> Vec<Offer> {
    let is_approval =
        matches!(question.kind, QuestionKind::Approval | QuestionKind::ApprovalWithEdits);
    let subject = one_line(&question.subject, SUBJECT_BYTES);
    let about = match question.kind {
        QuestionKind::Plan | QuestionKind::Limit | QuestionKind::Clarify => String::new(),
        _ if subject.ends_with('…') => format!(": {subject} (the chat has all of it)"),
        _ => format!(": {subject}"),
    };
    let offer = |choice: &Choice| {
        let verb = match choice.id.as_str() {
            _ if !choice.agrees => Verb::Reject,
            // Never `skip`, which runs a command on old files, nor a choice that grants more than
            // this once.
            "once" | "save" | "run" | "continue" => Verb::Accept,
            _ => Verb::Answer,
        };
        let label = match (choice.id.as_str(), &choice.detail) {
            ("no", _) if is_approval => "Reject".into(),
            ("once", _) if question.kind == QuestionKind::Approval => "Apply (allow once)".into(),
            ("conversation" | "always" | "alwaysHere", Some(rules)) => {
                format!("{} ({rules})", choice.label)
            }
            _ => choice.label.clone(),
        };
        let arguments = Arguments {
            question: Some(question.id),
            choice: Some(choice.id.clone()),
            ..Arguments::of(conversation)
        };
        Offer::new(&one_line(&label, LABEL_BYTES), verb, arguments).about(&about)
    };
    let (mut offers, refusals): (Vec<_>, Vec<_>) =
        question.choices.iter().map(offer).partition(|offer| offer.verb != Verb::Reject);
    let show = (question.kind == QuestionKind::ApprovalWithEdits).then(|| show_diff(conversation));
    let is_skip = |offer: &Offer| offer.arguments.choice.as_deref() == Some("skip");
    let place = usize::from(offers.first().is_some_and(|first| !is_skip(first)));
    offers.splice(place..place, refusals.into_iter().chain(show));
    offers
}
