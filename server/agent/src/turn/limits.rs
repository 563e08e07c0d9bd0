//! The limits on a turn's steps and cost.

use pinion_protocol::{Question, QuestionKind, Remedy};

use super::Scope;
use crate::conversation::choice;
use crate::{Error, Result};

/// Where the counting starts: each time the user says to go on, the turn gets its limits anew.
#[derive(Clone, Copy, Default)]
pub(super) struct Limits {
    steps: u32,
    usd: f64,
}

pub(super) async fn check(scope: &Scope) -> Result<()> {
    let turn = &scope.turn;
    let start = turn.tally.lock().limits;
    let (steps, usd) = (turn.tally.lock().steps, turn.options.spend.usd());
    let max_turns = scope.config.max_turns;
    let (title, remedy) = match scope.config.max_cost_usd.filter(|most| usd - start.usd >= *most) {
        Some(most) => {
            (format!("The turn has cost ${usd:.2}, and the cost limit is ${most}."), "--max-cost or maxCostUsd")
        }
        None if steps - start.steps >= max_turns => {
            (format!("The turn reached its limit of {max_turns} model calls."), "--max-turns or maxTurns")
        }
        None => return Ok(()),
    };
    let question = Question {
        id: 0,
        kind: QuestionKind::Limit,
        title: title.clone(),
        subject: String::new(),
        reason: "Going on allows as much again.".into(),
        item: None,
        choices: vec![choice("continue", "Go on", true), choice("no", "Stop", false)],
    };
    if turn.ask(question).await?.is_some_and(|answer| answer.agreed().is_some()) {
        turn.tally.lock().limits = Limits { steps, usd };
        return Ok(());
    }
    turn.tally.lock().remedies = vec![Remedy::Retry];
    Err(Error::Failed(format!("{title} Continue the conversation, or raise {remedy}.")))
}
