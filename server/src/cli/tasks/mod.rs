//! `pinion tasks`: running a task file, listing tasks, and applying a result.

mod report;
mod run;

use pinion_agent::Result;
use pinion_protocol::Decision;
use pinion_workspace::truncate;

use super::flags::TurnFlags;
use super::report::changed_line;
use super::{Exit, output};

const PROMPT_BYTES: usize = 80;

#[derive(clap::Subcommand)]
pub enum Tasks {
    /// Run the tasks of a file. With --continue, only those that are not done yet
    Run(Box<run::Run>),
    /// List this workspace's tasks, oldest first
    List {
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
    /// Write a task's pending edits to the workspace
    Apply {
        /// The task's id
        id: String,
    },
}

impl Tasks {
    pub async fn execute(self) -> Result<Exit> {
        match self {
            Tasks::Run(command) => return (*command).execute().await,
            Tasks::List { json: true } => {
                output::json(&TurnFlags::default().open_engine()?.tasks().list())
            }
            Tasks::List { json: false } => {
                for task in TurnFlags::default().open_engine()?.tasks().list() {
                    let has_pending = task.result.is_some_and(|result| !result.pending.is_empty());
                    let state =
                        report::word(task.state) + if has_pending { ", edits pending" } else { "" };
                    let prompt = truncate::shorten(
                        task.prompt.trim().lines().next().unwrap_or_default(),
                        PROMPT_BYTES,
                    );
                    output::answer(&format!("{}\t{state}\t{prompt}", task.id));
                }
            }
            Tasks::Apply { id } => {
                let engine = TurnFlags::default().open_engine()?;
                let task = engine.decide_task(&id, Decision::Accept).await?;
                output::warnings(engine.tasks().warnings(&task).await);
                let changed = task.result.map(|result| result.changed).unwrap_or_default();
                output::answer(changed_line(&changed).as_deref().unwrap_or("Changed: nothing"));
            }
        }
        Ok(Exit::Done)
    }
}
