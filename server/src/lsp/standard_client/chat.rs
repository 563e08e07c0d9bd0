//! The chat document: which conversation it shows, sending its draft, and completion in it.

use std::path::Path;
use std::sync::Arc;

use lsp_types::{CompletionItem, CompletionItemKind, CompletionList, CompletionTextEdit};
use parking_lot::Mutex;
use pinion_agent::{Conversation, Engine, Error, Result};
use pinion_protocol::{CompletionKind, EditorContext, PromptParams};
use pinion_workspace::position::{self, Position, Range, TextEdit};
use pinion_workspace::text::lines;

use super::page::Page;
use super::transcript::{self, DRAFT_HEADING};
use crate::lsp::convert::edit_to_lsp;
use crate::lsp::session::Session;

pub struct Chat {
    pub page: Page,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    conversation: Option<Arc<Conversation>>,
    /// Where the user was when they opened the chat. It goes with the next message.
    context: Option<EditorContext>,
    /// The transcript as it was last drawn.
    drawn: String,
    last_seen_draft: String,
}

impl Chat {
    pub fn new(page: Page) -> Chat {
        Chat { page, state: Mutex::default() }
    }

    pub fn conversation(&self) -> Option<Arc<Conversation>> {
        self.state.lock().conversation.clone()
    }

    pub fn is_about(&self, conversation: &Conversation) -> bool {
        self.conversation().is_some_and(|shown| shown.id() == conversation.id())
    }

    /// Whether the editor has the page open on this conversation.
    pub fn shows(&self, conversation: &Conversation) -> bool {
        self.is_about(conversation) && self.page.buffer().is_some()
    }

    pub fn set_context(&self, context: Option<EditorContext>) {
        self.state.lock().context = context;
    }

    pub fn draft(&self) -> String {
        let saved = || std::fs::read_to_string(&self.page.path).ok().map(Arc::from);
        let page = self.page.buffer().or_else(saved).unwrap_or_default();
        match transcript::draft_start(&page) {
            Some(start) => lines::with_lf(page[start..].trim()).into(),
            None => transcript::strays(&page, &[&self.state.lock().drawn]).trim().into(),
        }
    }

    /// Tells the user's typing from the transcript's growth, and from the emptying of a sent draft.
    pub fn draft_was_typed_in(&self) -> bool {
        let draft = self.draft();
        let earlier = std::mem::replace(&mut self.state.lock().last_seen_draft, draft.clone());
        draft != earlier && !draft.is_empty()
    }

    /// Redraws the page whenever it is stale.
    pub async fn keep_fresh(&self, session: &Session) {
        loop {
            self.page.until_stale().await;
            let _writing = self.page.writing.lock().await;
            // A page that is not open is written only once its turn is over.
            if self.page.buffer().is_some()
                || self.conversation().is_some_and(|shown| !shown.status().busy)
            {
                self.draw(session, "").await.ok();
            }
        }
    }

    /// Shows a conversation, with the cursor in the draft.
    pub async fn show(&self, session: &Session, conversation: Arc<Conversation>) -> Result<()> {
        let _writing = self.page.writing.lock().await;
        self.state.lock().conversation = Some(conversation);
        self.draw(session, "").await?;
        let line = self.state.lock().drawn.lines().count();
        self.page.show(session, line).await;
        Ok(())
    }

    /// Sends the draft, and empties it once the message has been taken. `before_sending` gets the
    /// conversation in time to see the turn's first event.
    pub async fn send(
        &self,
        session: &Session,
        engine: &Arc<Engine>,
        before_sending: impl FnOnce(&Arc<Conversation>),
    ) -> Result<()> {
        let _writing = self.page.writing.lock().await;
        let text = self.draft();
        if text.is_empty() {
            return Err(Error::Usage(format!(
                "Write your message under \"{DRAFT_HEADING}\", and send it again."
            )));
        }
        let conversation = self
            .state
            .lock()
            .conversation
            .get_or_insert_with(|| engine.begin_conversation())
            .clone();
        before_sending(&conversation);
        let context = self.state.lock().context.take();
        let prompt = PromptParams {
            conversation: conversation.id().into(),
            text: text.clone(),
            context,
            ..<_>::default()
        };
        engine.prompt(prompt).await?;
        self.draw(session, &text).await
    }

    /// Brings the transcript up to date, and takes `sent` off the start of the draft. The rest of
    /// the draft stays.
    async fn draw(&self, session: &Session, sent: &str) -> Result<()> {
        let Some(conversation) = self.conversation() else { return Ok(()) };
        let transcript = transcript::render(&conversation.snapshot());
        let drawn = self.state.lock().drawn.clone();
        let edits = |page: &str| match transcript::draft_start(page) {
            Some(start) => {
                // Transcript and draft are diffed separately. One diff would match the draft
                // with the message that it became, and move the cursor there.
                let is_fresh = lines::with_lf(&page[..start]) == transcript;
                let old = if is_fresh { &transcript } else { &page[..start] };
                let mut edits = position::edits(old, &transcript, session.encoding);
                edits.extend(removal(session, page, start, sent));
                edits
            }
            None => {
                let strays = transcript::strays(page, &[&drawn, &transcript]);
                position::edits(page, &whole(&transcript, strays.trim(), sent), session.encoding)
            }
        };
        self.page.revise(session, edits).await;
        if self.page.buffer().is_none() || !session.can_apply() {
            self.page.write_file(&whole(&transcript, &self.draft(), sent))?;
        }
        self.state.lock().drawn = transcript;
        Ok(())
    }

    /// Mentions and commands, in the draft only: everywhere else completion belongs to the
    /// language's own server.
    pub async fn complete(
        &self,
        session: &Session,
        path: &Path,
        cursor: Position,
    ) -> Option<CompletionList> {
        if path != self.page.path {
            return None;
        }
        let page = self.page.buffer()?;
        let end = position::offset(&page, cursor, session.encoding);
        let typed = page.get(transcript::draft_start(&page)?..end)?.trim_start();
        let found = session.engine_if_open()?.complete(typed).await;
        let start =
            position::position(&page, end.saturating_sub(found.replaces.len()), session.encoding);
        let items = found.items.into_iter().enumerate().map(|(rank, item)| {
            let edit = TextEdit { range: Range { start, end: cursor }, text: item.text.clone() };
            CompletionItem {
                label: item.text,
                detail: Some(item.detail).filter(|detail| !detail.is_empty()),
                kind: Some(match item.kind {
                    CompletionKind::File => CompletionItemKind::FILE,
                    CompletionKind::Folder => CompletionItemKind::FOLDER,
                    CompletionKind::Symbol => CompletionItemKind::REFERENCE,
                    CompletionKind::Special | CompletionKind::Command => {
                        CompletionItemKind::KEYWORD
                    }
                }),
                sort_text: Some(format!("{rank:04}")),
                text_edit: Some(CompletionTextEdit::Edit(edit_to_lsp(edit))),
                ..CompletionItem::default()
            }
        });
        Some(CompletionList { is_incomplete: true, items: items.collect() })
    }
}

fn whole(transcript: &str, draft: &str, sent: &str) -> String {
    format!("{transcript}{}\n", draft.strip_prefix(sent).unwrap_or(draft))
}

fn removal(session: &Session, page: &str, draft_start: usize, sent: &str) -> Option<TextEdit> {
    let draft = page[draft_start..].trim_start();
    let spellings = [sent.to_owned(), sent.replace('\n', "\r\n")];
    let sent = spellings.iter().find(|sent| !sent.is_empty() && draft.starts_with(*sent))?;
    let at = |offset| position::position(page, offset, session.encoding);
    let range = Range { start: at(draft_start), end: at(page.len() - draft.len() + sent.len()) };
    Some(TextEdit { range, text: String::new() })
}
