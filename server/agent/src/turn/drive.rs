//! The agent loop: ask the model, run its calls, take in what the user typed meanwhile, and repeat.

use std::sync::Arc;

use pinion_model::{Message, ModelInfo, Stop};
use pinion_protocol::{Level, Mode, Remedy};

use super::circles::Verdict;
use super::reply::Asker;
use super::verify::{self, Verifier};
use super::{Input, Scope, Turn, action, apply_pending, limits, plan, rewrite, route};
use crate::context::{briefing, seen};
use crate::plugins::hooks::{self, Site};
use crate::plugins::{self, commands};
use crate::{Error, Result};

pub(super) async fn drive(turn: &Arc<Turn>, input: Input) -> Result<()> {
    if let Input::Check(changed) = &input {
        return verify::check_only(turn, changed).await;
    }
    let only_compacts = matches!(input, Input::Compact);
    let mut files = seen::Watch::default();
    let (mut scope, mut asker) = begin(turn, input, &mut files).await?;
    if only_compacts {
        return asker.compact(&scope, true).await;
    }
    let mut verifier = Verifier::begin(&scope).await;
    let mut continuations = 0;
    loop {
        turn.check_cancelled()?;
        limits::check(&scope).await?;
        hooks::after_review(&Site::of(&scope), &mut turn.desk().await?).await?;
        scope.refresh().await?;
        plugins::catch_up(&scope);
        files.report_changes(&scope)?;
        take_in_queue(&scope).await?;

        let reply = asker.ask(&mut scope).await?;
        let calls: Vec<_> = reply.message.calls().cloned().collect();
        if !calls.is_empty() {
            let exchanges = route::run_all(&mut scope, calls, reply.calls_cut_off()).await?;
            match asker.circles.step(exchanges) {
                Verdict::GoOn => {}
                Verdict::Nudge => turn.note(NUDGE)?,
                Verdict::Stop => return Err(Error::Failed(IN_CIRCLES.into())),
            }
            continue;
        }

        expect_whole(&scope, &reply.stop)?;
        if turn.delegator.is_some() {
            return Ok(());
        }
        rewrite::apply_reply(&scope, &reply.message.text()).await?;
        let goes_on = turn.conversation.has_queued()
            || plan::ask_to_run(&scope, &reply.message.text()).await?
            || verifier.needs_repair(&mut scope).await?
            || hooks::objects_to_stopping(&scope, &mut continuations).await?
            || turn.conversation.has_queued();
        if !goes_on {
            return Ok(());
        }
    }
}

const NUDGE: &str =
    "You are repeating calls that give the same results. Try another way, or stop and say what blocks you.";
const IN_CIRCLES: &str = "The model was going in circles, making the same calls with the same results, so the turn was \
    stopped. Say how to go on, or try another model.";

/// Chooses the model and records the input. The input is kept even if there is no model, so that Retry has it.
async fn begin(turn: &Arc<Turn>, input: Input, files: &mut seen::Watch) -> Result<(Scope, Asker)> {
    turn.entitle(&match &input {
        Input::Prompt(prompt) => prompt.text.clone(),
        Input::Action(params) => action::title(params, &turn.workspace),
        Input::Resume | Input::Compact | Input::Check(_) => String::new(),
    });
    route::answer_interrupted_calls(turn)?;
    if turn.delegator.is_none() {
        let mut desk = turn.desk().await?;
        // Going on with the conversation keeps what the last turn wrote; its checkpoint can still undo that.
        desk.offer_written(Vec::new())?;
        desk.take_recorder();
    }

    let asker = Asker::choose(turn).await;
    let mut model = asker.as_ref().map_or_else(|_| ModelInfo::unknown("", ""), |asker| asker.model.info().clone());
    model.tools &= !rewrite::suits_a_rewrite_only(&input, &model, turn);
    let scope = Scope::new(turn, model).await?;
    plugins::prepare(&scope).await;
    let draft = match input {
        Input::Prompt(prompt) => {
            turn.conversation.rewrite.lock().take();
            Some(commands::draft(&scope, prompt).await?)
        }
        Input::Action(params) => Some(action::draft(&scope, params).await?),
        Input::Resume if !turn.conversation.has_queued() => return resume(scope, asker?),
        Input::Resume | Input::Compact | Input::Check(_) => None,
    };
    take_in_queue(&scope).await?;
    if let Some(draft) = draft {
        let draft = hooks::admit(&scope, draft).await?;
        files.report_changes(&scope)?;
        briefing::send(&scope)?;
        draft.record(&scope)?;
    }
    let asker = asker?;
    if matches!(turn.mode(), Mode::Edits | Mode::All) {
        // Going on in a mode that writes is the approval that earlier edits were waiting for.
        apply_pending(&mut turn.desk().await?).await?;
    }
    asker.introduce(&scope);
    if !turn.only_reads() && scope.model.tools && turn.workspace.origin.is_none() {
        turn.workspace.history()?.warm(scope.config.history.limits());
    }
    Ok((scope, asker))
}

fn resume(scope: Scope, asker: Asker) -> Result<(Scope, Asker)> {
    match scope.turn.conversation.read(|transcript| transcript.messages.last().cloned()) {
        None => return Err(Error::Usage("There is nothing to try again. Send a message first.".into())),
        Some(Message::Assistant(_)) => scope.turn.note("Go on from where you stopped.")?,
        Some(_) => {}
    }
    Ok((scope, asker))
}

/// A message that is too long fails the turn, but only once those behind it have been recorded.
async fn take_in_queue(scope: &Scope) -> Result<()> {
    let mut outcome = Ok(());
    for prompt in scope.turn.conversation.take_queued() {
        match async { hooks::admit(scope, commands::draft(scope, prompt).await?).await }.await {
            Ok(draft) => outcome = outcome.and(briefing::send(scope).and_then(|()| draft.record(scope))),
            // A hook blocked it, or its command failed. The work under way goes on.
            Err(error) => {
                scope.turn.conversation.notice(Level::Warning, error.to_string(), &[]);
                scope.turn.note("A message from the user could not be sent. They have been told why.")?;
            }
        }
    }
    outcome
}

/// A last reply that was cut short fails the turn, so that nobody takes it for the whole answer.
fn expect_whole(scope: &Scope, stop: &Stop) -> Result<()> {
    let cause = match stop {
        Stop::Complete => {
            if scope.turn.tally.lock().last_reply.trim().is_empty() {
                scope.turn.conversation.notice(Level::Warning, "The model's reply was empty.", &[Remedy::Retry]);
            }
            return Ok(());
        }
        Stop::TokenLimit => "it reached the limit on output tokens. Ask it to go on, or raise maxOutputTokens".into(),
        Stop::Refused(reason) => format!("the model refused ({reason}). Word the request another way"),
        Stop::Other(reason) => format!("the provider ended it with {reason:?}. Try again"),
    };
    scope.turn.tally.lock().remedies = vec![Remedy::Retry];
    Err(Error::Failed(format!("The reply was cut short and is incomplete: {cause}.")))
}
