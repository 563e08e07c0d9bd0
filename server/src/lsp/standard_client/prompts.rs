//! Asking with `window/showMessageRequest`. Nothing waits on the answer, and without one the code
//! actions remain.

use std::sync::Arc;

use lsp_types::request::ShowMessageRequest;
use lsp_types::{MessageActionItem, MessageType, ShowMessageRequestParams};
use pinion_agent::Conversation;
use pinion_protocol::{Question, QuestionKind, ReviewKind};
use pinion_workspace::truncate;
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::message::{report, tell};
use super::offers::{self, Offer};
use super::state::StandardClient;
use super::verb::{Arguments, Verb};
use crate::lsp::outgoing;
use crate::wording::{check_line, conflict_line, harmless, unit_line};

const INLINE_DIFF_BYTES: usize = 2_000;

struct Prompt {
    client: Arc<StandardClient>,
    conversation: Arc<Conversation>,
    /// One line that says what waits.
    headline: String,
    details: Vec<String>,
    offers: Vec<Offer>,
}

pub fn for_review(client: &Arc<StandardClient>, conversation: &Arc<Conversation>) -> DropGuard {
    let Some(review) = conversation.review() else { return CancellationToken::new().drop_guard() };
    let (added, removed) = review.files.iter().fold((0_u64, 0_u64), |(added, removed), file| {
        (added + u64::from(file.added), removed + u64::from(file.removed))
    });
    let verb = if review.kind == ReviewKind::Pending { "Apply" } else { "Keep" };
    let files = offers::files(&review);
    let headline = if review.files.is_empty() {
        format!("Redo the edits to {files} on your version?")
    } else {
        format!("{verb} the edits to {files} (+{added} -{removed})?")
    };
    let offers = offers::for_review(conversation, &review);
    let mut details: Vec<String> = review.checks.iter().map(check_line).collect();
    details.extend(review.files.iter().filter_map(unit_line));
    details.extend(review.conflicts.iter().map(conflict_line));
    Prompt { client: client.clone(), conversation: conversation.clone(), headline, details, offers }
        .open()
}

pub fn for_question(
    client: &Arc<StandardClient>,
    conversation: &Arc<Conversation>,
    question: Question,
) -> DropGuard {
    let offers = offers::for_question(conversation, &question);
    let Question { kind, title, subject, reason, .. } = question;
    let (headline, details) = match kind {
        QuestionKind::Save => (format!("{title}: {subject}."), vec![reason]),
        _ => (title, vec![subject, reason]),
    };
    Prompt { client: client.clone(), conversation: conversation.clone(), headline, details, offers }
        .open()
}

impl Prompt {
    fn open(self) -> DropGuard {
        let obsolete = CancellationToken::new();
        let guard = obsolete.clone().drop_guard();
        let client = self.client.clone();
        tokio::spawn(async move {
            if let Some(Some((verb, arguments))) = obsolete.run_until_cancelled(self.ask()).await
                && !obsolete.is_cancelled()
            {
                client.picked.send((verb, arguments)).ok();
            }
        });
        guard
    }

    async fn ask(mut self) -> Option<(Verb, Arguments)> {
        let client = self.client.clone();
        let session = &client.session;
        let window = session.capabilities.window.as_ref();
        let may_be_lost =
            window.is_none_or(|window| window.show_message.is_none()) || self.offers.is_empty();
        if may_be_lost || client.typing.ends_at(Instant::now()).is_some() {
            self.announce().await;
        }
        let mut has_diff = false;
        while !self.offers.is_empty() {
            while let Some(end) = client.typing.ends_at(Instant::now()) {
                tokio::time::sleep_until(end).await;
            }
            let Some(offer) = self.choose().await else { break };
            if offer.verb != Verb::ShowDiff {
                return Some((offer.verb, offer.arguments.clone()));
            }
            match client.diff.show(session, self.conversation.clone()).await {
                Ok(Some(diff)) if !has_diff => {
                    has_diff = true;
                    self.details.push(truncate::shorten(&diff, INLINE_DIFF_BYTES).into());
                }
                outcome => report(session, outcome.map(drop)).await,
            }
        }
        if !may_be_lost {
            self.announce().await;
        }
        None
    }

    /// Nothing if the prompt was dismissed, or the client has no prompts.
    async fn choose(&self) -> Option<&Offer> {
        let parts =
            [&self.headline].into_iter().chain(&self.details).filter(|part| !part.is_empty());
        let action = |offer: &Offer| MessageActionItem {
            title: offer.label.clone(),
            properties: <_>::default(),
        };
        let params = ShowMessageRequestParams {
            typ: MessageType::INFO,
            message: format!(
                "Pinion: {}",
                harmless(&parts.cloned().collect::<Vec<_>>().join("\n"))
            ),
            actions: Some(self.offers.iter().map(action).collect()),
        };
        let chosen = outgoing::request::<ShowMessageRequest>(&self.client.session.client, params)
            .await
            .ok()??;
        self.offers.iter().find(|offer| offer.label == chosen.title)
    }

    async fn announce(&self) {
        let how =
            if self.offers.is_empty() { "Answer in the chat." } else { "Answer by code action." };
        tell(&self.client.session, MessageType::INFO, &format!("{} {how}", self.headline)).await;
    }
}
