//! What a turn is asked to do, and with which options.

use std::sync::Arc;

use parking_lot::Mutex;
use pinion_protocol::{ActionKind, ActionParams, PromptParams, TaskType};
use tokio_util::sync::CancellationToken;

use super::SharedBackoff;
use crate::session::Workspace;

pub enum Input {
    Prompt(PromptParams),
    Action(ActionParams),
    /// Go on from where the last turn failed or was stopped.
    Resume,
    /// Only summarise the conversation.
    Compact,
    /// Only run the checks, for the packages that hold these paths.
    Check(Vec<std::path::PathBuf>),
    /// Only run these commands, and the checks, on the proposal.
    CheckAgain(Vec<String>),
}

impl Input {
    pub fn text(text: impl Into<String>) -> Input {
        Input::Prompt(PromptParams { text: text.into(), ..PromptParams::default() })
    }
}

#[derive(Clone, Default)]
pub struct TurnOptions {
    pub task_type: TaskType,
    /// Over the conversation's model and the config's.
    pub model: Option<String>,
    /// An acceptance command, run after the project's own checks.
    pub verify: Option<String>,
    /// Nobody can answer a question, so each one is a refusal.
    pub unattended: bool,
    pub max_output_tokens: Option<u64>,
    /// Counts against `maxCostUsd`. Turns that share one share the limit.
    pub spend: Spend,
    /// Turns that share one all wait when any of them is rate limited.
    pub backoff: SharedBackoff,
    /// A private copy to work in, in place of the user's workspace.
    pub workspace: Option<Arc<Workspace>>,
    /// Cancelling this stops the turn.
    pub parent: Option<CancellationToken>,
}

impl TurnOptions {
    pub fn for_action(action: ActionKind) -> TurnOptions {
        let task_type = match action {
            ActionKind::Fix | ActionKind::FixAll => TaskType::Fix,
            ActionKind::Explain => TaskType::Explain,
            ActionKind::Refactor => TaskType::Refactor,
            ActionKind::Test => TaskType::Test,
            ActionKind::Edit => TaskType::Generate,
        };
        TurnOptions { task_type, ..TurnOptions::default() }
    }
}

/// US dollars spent. Clones share the sum.
#[derive(Clone, Default)]
pub struct Spend(Arc<Mutex<f64>>);

impl Spend {
    pub fn usd(&self) -> f64 {
        *self.0.lock()
    }

    pub(super) fn add(&self, usd: f64) {
        *self.0.lock() += usd;
    }
}
