//! The user, as a running turn can reach them.

use std::sync::Arc;

use pinion_protocol::Question;
use tokio_util::sync::CancellationToken;

use crate::conversation::{Answer, Conversation};
use crate::error::{Result, stopped};

#[derive(Clone)]
pub(crate) struct User {
    /// The conversation that the user sees. A sub-agent's own conversation is hidden.
    pub conversation: Arc<Conversation>,
    /// In a sub-agent's turn, the item of the call that began it. Questions are shown there.
    pub delegating_item: Option<u32>,
    /// False where nobody can answer, as in CI.
    pub is_present: bool,
    /// The turn's token. A question is withdrawn when it fires.
    pub cancel: CancellationToken,
}

impl User {
    /// Waits for the answer. Gives none at once if nobody is there, and fails if the turn is
    /// stopped meanwhile.
    pub async fn ask(&self, mut question: Question) -> Result<Option<Answer>> {
        if !self.is_present {
            return Ok(None);
        }
        question.item = self.delegating_item.or(question.item);
        match self.cancel.run_until_cancelled(self.conversation.ask(question)).await {
            Some(answer) => Ok(Some(answer)),
            None => Err(stopped()),
        }
    }
}
