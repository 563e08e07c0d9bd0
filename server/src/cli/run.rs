//! `pinion run`: one turn to its end.

use std::sync::Arc;

use pinion_agent::{Engine, Error, Input, Result, TurnEnd, TurnOptions};
use pinion_protocol::{TaskType, TurnStatus};

use super::flags::TurnFlags;
use super::report::Report;
use super::{Exit, chat, stdin};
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
            return chat::converse(flags).await;
        }
        Run { prompt: None, flags }.execute().await
    }

    pub async fn execute(self) -> Result<Exit> {
        let turn = async {
            let engine = self.flags.open_engine()?;
            let input = Input::text(stdin::prompt(self.prompt).await?);
            run_turn(&engine, &self.flags, input, TaskType::Generate).await
        };
        turn.await.inspect_err(|error| Report::new(self.flags.json).failure_to_start(error))
    }
}

pub async fn run_turn(engine: &Arc<Engine>, flags: &TurnFlags, input: Input, task_type: TaskType) -> Result<Exit> {
    let conversation = flags.conversation(engine).await?;
    if !flags.json && chat::has_terminal() {
        return chat::attend(engine, flags, conversation, input, flags.turn_options(task_type)).await;
    }
    let mut interrupts = Interrupts::listen()?;
    let (_, mut events) = conversation.watch();
    let options = TurnOptions { unattended: true, ..flags.turn_options(task_type) };
    let mut turn = engine.start_turn(&conversation, input, options)?;
    let mut report = Report::new(flags.json);
    let mut is_stopping = false;
    let TurnEnd { result, error } = loop {
        tokio::select! {
            biased;
            () = interrupts.next() => {
                if std::mem::replace(&mut is_stopping, true) {
                    engine.shutdown().await;
                    // With `--json` the last line is a result, so a turn that has ended by now still reports.
                    if !turn.is_finished() {
                        return Ok(Exit::Interrupted);
                    }
                }
                conversation.cancel();
            }
            Some(event) = events.recv() => report.event(&event),
            end = &mut turn => break end.map_err(Error::failed)?,
        }
    };
    while let Ok(event) = events.try_recv() {
        report.event(&event);
    }
    let diff = if result.pending.is_empty() { String::new() } else { engine.review_diff(&conversation).await? };
    report.result(&result, conversation.id(), &diff);
    engine.shutdown().await;
    Ok(match (result.status, &error) {
        (_, Some(error)) => error.into(),
        (TurnStatus::Interrupted, _) => Exit::Interrupted,
        (TurnStatus::NeedsApproval, _) => Exit::NeedsApproval,
        _ => Exit::Done,
    })
}
