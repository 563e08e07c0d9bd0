//! One session: its modes and commands, and a prompt from its start to its stop reason.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use pinion_agent::{Conversation, Editor, Engine, Error, Result};
use pinion_protocol::{Attachment, Event, ItemBody, Mode, TurnResult, TurnStatus};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::files::ClientFiles;
use super::sessions::Folder;
use super::updates::Updates;
use super::{Connection, acp, prompt};

const MODES: [(Mode, &str, &str, &str); 4] = [
    (Mode::Ask, "ask", "Ask", "Edits wait for your review, and commands ask first"),
    (Mode::Edits, "edits", "Write edits", "Edits are written, and commands ask first"),
    (Mode::All, "all", "Run everything", "Edits are written, and commands run in the sandbox"),
    (Mode::Plan, "plan", "Plan", "Reads only, and ends with a plan"),
];

pub fn mode_id(mode: Mode) -> &'static str {
    MODES.iter().find(|known| known.0 == mode).map_or("ask", |known| known.1)
}

pub struct Session {
    pub engine: Arc<Engine>,
    pub conversation: Arc<Conversation>,
    pub files: Arc<ClientFiles>,
    pub connection: Connection,
    /// Present while a prompt is being answered.
    stop: Mutex<Option<CancellationToken>>,
}

/// The right to answer a prompt, which one request has at a time.
pub struct Claim {
    session: Arc<Session>,
    stop: CancellationToken,
}

impl Session {
    pub fn new(
        Folder { engine, files }: Folder,
        conversation: Arc<Conversation>,
        connection: Connection,
    ) -> Session {
        Session { engine, conversation, files, connection, stop: Mutex::default() }
    }

    pub fn id(&self) -> acp::SessionId {
        acp::SessionId::new(self.conversation.id())
    }

    pub fn tell(&self, update: acp::SessionUpdate) {
        self.connection.send_notification(acp::SessionNotification::new(self.id(), update)).ok();
    }

    pub fn modes(&self) -> acp::SessionModeState {
        let modes = MODES.map(|(_, id, name, detail)| {
            acp::SessionMode::new(id, name).description(detail.to_owned())
        });
        acp::SessionModeState::new(mode_id(self.conversation.status().mode), modes.into())
    }

    pub fn set_mode(&self, id: &acp::SessionModeId) -> Result<()> {
        let known = MODES.iter().find(|known| known.1 == &*id.0);
        let (mode, ..) =
            known.ok_or_else(|| Error::usage("Give a mode: ask, edits, all or plan."))?;
        self.conversation.configure(Some(*mode), None)
    }

    pub fn offer_commands(&self) {
        let commands = self.engine.slash_commands();
        let commands = commands
            .map(|it| acp::AvailableCommand::new(it.text.trim_start_matches('/'), it.detail));
        self.tell(acp::SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(
            commands.collect(),
        )));
    }

    /// Sends the whole conversation, oldest first.
    pub fn replay(&self) {
        let snapshot = self.conversation.snapshot();
        let (mut pages, mut has_earlier) = (vec![snapshot.items], snapshot.has_earlier);
        while let Some(oldest) = pages.last().and_then(|page| page.first()).filter(|_| has_earlier)
        {
            let page = self.conversation.page(oldest.id);
            has_earlier = page.has_earlier;
            pages.push(page.items);
        }
        let mut updates = Updates::new(self, snapshot.status);
        pages.iter().rev().flatten().for_each(|item| updates.replay(item));
        if !snapshot.todos.is_empty() {
            updates.send(Event::TodosChanged { todos: snapshot.todos });
        }
    }

    pub fn claim(self: Arc<Self>) -> Result<Claim> {
        let stop = match &mut *self.stop.lock() {
            Some(_) => {
                return Err(Error::usage(
                    "This session is answering a prompt. Cancel it, or wait for it.",
                ));
            }
            free => free.insert(CancellationToken::new()).clone(),
        };
        Ok(Claim { session: self, stop })
    }

    pub fn cancel(&self) {
        if let Some(stop) = &*self.stop.lock() {
            stop.cancel();
        }
        self.conversation.cancel();
    }

    /// Catches up with what the user typed in these files, in those under review and in those known
    /// to be unsaved.
    pub async fn read_buffers(&self, mut paths: Vec<PathBuf>) {
        self.files.speak_for(self.id());
        let under_review = self.conversation.review().into_iter().flat_map(|review| review.files);
        paths.extend(under_review.map(|file| file.file.into()));
        paths.extend(self.engine.workspace.documents.dirty().into_iter().map(|(path, _)| path));
        self.files.refresh(&paths).await;
    }
}

impl Claim {
    pub async fn answer(self, blocks: Vec<acp::ContentBlock>) -> Result<acp::StopReason> {
        let result = self.run_turn(blocks).await?;
        if result.as_ref().is_some_and(|result| result.status != TurnStatus::Interrupted) {
            self.session.review_proposal(&self.stop).await?;
        }
        match result {
            _ if self.stop.is_cancelled() => Ok(acp::StopReason::Cancelled),
            Some(TurnResult { status: TurnStatus::Interrupted, .. }) => {
                Ok(acp::StopReason::Cancelled)
            }
            Some(TurnResult { error: Some(error), .. }) => Err(Error::Failed(error)),
            _ => Ok(acp::StopReason::EndTurn),
        }
    }

    /// Gives no result for a slash command that starts no turn.
    async fn run_turn(&self, blocks: Vec<acp::ContentBlock>) -> Result<Option<TurnResult>> {
        let session = &self.session;
        let prompt = prompt::from_blocks(session.conversation.id(), blocks)?;
        let attached =
            prompt.attachments.iter().flatten().filter_map(|attachment| match attachment {
                Attachment::File { file, .. } => {
                    Some(session.engine.workspace.resolve(file).ok()?.real().to_owned())
                }
                _ => None,
            });
        let attached: Vec<PathBuf> = attached.collect();
        if self.stop.run_until_cancelled(session.read_buffers(attached)).await.is_none() {
            return Ok(None);
        }
        let (snapshot, mut events) = session.conversation.watch();
        session.engine.prompt(prompt).await?;
        if self.stop.is_cancelled() {
            session.conversation.cancel();
        }
        let mut updates = Updates::new(session, snapshot.status);
        let (mut asking, mut result) = (HashMap::new(), None);
        // While the turn is busy, the event that says otherwise is still to come.
        while let Some(next) = if session.conversation.status().busy {
            events.recv().await
        } else {
            events.try_recv().ok()
        } {
            match &next.event {
                Event::QuestionAsked { question } => {
                    let task = tokio::spawn(session.clone().ask(question.clone()));
                    asking.insert(question.id, AbortOnDropHandle::new(task));
                }
                Event::QuestionClosed { id } => drop(asking.remove(id)),
                Event::ItemAdded { item } => {
                    if let ItemBody::TurnEnd(end) = &item.body {
                        result = Some(end.clone());
                    }
                }
                _ => {}
            }
            updates.send(next.event);
        }
        Ok(result)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.session.files.forget_clean();
        self.session.stop.lock().take();
    }
}
