//! The review commands of the protocol.

use std::sync::Arc;
use std::time::Duration;

use pinion_protocol::{
    CommentParams, DecideParams, Decision, Item, ItemBody, PromptParams, ReviewFileParams, ReviewResponse, ReviewTexts,
    RewordParams,
};
use pinion_workspace::entry::Entry;
use pinion_workspace::proposal::{Selection, UnknownSelection};
use pinion_workspace::{diff, text};
use tokio::sync::broadcast::error::RecvError;

use super::{Desk, describe};
use crate::plugins::hooks::{self, Site};
use crate::{Conversation, Engine, Error, Result};

/// Hunks follow the user's typing after this pause.
const TYPING_PAUSE: Duration = Duration::from_millis(150);

impl Engine {
    pub(crate) async fn desk<'a>(&'a self, conversation: &'a Conversation) -> Result<Desk<'a>> {
        Desk::open(conversation, &self.workspace, self.config.current().history.limits()).await
    }

    /// Deletes a conversation, and lets the store prune the edits that it had pending.
    pub(crate) fn delete_conversation(&self, id: &str) -> Result<()> {
        self.conversations.delete(id)?;
        let (store, owner) = (self.workspace.store()?, super::owner(id, "pending"));
        pinion_workspace::proposal::Proposal::default().save(store, &owner).map(drop).map_err(super::storage_error)
    }

    pub async fn decide(self: &Arc<Self>, params: DecideParams) -> Result<ReviewResponse> {
        let conversation = self.conversations.get(&params.conversation)?;
        let _hold = conversation.hold()?;
        let path = params.file.map(|file| self.workspace.resolve(&file)).transpose()?;
        let selection = match (path.map(|path| path.named().to_owned()), params.hunk) {
            (None, None) => Selection::All,
            (Some(path), None) => Selection::File(path),
            (Some(path), Some(id)) => Selection::Hunk { path, id },
            (None, Some(_)) => return Err(Error::Usage("Name the hunk's file too.".into())),
        };
        let mut desk = self.desk(&conversation).await?;
        let decided = desk.decide(params.decision, &selection).await;
        let config = self.config.current();
        let policy = self.file_policy(&config);
        let site = Site {
            config: &config,
            policy: &policy,
            models: &self.models,
            workspace: &self.workspace,
            conversation: &conversation,
            cancel: &self.closing,
        };
        let decided = decided.and(hooks::after_review(&site, &mut desk).await);
        if !conversation.status().busy {
            close_checkpoint(&mut desk, &conversation, self);
        }
        drop(desk);
        self.note_review_of_task(&conversation);
        decided?;
        if params.decision == Decision::Accept {
            self.follow_up_fix(&conversation);
        }
        Ok(ReviewResponse { review: conversation.review() })
    }

    pub async fn read_review(&self, params: ReviewFileParams) -> Result<ReviewTexts> {
        let conversation = self.conversations.get(&params.conversation)?;
        let desk = self.desk(&conversation).await?;
        let file = desk.shown().file(self.workspace.resolve(&params.file)?.named());
        let file = file.ok_or_else(|| Error::usage(UnknownSelection))?;
        let text =
            |entry: &Entry| entry.bytes().and_then(text::decode).map(text::Decoded::into_text).unwrap_or_default();
        Ok(ReviewTexts { before: text(&file.before), after: text(&file.after) })
    }

    /// All that is under review, as a unified diff.
    pub async fn review_diff(&self, conversation: &Conversation) -> Result<String> {
        let desk = self.desk(conversation).await?;
        Ok(diff::unified(&desk.shown().changes(), &|path| self.workspace.roots.display(path)))
    }

    pub async fn reword(&self, params: RewordParams) -> Result<ReviewResponse> {
        let conversation = self.conversations.get(&params.conversation)?;
        let _hold = conversation.hold()?;
        self.desk(&conversation).await?.reword(self.workspace.resolve(&params.file)?.named(), &params.text)?;
        Ok(ReviewResponse { review: conversation.review() })
    }

    pub async fn comment(self: &Arc<Self>, params: CommentParams) -> Result<()> {
        let conversation = self.conversations.get(&params.conversation)?;
        let path = self.workspace.resolve(&params.file)?;
        let desk = self.desk(&conversation).await?;
        let hunk = describe::quote_hunk(desk.shown(), path.named(), &params.hunk, &self.workspace.roots);
        drop(desk);
        let text =
            format!("{}\n\nOn your edit to {}", params.text, hunk.ok_or_else(|| Error::usage(UnknownSelection))?);
        self.prompt(PromptParams { conversation: params.conversation, text, ..PromptParams::default() }).await
    }

    /// Keeps every open review in step with the editor's buffers, for as long as the engine lives.
    pub(crate) fn follow_typing(self: &Arc<Self>) {
        let (mut events, engine) = (self.workspace.documents.subscribe(), Arc::downgrade(self));
        tokio::spawn(async move {
            while !matches!(events.recv().await, Err(RecvError::Closed)) {
                tokio::time::sleep(TYPING_PAUSE).await;
                events = events.resubscribe();
                let Some(engine) = engine.upgrade() else { break };
                for conversation in engine.conversations.all_open() {
                    if conversation.review().is_some() && !conversation.works_in_a_copy() {
                        engine.desk(&conversation).await.ok();
                    }
                }
            }
        });
    }
}

/// Edits that were accepted after their turn had ended: that turn's result gains them, and their checkpoint.
fn close_checkpoint(desk: &mut Desk, conversation: &Conversation, engine: &Engine) {
    let Some(recorder) = desk.take_recorder() else { return };
    let Some((id, mut result)) = conversation.last_result() else { return };
    let name = |path: &std::path::Path| engine.workspace.roots.display(path);
    result.changed = recorder.changed_paths().iter().map(|path| name(path)).collect();
    result.pending = desk.pending().files().map(|file| name(&file.path)).collect();
    result.checkpoint = recorder.checkpoint();
    conversation.post(Item { id, body: ItemBody::TurnEnd(result) });
}
