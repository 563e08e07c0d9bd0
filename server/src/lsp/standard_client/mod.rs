//! The whole agent for a client that knows only standard LSP.
//!
//! Whatever waits for the user is always a code action (`offers`, `commands`). Prompts (`prompts`)
//! are a shortcut to the same commands, so a client that lacks them, or ignores them, loses
//! nothing. The chat and the diff are files in Pinion's cache (`page`) that the server keeps up to
//! date with `workspace/applyEdit`.

mod chat;
mod commands;
mod diff;
mod follow;
mod offers;
mod page;
mod prompts;
mod transcript;
mod typing;

use std::path::Path;
use std::sync::Arc;

use lsp_types::MessageType;
use parking_lot::Mutex;
use pinion_agent::{Conversation, Result};
use pinion_config::home::Home;
use pinion_protocol::{ActionKind, ActionParams};
use pinion_workspace::documents::Documents;
use pinion_workspace::paths::real_path;
use pinion_workspace::truncate;

use self::chat::Chat;
pub use self::chat::complete;
pub use self::commands::{Verb, execute};
use self::diff::Diff;
pub use self::follow::cancel_by_token;
pub use self::offers::{list_on_page, list_others, list_waiting};
use self::page::Page;
use self::typing::Typing;
use super::session::Session;
use crate::wording::harmless;

const MESSAGE_BYTES: usize = 4_000;

pub struct Plain {
    chat: Chat,
    diff: Diff,
    pub typing: Typing,
    /// The conversations that were begun or opened here, the most recently used last.
    followed: Mutex<Vec<Arc<Conversation>>>,
    /// Which of the rarer actions are worth a line in the menu.
    reachable: Mutex<Reachable>,
}

#[derive(Clone, Default)]
struct Reachable {
    undo: bool,
    redo: bool,
    trust: bool,
    /// The conversation whose last turn failed.
    retry: Option<String>,
}

impl Plain {
    pub fn new(root: &Path) -> Plain {
        // With no home the engine does not open, so no page is ever written.
        let folder = Home::locate()
            .map(|home| real_path(&home.workspace_cache_dir(root)))
            .unwrap_or_default();
        Plain {
            chat: Chat::new(Page::new(folder.join("chat.pinion.md"))),
            diff: Diff::new(Page::new(folder.join("review.pinion.diff"))),
            typing: Typing::default(),
            followed: Mutex::default(),
            reachable: Mutex::default(),
        }
    }

    /// Where a page's buffer is kept: apart from the user's documents, so that the agent never sees
    /// it.
    pub fn page_buffers(&self, path: &Path) -> Option<&Documents> {
        self.page(path).map(|page| &page.buffers)
    }

    pub fn opened(&self, path: &Path) {
        self.page(path).inspect(|page| page.mark_stale());
    }

    /// Hears of each change that the editor reports, once it has been applied.
    pub fn changed(&self, path: &Path, documents: &Documents) {
        if path == self.chat.page.path {
            if self.chat.draft_was_typed_in() {
                self.typing.typed(path);
            }
        } else if let Some(document) = documents.get(path) {
            self.typing.changed(path, &document.text);
        }
    }

    fn page(&self, path: &Path) -> Option<&Page> {
        [&self.chat.page, &self.diff.page].into_iter().find(|page| page.path == path)
    }

    fn newest_first(&self) -> Vec<Arc<Conversation>> {
        self.followed.lock().iter().rev().cloned().collect()
    }
}

/// Keeps the pages up to date from now on.
pub fn start(session: &Arc<Session>) {
    tokio::spawn(chat::keep_fresh(session.clone()));
    tokio::spawn(diff::keep_fresh(session.clone()));
}

/// Starts an action on code, and shows its course.
pub async fn act(session: &Arc<Session>, mut action: ActionParams) -> Result<()> {
    let engine = session.engine()?;
    let conversation = match &action.conversation {
        Some(id) => engine.conversation(id).await?,
        None => engine.begin_conversation(),
    };
    action.conversation = Some(conversation.id().into());
    let is_talk = action.action == ActionKind::Explain;
    follow::follow(session, &conversation);
    engine.act(action)?;
    if is_talk {
        let session = session.clone();
        tokio::spawn(
            async move { report(&session, chat::show(&session, conversation).await).await },
        );
    }
    Ok(())
}

/// Shows the error, if there is one. Most editors only log an error that answers a command.
pub async fn report(session: &Session, outcome: Result<()>) {
    if let Err(error) = outcome {
        tell(session, MessageType::ERROR, &error.to_string()).await;
    }
}

async fn tell(session: &Session, level: MessageType, text: &str) {
    session
        .client
        .show_message(
            level,
            format!("Pinion: {}", truncate::shorten(&harmless(text), MESSAGE_BYTES)),
        )
        .await;
}

/// A text as part of a menu's title.
pub fn one_line(text: &str, limit: usize) -> String {
    truncate::shorten(&harmless(text).trim().replace('\n', " ⏎ "), limit).into()
}
