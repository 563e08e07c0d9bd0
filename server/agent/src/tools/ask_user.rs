//! `ask_user`: a question with choices.

use pinion_protocol::{Access, Question, QuestionKind};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Prepared, ToolError};
use crate::conversation::choice;
use crate::turn::Scope;

const MAX_CHOICES: usize = 8;

#[derive(Deserialize, JsonSchema)]
pub(super) struct AskUser {
    question: String,
    #[serde(default, alias = "options")]
    choices: Vec<String>,
}

impl BuiltIn for AskUser {
    const NAME: &'static str = "ask_user";
    const DESCRIPTION: &'static str = "Ask the user to decide something that changes the result and that the code can't \
        tell you. Put your recommendation first among the choices. Not for permission or to confirm the obvious.";
    const ACCESS: Access = Access::Read;

    fn prepare(self, _: &Scope) -> Result<Prepared, ToolError> {
        if self.choices.len() > MAX_CHOICES {
            return Err(format!("Offer {MAX_CHOICES} choices at most.").into());
        }
        Ok(Prepared::new(self.question.clone(), Vec::new(), |call| async move {
            let choices = self.choices.iter().zip(1..).map(|(label, number)| choice(&format!("{number}"), label, true));
            let question = Question {
                id: 0,
                kind: QuestionKind::Clarify,
                title: self.question.clone(),
                subject: String::new(),
                reason: String::new(),
                item: Some(call.item),
                choices: choices.collect(),
            };
            let Some(answer) = call.turn.ask(question).await? else {
                call.turn.tally.lock().open_questions.push(self.question);
                return Ok("Nobody is there to answer. Make the safest choice, and say so in your reply.".into());
            };
            let said: Vec<String> = answer.choice.map(|choice| choice.label).into_iter().chain(answer.text).collect();
            Ok(match said.as_slice() {
                [] => "The user answers in the next message.".into(),
                _ => format!("The user answered: {}", said.join(". ")).into(),
            })
        }))
    }
}
