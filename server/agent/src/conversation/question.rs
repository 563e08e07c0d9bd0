//! Questions as state: listed in the snapshot until they are answered or nobody waits for them.

use pinion_protocol::{Choice, Event, Question, QuestionKind};
use tokio::sync::oneshot;

use super::{Conversation, State};
use crate::error::{Error, Result};

/// Both parts are absent when the user sent a message in place of an answer.
#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub choice: Option<Choice>,
    pub text: Option<String>,
}

impl Answer {
    /// The id of the choice, if it was one that agrees.
    pub fn agreed(&self) -> Option<&str> {
        self.choice.as_ref().filter(|choice| choice.agrees).map(|choice| choice.id.as_str())
    }
}

pub(crate) fn choice(id: &str, label: &str, agrees: bool) -> Choice {
    Choice { id: id.into(), label: label.into(), detail: None, agrees }
}

pub(super) struct Open {
    pub question: Question,
    reply: oneshot::Sender<Answer>,
}

/// Closes a question when the future that waits for it is dropped.
struct Waiting<'a>(&'a Conversation, u32);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.state.lock().close_question(self.1);
    }
}

impl Conversation {
    /// Gives the question its id and waits. Dropping the future withdraws it.
    pub(crate) async fn ask(&self, mut question: Question) -> Answer {
        let (reply, answer) = oneshot::channel();
        let _waiting = {
            let mut state = self.state.lock();
            state.last_id += 1;
            question.id = state.last_id;
            state.emit(Event::QuestionAsked { question: question.clone() });
            state.questions.push(Open { question, reply });
            Waiting(self, state.last_id)
        };
        answer.await.unwrap_or_default()
    }

    pub fn questions(&self) -> Vec<Question> {
        self.state.lock().questions.iter().map(|open| open.question.clone()).collect()
    }

    pub fn answer(&self, id: u32, choice: Option<&str>, text: Option<String>) -> Result<()> {
        let mut state = self.state.lock();
        let Some(Open { question, .. }) =
            state.questions.iter().find(|open| open.question.id == id)
        else {
            return Err(Error::Usage("That question is no longer open.".into()));
        };
        let text = text.filter(|text| !text.trim().is_empty());
        let chosen =
            question.choices.iter().find(|offered| Some(offered.id.as_str()) == choice).cloned();
        if chosen.is_none() && (choice.is_some() || text.is_none()) {
            let ids: Vec<_> = question.choices.iter().map(|offered| offered.id.as_str()).collect();
            return Err(Error::Usage(format!(
                "Answer with text, or with one of the choices: {}.",
                ids.join(", ")
            )));
        }
        if let Some(open) = state.close_question(id) {
            open.reply.send(Answer { choice: chosen, text }).ok();
        }
        Ok(())
    }
}

impl State {
    fn close_question(&mut self, id: u32) -> Option<Open> {
        let index = self.questions.iter().position(|open| open.question.id == id)?;
        self.emit(Event::QuestionClosed { id });
        Some(self.questions.remove(index))
    }

    /// A typed message is the natural reply to a plan or to the agent's question, so those stop
    /// waiting.
    pub(super) fn close_questions_that_a_message_answers(&mut self) {
        let is_talk =
            |open: &&Open| matches!(open.question.kind, QuestionKind::Plan | QuestionKind::Clarify);
        let ids: Vec<u32> =
            self.questions.iter().filter(is_talk).map(|open| open.question.id).collect();
        for id in ids {
            self.close_question(id);
        }
    }
}
