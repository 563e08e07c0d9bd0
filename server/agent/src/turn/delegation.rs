//! A sub-agent's turn. It has a context of its own; its rights, questions, edits and limits are its parent's.

use std::sync::Arc;

use parking_lot::Mutex;
use pinion_protocol::{Event, ItemBody, TaskType, ToolState};

use super::{Input, Tally, Turn, TurnOptions, drive};
use crate::conversation::{Body, Storage};
use crate::tools::Call;
use crate::{Conversation, Result};

pub(crate) struct Delegator {
    pub turn: Arc<Turn>,
    /// The card of the call that began the sub-agent.
    pub item: u32,
}

impl Turn {
    /// The conversation that the user sees, which holds the questions and the proposal.
    pub(crate) fn users_conversation(&self) -> &Conversation {
        self.delegator.as_ref().map_or(&self.conversation, |delegator| &delegator.turn.conversation)
    }
}

impl Call {
    /// Runs a sub-agent to its end, and gives its last reply.
    pub async fn delegate(&self, prompt: String, read_only: bool) -> Result<String> {
        let child = Arc::new(self.sub_agent(read_only));
        let (_, mut events) = child.conversation.watch();
        let mut work = std::pin::pin!(drive::drive(&child, Input::text(prompt)));
        let outcome = loop {
            tokio::select! {
                biased;
                Some(notification) = events.recv() => self.pass_on(notification.event),
                outcome = &mut work => break outcome,
            }
        };
        let done = std::mem::take(&mut *child.tally.lock());
        {
            let mut tally = self.turn.tally.lock();
            (tally.steps, tally.limits, tally.keep_going) = (done.steps, done.limits, done.keep_going);
            tally.usage += done.usage;
            tally.edited |= done.edited;
            tally.wrote_unreviewed |= done.wrote_unreviewed;
            tally.lacked_approval |= done.lacked_approval;
            tally.open_questions.extend(done.open_questions);
            tally.passed_at.extend(done.passed_at);
        }
        self.turn.conversation.record(Body::Delegated { usage: done.usage })?;
        outcome.map(|()| done.last_reply)
    }

    fn sub_agent(&self, read_only: bool) -> Turn {
        let parent = &self.turn;
        let conversation = parent.engine.conversations.begin(Storage::None);
        if let Some(rules) = parent.conversation.rules.get() {
            conversation.rules.get_or_init(|| rules.clone());
        }
        let chosen_model = parent.conversation.read(|transcript| transcript.settings.model.clone());
        let options = TurnOptions {
            task_type: if read_only { TaskType::Explain } else { parent.options.task_type },
            model: parent.options.model.clone().or(chosen_model),
            ..parent.options.clone()
        };
        let so_far = parent.tally.lock();
        let tally = Tally {
            steps: so_far.steps,
            limits: so_far.limits,
            keep_going: so_far.keep_going.clone(),
            ..Tally::default()
        };
        Turn {
            engine: parent.engine.clone(),
            conversation,
            workspace: parent.workspace.clone(),
            options,
            cancel: self.cancel.clone(),
            detach: parent.detach.clone(),
            tally: Mutex::new(tally),
            delegator: Some(Delegator { turn: parent.clone(), item: self.item }),
        }
    }

    /// Shows the sub-agent's calls on the card, and its notices in the user's conversation.
    fn pass_on(&self, event: Event) {
        let (Event::ItemAdded { item } | Event::ItemUpdated { item }) = event else { return };
        match item.body {
            ItemBody::Tool(tool) if tool.state == ToolState::Running => {
                self.stream(&format!("{} {}\n", tool.name, tool.title));
            }
            ItemBody::Notice(notice) => self.turn.conversation.notice(notice.level, notice.text, &notice.remedies),
            _ => {}
        }
    }
}
