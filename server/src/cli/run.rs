//! `pinion run`: one turn to its end.

use std::sync::Arc;

use pinion_agent::{Conversation, Engine, Error, Input, Result, TurnEnd, TurnOptions};
use pinion_protocol::{TaskType, TurnStatus};

use super::flags::TurnFlags;
use super::report::{self, Report};
use super::{Exit, chat, output, stdin};
use crate::interrupts::Interrupts;

#[derive(clap::Args)]
pub struct Run {
    /// What to do. Piped input is appended to it, or is the prompt
    prompt: Option<String>,
    #[command(flatten)]
    flags: TurnFlags,
}

impl Run {
    /// Bare `pinion`: the chat, or with no terminal one turn on what is piped in.
    pub async fn chat(flags: TurnFlags) -> Result<Exit> {
        if !flags.json && chat::has_terminal() {
            return chat::run_interactive(flags).await;
        }
        Run { prompt: None, flags }.execute().await
    }

    pub async fn execute(self) -> Result<Exit> {
        let input = async { stdin::prompt(self.prompt).await.map(Input::text) };
        run_turn(&self.flags, input, TaskType::Generate).await
    }
}

/// Runs a turn on `input`, for which it may have to wait.
pub async fn run_turn(
    flags: &TurnFlags,
    input: impl Future<Output = Result<Input>>,
    task_type: TaskType,
) -> Result<Exit> {
    let engine = flags.open_engine()?;
    let mut interrupts = output::interrupts()?;
    let preparing = async { Ok::<_, Error>((input.await?, flags.conversation(&engine).await?)) };
    let Some((input, conversation)) = interrupts.race(preparing).await.transpose()? else {
        return Ok(report::interrupted(flags.json, None));
    };
    let options = flags.turn_options(task_type);
    if !flags.json && chat::has_terminal() {
        return chat::run_one_turn(&engine, flags, conversation, input, options, interrupts).await;
    }
    let (_, mut events) = conversation.watch();
    let mut turn =
        engine.start_turn(&conversation, input, TurnOptions { unattended: true, ..options })?;
    // In a task of its own, because printing can block this one.
    let mut insisting =
        tokio::spawn(stop_on_interrupts(interrupts, engine.clone(), conversation.clone()));
    let mut report = Report::new(flags.json);
    let TurnEnd { result, error, .. } = loop {
        tokio::select! {
            biased;
            Some(event) = events.recv() => report.event(&event),
            end = &mut turn => break end.map_err(Error::failed)?,
            _ = &mut insisting => return Ok(report::interrupted(flags.json, Some(conversation.id()))),
        }
    };
    while let Ok(event) = events.try_recv() {
        report.event(&event);
    }
    let diff = if result.pending.is_empty() {
        String::new()
    } else {
        output::masked_diff(&engine, engine.review_diff(&conversation).await?)
    };
    let checks = conversation.review().map(|review| review.checks).unwrap_or_default();
    report.result(&result, conversation.id(), &diff, &checks);
    engine.shutdown().await;
    Ok(match (result.status, &error) {
        (_, Some(error)) => error.into(),
        (TurnStatus::Interrupted, _) => Exit::Interrupted,
        (TurnStatus::NeedsApproval, _) => Exit::NeedsApproval,
        _ => Exit::Done,
    })
}

/// The first interrupt stops the turn. This ends after a second, which leaves the turn only a moment to finish.
async fn stop_on_interrupts(
    mut interrupts: Interrupts,
    engine: Arc<Engine>,
    conversation: Arc<Conversation>,
) {
    interrupts.next().await;
    conversation.cancel();
    interrupts.next().await;
    engine.shutdown().await;
}
