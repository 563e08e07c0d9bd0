//! Keeping open reviews in step with the editor's buffers, the disk and other processes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use pinion_workspace::stamp::Stamp;
use tokio::sync::broadcast::error::RecvError;
use tokio::task::block_in_place;
use tokio::time::timeout;

use super::Engine;
use crate::conversation::Conversation;

/// Hunks follow the user's typing after this pause.
const TYPING_PAUSE: Duration = Duration::from_millis(150);
/// How soon a review shows a change on disk, or what another process has decided.
pub(super) const CATCH_UP_PERIOD: Duration = Duration::from_secs(2);

impl Engine {
    /// Goes on for as long as the engine lives.
    pub(super) fn follow_files(self: &Arc<Self>) {
        let mut events = self.workspace().documents.subscribe();
        let engine = Arc::downgrade(self);
        tokio::spawn(async move {
            let mut last_stamps = HashMap::new();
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
                let mut earlier = std::mem::take(&mut last_stamps);
                for session in engine.services.sessions.all_open() {
                    let conversation = &session.conversation;
                    if conversation.works_in_a_copy() || !has_changes(conversation) {
                        continue;
                    }
                    let generation = conversation.generation();
                    conversation.catch_up().ok();
                    let stamps = block_in_place(|| stamps_under_review(conversation));
                    if has_typed
                        || conversation.generation() != generation
                        || earlier.remove(conversation.id()).as_ref() != Some(&stamps)
                    {
                        // Locking a review works out what applies.
                        engine.services.review(&session).await.ok();
                    }
                    last_stamps.insert(conversation.id().to_owned(), stamps);
                }
            }
        });
    }
}

/// Also those that show nothing now, and would on other text.
fn has_changes(conversation: &Conversation) -> bool {
    conversation.read(|it| it.review.pending.is_some() || it.review.written.is_some())
        || conversation.review().is_some()
}

fn stamps_under_review(conversation: &Conversation) -> Vec<Option<Stamp>> {
    let stored = conversation.read(|transcript| transcript.review.clone());
    let changes = stored.pending.iter().chain(&stored.written);
    changes.flat_map(|set| set.all_paths()).map(|path| Stamp::of(path)).collect()
}
