//! What the server keeps for a client that knows only standard LSP.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use pinion_agent::Conversation;
use pinion_config::home::Home;
use pinion_workspace::documents::Documents;
use pinion_workspace::paths::real_path;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::time::Instant;

use super::chat::Chat;
use super::diff::Diff;
use super::page::Page;
use super::typing::Typing;
use super::verb::{Arguments, Verb};
use crate::lsp::session::Session;

pub struct StandardClient {
    pub(super) session: Arc<Session>,
    pub chat: Chat,
    pub(super) diff: Diff,
    pub typing: Typing,
    /// The conversations that were begun or opened here, the most recently used last.
    pub(super) followed: Mutex<Vec<Arc<Conversation>>>,
    pub(super) available: Mutex<AvailableActions>,
    /// The commands that the user picked in prompts. They go through a queue because commands lead
    /// to prompts, which therefore can't call them.
    pub(super) picked: UnboundedSender<(Verb, Arguments)>,
    pub(super) picked_receiver: Mutex<Option<UnboundedReceiver<(Verb, Arguments)>>>,
}

/// Which of the rarer actions apply now, and so get a line in the menu.
#[derive(Clone, Default)]
pub struct AvailableActions {
    pub undo: bool,
    pub redo: bool,
    pub restore: bool,
    pub trust: bool,
    /// The conversation whose last turn failed.
    pub retry: Option<String>,
}

impl StandardClient {
    pub fn new(session: Arc<Session>) -> StandardClient {
        // With no home the engine does not open, so no page is ever written.
        let folder = Home::locate()
            .map(|home| real_path(&home.workspace_cache_dir(&session.roots.primary())))
            .unwrap_or_default();
        let (picked, picked_receiver) = mpsc::unbounded_channel();
        StandardClient {
            session,
            chat: Chat::new(Page::new(folder.join("chat.pinion.md"))),
            diff: Diff::new(Page::new(folder.join("review.pinion.diff"))),
            typing: Typing::default(),
            followed: Mutex::default(),
            available: Mutex::default(),
            picked,
            picked_receiver: Mutex::new(Some(picked_receiver)),
        }
    }

    /// Where a page's buffer is kept: apart from the user's documents, so that the agent never sees
    /// it.
    pub fn page_buffers(&self, path: &Path) -> Option<&Documents> {
        self.page(path).map(|page| &page.buffers)
    }

    pub fn opened(&self, path: &Path) {
        if let Some(page) = self.page(path) {
            page.mark_stale();
        }
    }

    /// Call this after applying each change that the editor reports.
    pub fn changed(&self, path: &Path) {
        if path == self.chat.page.path {
            if self.chat.draft_was_typed_in() {
                self.typing.typed(path, Instant::now());
            }
        } else if let Some(document) = self.session.documents.get(path) {
            self.typing.changed(path, &document.text, Instant::now());
        }
    }

    pub(super) fn page(&self, path: &Path) -> Option<&Page> {
        [&self.chat.page, &self.diff.page].into_iter().find(|page| page.path == path)
    }

    pub(super) fn newest_first(&self) -> Vec<Arc<Conversation>> {
        self.followed.lock().iter().rev().cloned().collect()
    }
}
