//! The review commands of the protocol.

use std::sync::Arc;
use std::time::Duration;

use pinion_model::ModelInfo;
use pinion_protocol::{
    CommentParams, DecideParams, Decision, Item, ItemBody, PromptParams, Review, ReviewFileParams,
    ReviewResponse, ReviewTexts, RewordParams, Task,
};
use pinion_workspace::entry::Entry;
use pinion_workspace::proposal::{Selection, UnknownSelection};
use pinion_workspace::{diff, text};
use tokio::sync::broadcast::error::RecvError;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::Engine;
use crate::conversation::Conversation;
use crate::error::{Error, Result};
use crate::plugins::hooks::HookContext;
use crate::session::{ReviewGuard, quote_hunk};
use crate::tools::ToolEnv;
use crate::turn::{Input, TurnEnd, TurnOptions, after_review};

/// Hunks follow the user's typing after this pause.
const TYPING_PAUSE: Duration = Duration::from_millis(150);
/// How soon an open review shows what another process, such as `pinion proposal`, has decided.
const CATCH_UP_PERIOD: Duration = Duration::from_secs(2);

impl Engine {
    pub async fn decide(&self, params: DecideParams) -> Result<ReviewResponse> {
        let session = self.services.sessions.get(&params.conversation)?;
        let conversation = &session.conversation;
        let _lock = conversation.lock_for_writing()?;
        let path = params.file.map(|file| self.workspace().resolve(&file)).transpose()?;
        let selection = match (path.map(|path| path.named().to_owned()), params.hunk) {
            (None, None) => Selection::All,
            (Some(path), None) => Selection::File(path),
            (Some(path), Some(id)) => Selection::Hunk { path, id },
            (None, Some(_)) => return Err(Error::Usage("Name the hunk's file too.".into())),
        };
        let mut review = self.services.review(&session).await?;
        let decided = review.decide(params.decision, &selection).await;
        // A task whose edits can't be read keeps them in its record, and so fails again.
        review.expect_intact()?;
        let hooks_ran = after_review(&self.hook_context(conversation), &mut review).await;
        if !conversation.status().busy {
            close_checkpoint(&mut review);
        }
        drop(review);
        self.tasks.update_after_review(conversation);
        decided.and(hooks_ran)?;
        if params.decision == Decision::Accept {
            self.runner.follow_up_fix(&session);
        }
        Ok(ReviewResponse { review: conversation.review() })
    }

    /// Accepts or rejects all of a task's edits.
    pub async fn decide_task(&self, id: &str, decision: Decision) -> Result<Task> {
        let _results = self.services.task_results.write().await;
        let conversation = self.tasks.conversation_under_review(id)?;
        let session = self.services.sessions.get(&conversation)?;
        if decision == Decision::Accept {
            self.tasks.expect_edits_in(id, &session.conversation)?;
        }
        let decided =
            self.decide(DecideParams { conversation, decision, file: None, hunk: None }).await;
        self.services.sessions.close_if_unused(&session);
        decided?;
        self.tasks.stored(id)
    }

    pub async fn read_review(&self, params: ReviewFileParams) -> Result<ReviewTexts> {
        let session = self.services.sessions.get(&params.conversation)?;
        let review = self.services.review(&session).await?;
        review.expect_intact()?;
        let path = self.workspace().resolve(&params.file)?.named().to_owned();
        let Some(file) = review.shown().file(&path) else {
            if review.unit_paths().contains(&path) {
                let name = self.workspace().roots.display(&path);
                return Err(Error::Usage(format!(
                    "{name} has no text to show. Accept or reject it whole."
                )));
            }
            return Err(Error::usage(UnknownSelection));
        };
        let text = |entry: &Entry| {
            self.workspace()
                .roots
                .decode(&file.path, entry)
                .map(text::Decoded::into_text)
                .unwrap_or_default()
        };
        Ok(ReviewTexts { before: text(&file.before), after: text(&file.after) })
    }

    /// All that is under review, as a unified diff.
    pub async fn review_diff(&self, conversation: &Conversation) -> Result<String> {
        let session = self.services.sessions.get(conversation.id())?;
        let review = self.services.review(&session).await?;
        review.expect_intact()?;
        Ok(unified_diff(&review))
    }

    /// What waits for review in a task's conversation, and its diff.
    pub async fn task_review(&self, id: &str) -> Result<Option<(Review, String)>> {
        let _results = self.services.task_results.read().await;
        let Ok(conversation) = self.tasks.conversation_under_review(id) else { return Ok(None) };
        let session = self.services.sessions.get(&conversation)?;
        let review = self.services.review(&session).await?;
        review.expect_intact()?;
        let mut waiting = None;
        if review.has_pending() {
            waiting = session.conversation.review().map(|shown| (shown, unified_diff(&review)));
        }
        self.services.sessions.close_if_unused(&session);
        Ok(waiting)
    }

    pub async fn reword(&self, params: RewordParams) -> Result<ReviewResponse> {
        let session = self.services.sessions.get(&params.conversation)?;
        let _lock = session.conversation.lock_for_writing()?;
        let mut review = self.services.review(&session).await?;
        review.reword(self.workspace().resolve(&params.file)?.named(), &params.text)?;
        review.after_rewording()?;
        Ok(ReviewResponse { review: session.conversation.review() })
    }

    pub async fn comment(&self, params: CommentParams) -> Result<()> {
        let session = self.services.sessions.get(&params.conversation)?;
        let path = self.workspace().resolve(&params.file)?;
        let review = self.services.review(&session).await?;
        let hunk = quote_hunk(review.shown(), path.named(), &params.hunk, &self.workspace().roots);
        drop(review);
        let hunk = hunk.ok_or_else(|| Error::usage(UnknownSelection))?;
        let text = format!("{}\n\nOn your edit to {hunk}", params.text);
        self.prompt(PromptParams {
            conversation: params.conversation,
            text,
            ..PromptParams::default()
        })
        .await
    }

    /// Runs the commands in the review's header again. Returns without waiting for them.
    pub async fn check_again(&self, conversation: &str) -> Result<()> {
        self.start_checks(conversation, TurnOptions::default()).await.map(drop)
    }

    /// The same for a task's result, to their end. One that needs an approval is not run.
    pub async fn check_task_again(&self, id: &str) -> Result<()> {
        let conversation = self.tasks.conversation_under_review(id)?;
        let options = TurnOptions { unattended: true, ..TurnOptions::default() };
        self.start_checks(&conversation, options).await?.await.map(drop).map_err(Error::failed)
    }

    async fn start_checks(
        &self,
        conversation: &str,
        options: TurnOptions,
    ) -> Result<JoinHandle<TurnEnd>> {
        let session = self.services.sessions.get(conversation)?;
        let commands = self.services.review(&session).await?.checked_commands();
        self.runner.start(&session, Input::CheckAgain(commands), options)
    }

    /// Keeps every open review in step with the editor's buffers and with other processes, for as
    /// long as the engine lives.
    pub(super) fn follow_typing(self: &Arc<Self>) {
        let mut events = self.workspace().documents.subscribe();
        let engine = Arc::downgrade(self);
        tokio::spawn(async move {
            loop {
                let has_typed = match timeout(CATCH_UP_PERIOD, events.recv()).await {
                    Ok(Err(RecvError::Closed)) => break,
                    outcome => outcome.is_ok(),
                };
                if has_typed {
                    tokio::time::sleep(TYPING_PAUSE).await;
                    events = events.resubscribe();
                }
                let Some(engine) = engine.upgrade() else { break };
                for session in engine.services.sessions.all_open() {
                    let conversation = &session.conversation;
                    if conversation.review().is_none() || conversation.works_in_a_copy() {
                        continue;
                    }
                    // A rebase of a stale proposal would store again what was decided elsewhere.
                    let generation = conversation.generation();
                    conversation.catch_up().ok();
                    if has_typed || conversation.generation() != generation {
                        // Locking a review rebases it.
                        engine.services.review(&session).await.ok();
                    }
                }
            }
        });
    }

    /// For the hooks of accepted edits, which may run after the turn has ended.
    pub(super) fn hook_context(&self, conversation: &Conversation) -> HookContext {
        let services = &self.services;
        let config = services.config.current();
        let policy = Arc::new(services.file_policy(&config));
        let no_model = Arc::new(ModelInfo::unknown("", ""));
        let env = ToolEnv::new(&services.workspace, config, policy, services.masker(), no_model);
        HookContext::new(
            &services.workspace,
            &services.home,
            &env,
            conversation.id(),
            &services.closing,
        )
    }
}

/// What has no text comes first, as comment lines, which `git apply` and `patch` pass over.
pub(super) fn unified_diff(review: &ReviewGuard) -> String {
    let mut text = String::new();
    for file in review.conversation.review().into_iter().flat_map(|shown| shown.files) {
        if let Some(summary) = file.summary {
            let path = file.path.replace(char::is_control, "\u{fffd}");
            text.push_str(&format!("# {path}: {summary}\n"));
        }
    }
    text + &diff::unified(&review.shown().changes(), &review.workspace.roots)
}

/// Adds edits that were accepted after their turn had ended, and their checkpoint, to that turn's
/// result. Gives the checkpoint.
pub(super) fn close_checkpoint(review: &mut ReviewGuard) -> Option<String> {
    let recorder = review.take_recorder()?;
    let Some((id, mut result)) = review.conversation.last_result() else {
        return recorder.checkpoint();
    };
    let name = |path: &std::path::Path| review.workspace.roots.display(path);
    result.changed = review.changed_paths(&recorder).iter().map(|path| name(path)).collect();
    result.pending = review.pending().files().map(|file| name(&file.path)).collect();
    result.pending.extend(review.unit_paths().iter().map(|path| name(path)));
    result.checkpoint = recorder.checkpoint();
    review.conversation.post(Item { id, body: ItemBody::TurnEnd(result) });
    recorder.checkpoint()
}
