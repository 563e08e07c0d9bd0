//! The edits of an ended task, while they wait for review.

use std::sync::Arc;

use pinion_protocol::{DecideParams, Decision, Item, ItemBody, Level, ReviewKind, Task};
use pinion_workspace::entry::FileChange;
use tokio::sync::RwLockReadGuard;
use tokio::task::block_in_place;

use crate::{Conversation, Engine, Error, Notification, Result};

impl Engine {
    /// The task's edits that wait for review, against the files as they are now.
    pub async fn task_changes(&self, id: &str) -> Result<Vec<FileChange>> {
        let _results = self.tasks.results.read().await;
        let record = block_in_place(|| self.tasks.records.get(id))?;
        let Some(conversation) = record.under_review() else { return Ok(Vec::new()) };
        let conversation = self.conversations.get(conversation)?;
        let changes = self.desk(&conversation).await?.pending().changes();
        self.put_away(&conversation);
        Ok(changes)
    }

    /// What an ended task's conversation warns of, such as edits that were dropped for a conflict.
    pub async fn task_warnings(&self, task: &Task) -> Vec<String> {
        let _results = self.tasks.results.read().await;
        let id = task.conversation.as_ref().filter(|_| super::has_ended(task.state));
        let Some(conversation) = id.and_then(|id| self.conversations.get(id).ok()) else { return Vec::new() };
        let warning = |item: &Item| match &item.body {
            ItemBody::Notice(notice) if notice.level == Level::Warning => Some(notice.text.clone()),
            _ => None,
        };
        let warnings = conversation.read(|transcript| transcript.items.iter().filter_map(warning).collect());
        self.put_away(&conversation);
        warnings
    }

    /// Accepts or rejects all of the task's edits.
    pub async fn decide_task(self: &Arc<Self>, id: &str, decision: Decision) -> Result<Task> {
        let _results = self.tasks.results.write().await;
        let record = block_in_place(|| self.tasks.records.get(id))?;
        let Some(conversation) = record.under_review().cloned() else {
            return Err(Error::Usage(format!("Task {id:?} has no edits that wait for review.")));
        };
        let opened = self.conversations.get(&conversation)?;
        let decided = self.decide(DecideParams { conversation, decision, file: None, hunk: None }).await;
        self.put_away(&opened);
        decided?;
        Ok(block_in_place(|| self.tasks.records.get(id))?.task())
    }

    /// No task's result is written while this is held.
    pub(crate) async fn hold_task_results(&self) -> RwLockReadGuard<'_, ()> {
        self.tasks.results.read().await
    }

    /// Brings a task's result in line with what is left to review in its conversation.
    pub(crate) fn note_review_of_task(&self, conversation: &Conversation) {
        block_in_place(|| {
            // No new task of the same id can be stored meanwhile.
            let _live = self.tasks.live.lock();
            let Some(mut record) = self.tasks.records.reviewed_in(conversation.id()) else { return };
            let (Some(result), Some((_, latest))) = (&mut record.result, conversation.last_result()) else { return };
            let review = conversation.review().filter(|review| review.kind == ReviewKind::Pending);
            result.pending = review.into_iter().flat_map(|review| review.files).map(|file| file.path).collect();
            (result.changed, result.checkpoint) = (latest.changed, latest.checkpoint);
            self.store_task(&record);
            self.notifier.send(&Notification::Task(Box::new(record.task())));
        });
    }

    /// Frees the memory of an ended task's conversation, unless the user has opened it.
    pub(super) fn put_away(&self, conversation: &Conversation) {
        if !conversation.is_in_use() {
            self.conversations.close(conversation.id());
        }
    }
}
