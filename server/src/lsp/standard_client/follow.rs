//! Turning a conversation's events into progress, messages and prompts.

use std::collections::HashMap;
use std::sync::Arc;

use lsp_types::{MessageType, ProgressToken, WorkDoneProgressBegin, WorkDoneProgressReport};
use pinion_agent::Conversation;
use pinion_protocol::{
    Event, ItemBody, Level, Mode, Notice, Remedy, ReviewKind, Status, ToolState, TurnResult,
};
use tokio_util::sync::DropGuard;

use super::{one_line, prompts, tell, transcript};
use crate::lsp::progress::Progress;
use crate::lsp::session::Session;

const TOKEN_PREFIX: &str = "pinion-turn/";
const STEP_BYTES: usize = 80;
const REPLY_BYTES: usize = 300;

/// Makes this the most recently used conversation, and shows its events from now on.
pub fn follow(session: &Arc<Session>, conversation: &Arc<Conversation>) {
    let mut followed = session.plain.followed.lock();
    let known = followed
        .iter()
        .position(|known| known.id() == conversation.id())
        .map(|index| followed.remove(index));
    followed.push(conversation.clone());
    if known.is_some() {
        return;
    }
    let (_, mut events) = conversation.watch();
    let mut follower = Follower {
        session: session.clone(),
        conversation: conversation.clone(),
        turn: None,
        question_prompts: HashMap::new(),
        review_prompt: None,
    };
    tokio::spawn(async move {
        while let Some(notification) = events.recv().await {
            follower.hear(notification.seq, notification.event).await;
        }
    });
}

/// The user cancelled a turn's progress.
pub fn cancel_by_token(session: &Session, token: &ProgressToken) {
    let ProgressToken::String(token) = token else { return };
    let is_its_own =
        |it: &&Arc<Conversation>| token.starts_with(&format!("{TOKEN_PREFIX}{}/", it.id()));
    session
        .plain
        .newest_first()
        .iter()
        .find(is_its_own)
        .inspect(|conversation| conversation.cancel());
}

struct Follower {
    session: Arc<Session>,
    conversation: Arc<Conversation>,
    turn: Option<Turn>,
    /// Dropping a guard makes its prompt's answer count for nothing: LSP can't take a prompt off
    /// the screen.
    question_prompts: HashMap<u32, DropGuard>,
    review_prompt: Option<DropGuard>,
}

#[derive(Default)]
struct Turn {
    progress: Option<Progress>,
    activity: Option<String>,
    /// Kept for the end, because Helix has one line for messages and clears it when progress ends.
    notices: Vec<Notice>,
    has_replied: bool,
    result: Option<TurnResult>,
}

impl Follower {
    async fn hear(&mut self, seq: u32, event: Event) {
        let plain = &self.session.plain;
        if plain.chat.is_about(&self.conversation) {
            plain.chat.page.mark_stale();
        }
        match event {
            Event::StatusChanged { status } => self.status(seq, status).await,
            Event::ItemAdded { item } | Event::ItemUpdated { item } => self.item(item.body).await,
            Event::QuestionAsked { question } => {
                let (id, prompt) = (
                    question.id,
                    prompts::for_question(&self.session, &self.conversation, question),
                );
                self.question_prompts.insert(id, prompt);
            }
            Event::QuestionClosed { id } => drop(self.question_prompts.remove(&id)),
            Event::ReviewChanged { review } => {
                plain.diff.page.mark_stale();
                self.review_prompt.take_if(|_| review.is_none());
            }
            _ => {}
        }
    }

    async fn status(&mut self, seq: u32, status: Status) {
        match (self.turn.as_mut(), status.busy) {
            (None, true) => self.begin_turn(seq).await,
            (Some(turn), true) if turn.activity != status.activity => {
                turn.activity = status.activity;
                let step = turn.activity.clone().unwrap_or_default();
                self.report(&step).await;
            }
            (Some(_), false) => self.end_turn(status.mode).await,
            _ => {}
        }
    }

    async fn begin_turn(&mut self, seq: u32) {
        self.review_prompt = None;
        self.session.plain.reachable.lock().retry = None;
        let token = format!("{TOKEN_PREFIX}{}/{seq}", self.conversation.id());
        let begin = WorkDoneProgressBegin {
            title: "Pinion".into(),
            cancellable: Some(true),
            ..<_>::default()
        };
        let progress = Progress::begin(&self.session, token, begin).await;
        if progress.is_none() && !self.is_in_chat() {
            tell(&self.session, MessageType::INFO, "Working…").await;
        }
        self.turn = Some(Turn { progress, ..Turn::default() });
    }

    async fn item(&mut self, body: ItemBody) {
        let plain = &self.session.plain;
        match body {
            ItemBody::User(user) => self.report(&user.text).await,
            ItemBody::Tool(tool) if tool.state == ToolState::Running => {
                self.report(&format!("{} {}", tool.name, tool.title)).await;
            }
            ItemBody::Notice(notice) => {
                plain.reachable.lock().trust |= notice.remedies.contains(&Remedy::Trust);
                if notice.level == Level::Error {
                    plain.reachable.lock().retry = Some(self.conversation.id().into());
                }
                match &mut self.turn {
                    // What is said before the reply, such as the choice of model, is old news by
                    // the end.
                    Some(turn) if turn.has_replied || notice.level != Level::Info => {
                        turn.notices.push(notice)
                    }
                    _ => self.pass_on(&notice).await,
                }
            }
            ItemBody::TurnEnd(result) => {
                plain.reachable.lock().undo |= result.checkpoint.is_some();
                self.turn.iter_mut().for_each(|turn| turn.result = Some(result.clone()));
            }
            ItemBody::Assistant(_) => self.turn.iter_mut().for_each(|turn| turn.has_replied = true),
            ItemBody::Tool(_) => {}
        }
    }

    async fn report(&self, step: &str) {
        if let Some(progress) = self.turn.as_ref().and_then(|turn| turn.progress.as_ref()) {
            progress
                .report(WorkDoneProgressReport {
                    message: Some(one_line(step, STEP_BYTES)),
                    ..<_>::default()
                })
                .await;
        }
    }

    async fn end_turn(&mut self, mode: Mode) {
        let Some(Turn { progress, notices, result, .. }) = self.turn.take() else { return };
        if let Some(progress) = progress {
            progress.end().await;
        }
        let Some(result) = result else { return };
        // Whoever chose a mode that writes unasked wants no prompt afterwards either.
        let is_asked = self.conversation.review().is_some_and(|review| {
            review.kind == ReviewKind::Pending || (mode == Mode::Ask && !result.changed.is_empty())
        });
        let mut summary = transcript::outcome(&result);
        if summary.is_empty() && !is_asked && result.error.is_none() {
            summary = one_line(&result.text, REPLY_BYTES);
        }
        if !summary.is_empty() && !self.is_in_chat() {
            tell(&self.session, MessageType::INFO, &summary).await;
        }
        for notice in &notices {
            self.pass_on(notice).await;
        }
        self.review_prompt =
            is_asked.then(|| prompts::for_review(&self.session, &self.conversation));
    }

    async fn pass_on(&self, notice: &Notice) {
        let level = match notice.level {
            Level::Info if self.is_in_chat() => return,
            Level::Info => MessageType::INFO,
            Level::Warning => MessageType::WARNING,
            Level::Error => MessageType::ERROR,
        };
        tell(&self.session, level, &notice.text).await;
    }

    fn is_in_chat(&self) -> bool {
        self.session.plain.chat.shows(&self.conversation)
    }
}
