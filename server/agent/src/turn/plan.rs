//! The end of planning: the user edits or approves the plan, and the same turn carries it out.

use pinion_protocol::{Mode, Question, QuestionKind};

use super::Step;
use crate::conversation::choice;
use crate::error::Result;

/// Gives whether the turn goes on.
pub(super) async fn ask_to_run(step: &Step<'_>, plan: &str) -> Result<bool> {
    let turn = step.turn;
    if step.mode() != Mode::Plan || turn.only_reads() || plan.trim().is_empty() {
        return Ok(false);
    }
    let question = Question {
        id: 0,
        kind: QuestionKind::Plan,
        title: "Carry out this plan?".into(),
        subject: plan.into(),
        reason: "Nothing has been changed yet. You can edit the plan first.".into(),
        item: None,
        choices: vec![
            choice("run", "Run, and review the edits", true),
            choice("runEdits", "Run, and write the edits", true),
            choice("no", "Keep planning", false),
        ],
    };
    let Some(answer) = turn.user.ask(question).await? else { return Ok(false) };
    let edited = answer.text.as_deref().filter(|text| text.trim() != plan.trim());
    let Some(chosen) = answer.agreed() else {
        let Some(text) = edited else { return Ok(false) };
        turn.note(format!("The user did not approve the plan, and wrote:\n{text}"))?;
        return Ok(true);
    };
    // If the config's mode is `all`, approving a plan returns to that, and not to `edits`.
    let writing = if step.env.config.approve == Mode::All { Mode::All } else { Mode::Edits };
    turn.conversation()
        .configure(Some(if chosen == "runEdits" { writing } else { Mode::Ask }), None)?;
    turn.note(match edited {
        Some(text) => {
            format!("The user edited the plan and approved it. Carry out this version now:\n{text}")
        }
        None => "The user approved the plan. Carry it out now.".into(),
    })?;
    Ok(true)
}
