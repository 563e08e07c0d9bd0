//! Getting leave for a call: from the rules, from the user, and by first settling edits that it would not see.

use std::path::PathBuf;

use pinion_protocol::{Choice, Mode, Question, QuestionKind, ToolState};
use pinion_workspace::documents::Documents;

use super::card::Card;
use super::route::Caller;
use super::{Scope, apply_pending, effects};
use crate::conversation::{Answer, choice};
use crate::plugins::hooks::{self, Site};
use crate::tools::ToolError;
use pinion_config::permission::{Decision, Effect, Grant, Rule};

const NOBODY_TO_ASK: &str = "This needs the user's approval, and nobody is there to give it, so it was refused and did \
    not run. Go on without it, and say in your reply what is left to do.";

/// A command that "Apply and keep going" lets run again: its text, its folder and whether it has the network.
pub(crate) type Repeatable = (String, PathBuf, bool);

pub(super) async fn obtain(card: &mut Card, effects: &[Effect], caller: Caller) -> Result<Grant, ToolError> {
    let scope = card.scope.clone();
    let turn = &scope.turn;
    let repeatable = repeatable(effects);
    let is_settled =
        caller == Caller::Check || repeatable.as_ref().is_some_and(|it| turn.tally.lock().keep_going.contains(it));
    let mode = if caller == Caller::Check { Mode::All } else { turn.mode() };
    let decision = tokio::task::block_in_place(|| scope.policy.authorise(effects, mode));
    let verdict = match &decision {
        Decision::Allow(_) => "allow",
        Decision::Ask { .. } => "ask",
        Decision::Deny(_) => "deny",
    };
    tracing::info!(tool = card.tool.name, decision = verdict, "call judged");
    let (grant, reason, rules) = match decision {
        Decision::Deny(reason) => return Err(ToolError::refused(reason)),
        Decision::Allow(grant) => (grant, None, Vec::new()),
        Decision::Ask { grant, .. } if is_settled => (grant, None, Vec::new()),
        Decision::Ask { reason, rules, grant } => (grant, Some(reason), rules),
    };
    // No rule can answer a hook's question.
    let (reason, rules) = match card.doubt.take() {
        Some(doubt) => (Some(reason.into_iter().chain([doubt]).collect::<Vec<_>>().join(" ")), Vec::new()),
        None => (reason, rules),
    };
    let needs_real_files = effects::may_write_unseen(effects, &grant);
    let needs_review = needs_real_files && turn.mode() == Mode::Ask && !turn.desk().await?.pending().is_empty();
    if reason.is_some() || needs_review {
        let question = question(card, effects, reason, &rules, needs_review);
        let answer = wait(card, question).await?;
        let Some(chosen) = answer.agreed() else {
            let why = answer.text.as_ref().map(|text| format!(" They said: {text}")).unwrap_or_default();
            return Err(ToolError::refused(format!("The user refused this call, so it did not run.{why}")));
        };
        remember(&scope, chosen, &rules, repeatable)?;
    }
    if needs_real_files {
        apply_pending(&mut turn.desk().await?).await?;
        hooks::after_review(&Site::of(&scope), &mut turn.desk().await?).await?;
        wait_for_saves(card).await?;
    }
    Ok(grant)
}

fn repeatable(effects: &[Effect]) -> Option<Repeatable> {
    match effects {
        [Effect::Command { text, cwd, network, unsandboxed: false }] => Some((text.clone(), cwd.clone(), *network)),
        _ => None,
    }
}

fn question(card: &Card, effects: &[Effect], reason: Option<String>, rules: &[Rule], with_edits: bool) -> Question {
    let scope = &card.scope;
    let (title, subject) = match effects.first() {
        // The whole command line, never the card's shortened one.
        Some(Effect::Command { text, cwd, .. }) if *cwd == scope.roots().primary() => {
            ("run this command".into(), text.clone())
        }
        Some(Effect::Command { text, cwd, .. }) => {
            (format!("run this command in {}", scope.display(cwd)), text.clone())
        }
        _ => (format!("allow {}", card.tool.name), card.tool.title.clone()),
    };
    let with_rules = |id: &str, label: &str, rules: &[Rule]| Choice {
        detail: Some(rules.iter().map(Rule::to_string).collect::<Vec<_>>().join("; ")),
        ..choice(id, label, true)
    };
    let mut choices = Vec::new();
    if with_edits {
        let detail =
            "For the rest of this turn, edits are written and this command runs unasked. You review them at the end.";
        choices.push(Choice { detail: Some(detail.into()), ..choice("keepGoing", "Apply and keep going", true) });
    }
    choices.push(choice("once", if with_edits { "Apply and run once" } else { "Allow once" }, true));
    if !rules.is_empty() {
        choices.push(with_rules("conversation", "Allow in this conversation", rules));
        choices.push(with_rules("always", "Always allow", rules));
        if let Some(limited) = limited_to_folder(scope, rules, repeatable(effects)) {
            choices.push(with_rules("alwaysHere", "Always allow in this folder", &limited));
        }
    }
    choices.push(choice("no", "No", false));
    let edits_reason =
        with_edits.then(|| "It must run on the real files, so the pending edits are applied first.".to_owned());
    Question {
        id: 0,
        kind: if with_edits { QuestionKind::ApprovalWithEdits } else { QuestionKind::Approval },
        title: if with_edits {
            format!("Apply the edits and {title}?")
        } else {
            format!("{}{}?", title[..1].to_uppercase(), &title[1..])
        },
        subject,
        reason: reason.into_iter().chain(edits_reason).collect::<Vec<_>>().join(" "),
        item: Some(card.id),
        choices,
    }
}

/// The rules for a command's own folder alone, where that is not the root.
fn limited_to_folder(scope: &Scope, rules: &[Rule], command: Option<Repeatable>) -> Option<Vec<Rule>> {
    let (_, folder, _) = command.filter(|(_, folder, _)| *folder != scope.roots().primary())?;
    Some(rules.iter().map(|rule| rule.clone().limited_to(&folder)).collect())
}

async fn wait(card: &mut Card, question: Question) -> Result<Answer, ToolError> {
    let turn = card.scope.turn.clone();
    let reason = question.reason.clone();
    card.show(ToolState::Waiting);
    let answer =
        turn.ask(question).await.map_err(|_| ToolError::interrupted("Interrupted: the user stopped the turn."))?;
    answer.ok_or_else(|| {
        turn.tally.lock().lacked_approval = true;
        ToolError::refused(format!("{NOBODY_TO_ASK} {reason}"))
    })
}

fn remember(scope: &Scope, chosen: &str, rules: &[Rule], command: Option<Repeatable>) -> Result<(), ToolError> {
    let turn = &scope.turn;
    let saved = match chosen {
        // A call that is no plain command leaves an entry that matches nothing, which still turns writing on.
        "keepGoing" => {
            turn.tally.lock().keep_going.push(command.unwrap_or_default());
            return Ok(());
        }
        "conversation" => {
            turn.conversation.rules.get().inspect(|known| known.add(rules));
            return Ok(());
        }
        "always" => rules.to_vec(),
        "alwaysHere" => limited_to_folder(scope, rules, command).unwrap_or_default(),
        _ => return Ok(()),
    };
    Ok(turn.engine.rules.save(&saved)?)
}

/// A command reads the disk, so it waits while accepted edits are only in buffers. Saving them answers the question.
async fn wait_for_saves(card: &mut Card) -> Result<(), ToolError> {
    let scope = card.scope.clone();
    let workspace = &scope.turn.workspace;
    let unsaved = workspace.unsaved_edits();
    let Some(names) = scope.name_paths(unsaved.iter()) else { return Ok(()) };
    let can_save = workspace.editor().is_some_and(|editor| editor.can_save());
    let others = [choice("skip", "Run on the old files", true), choice("no", "Don't run", false)];
    let question = Question {
        id: 0,
        kind: QuestionKind::Save,
        title: "Save these files".into(),
        subject: names,
        reason: "They hold accepted edits that are not on disk, where the command looks.".into(),
        item: Some(card.id),
        choices: can_save.then(|| choice("save", "Save and run", true)).into_iter().chain(others).collect(),
    };
    let answer = tokio::select! {
        () = workspace.documents.wait_until(|_: &Documents| workspace.unsaved_edits().is_empty()) => return Ok(()),
        answer = wait(card, question) => answer?,
    };
    match answer.agreed() {
        Some("save") => workspace.save(&unsaved).await,
        Some(_) => {}
        None => return Err(ToolError::refused("The user did not save your edits, so the command did not run.")),
    }
    Ok(())
}
