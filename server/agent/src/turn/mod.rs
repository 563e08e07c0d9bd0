//! One turn: from the user's message until the agent has nothing more to do.

mod action;
mod approval;
mod card;
mod circles;
mod comment;
mod delegation;
mod drive;
mod effects;
mod finish;
mod limits;
mod live_reply;
mod options;
mod pace;
mod plan;
mod problems;
mod reply;
mod rewrite;
mod route;
mod scope;
mod verify;

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
use pinion_protocol::{Decision, Mode, Question, Remedy, TaskType, Usage, Verification};
use pinion_workspace::entry::FileChange;
use pinion_workspace::proposal::Selection;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

pub use self::finish::TurnEnd;
pub use self::options::{Input, Spend, TurnOptions};
pub use self::pace::Pace;
pub(crate) use self::rewrite::Rewrite;
pub(crate) use self::scope::Scope;
use crate::conversation::{Answer, Body, title_of};
use crate::review::Desk;
use crate::{Conversation, Engine, Error, Result, Workspace};

/// What a conversation can do to its running turn.
#[derive(Clone)]
pub(crate) struct Controls {
    pub cancel: CancellationToken,
    pub detach: Arc<Notify>,
    pub in_copy: bool,
}

pub(crate) struct Turn {
    pub engine: Arc<Engine>,
    pub conversation: Arc<Conversation>,
    pub workspace: Arc<Workspace>,
    pub options: TurnOptions,
    pub cancel: CancellationToken,
    /// The user wants the running command in the background, or the running check skipped.
    pub detach: Arc<Notify>,
    pub tally: Mutex<Tally>,
    /// Present in a sub-agent's turn.
    pub delegator: Option<delegation::Delegator>,
}

/// What a turn has done so far.
#[derive(Default)]
pub(crate) struct Tally {
    pub steps: u32,
    limits: limits::Limits,
    pub usage: Usage,
    pub last_reply: String,
    pub called_tools: bool,
    /// What to draw the repository map for, once the index is ready.
    pub subject: Option<crate::knowledge::map::Subject>,
    /// The model has edited, whether into the proposal or the files.
    pub edited: bool,
    pub wrote_unreviewed: bool,
    /// The `pinion:` comment that asked for this turn.
    pub comment: Option<comment::Source>,
    /// After "Apply and keep going": edits are written, and these commands run unasked.
    pub keep_going: Vec<approval::Repeatable>,
    /// Something needed an approval, and nobody was there.
    pub lacked_approval: bool,
    pub open_questions: Vec<String>,
    /// For each command that passed, the count of writes at that time.
    pub passed_at: HashMap<String, u32>,
    pub verification: Option<Verification>,
    /// What would mend the error that ends the turn.
    pub remedies: Vec<Remedy>,
}

/// Where an edit went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Staged {
    Proposed,
    Written,
}

impl Engine {
    /// Starts a turn, which goes on whether or not the handle is awaited.
    pub fn start_turn(
        self: &Arc<Self>,
        conversation: &Arc<Conversation>,
        input: Input,
        options: TurnOptions,
    ) -> Result<JoinHandle<TurnEnd>> {
        let cancel = options.parent.as_ref().unwrap_or(&self.closing).child_token();
        let detach = Arc::new(Notify::new());
        let in_copy = options.workspace.is_some();
        conversation.begin_turn(Controls { cancel: cancel.clone(), detach: detach.clone(), in_copy })?;
        let turn = Arc::new(Turn {
            engine: self.clone(),
            conversation: conversation.clone(),
            workspace: options.workspace.clone().unwrap_or_else(|| self.workspace.clone()),
            options,
            cancel,
            detach,
            tally: Mutex::default(),
            delegator: None,
        });
        Ok(self.turns.spawn(async move {
            let hold = turn.conversation.hold();
            let outcome = match &hold {
                Ok(_) => AssertUnwindSafe(drive::drive(&turn, input)).catch_unwind().await,
                Err(error) => Ok(Err(error.clone())),
            };
            turn.finish(outcome.unwrap_or_else(|_| Err(crate::error::internal("a turn panicked"))), hold.ok()).await
        }))
    }
}

impl Turn {
    /// The mode that calls are judged by. The user can change it mid-turn.
    pub fn mode(&self) -> Mode {
        if self.only_reads() {
            return Mode::Plan;
        }
        match self.delegator.as_ref().map_or_else(|| self.conversation.status().mode, |it| it.turn.mode()) {
            // What is written to a private copy is reviewed when it comes back.
            Mode::Ask if self.workspace.origin.is_some() => Mode::Edits,
            Mode::Ask if !self.tally.lock().keep_going.is_empty() => Mode::Edits,
            mode => mode,
        }
    }

    pub fn only_reads(&self) -> bool {
        matches!(self.options.task_type, TaskType::Explain | TaskType::Review)
    }

    pub fn check_cancelled(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(stopped()) } else { Ok(()) }
    }

    /// Waits for the user's answer. Gives none at once if nobody is there.
    pub async fn ask(&self, mut question: Question) -> Result<Option<Answer>> {
        if self.options.unattended {
            return Ok(None);
        }
        question.item = self.delegator.as_ref().map(|delegator| delegator.item).or(question.item);
        self.cancel.run_until_cancelled(self.users_conversation().ask(question)).await.map(Some).ok_or_else(stopped)
    }

    /// Tells the model something before its next step.
    pub fn note(&self, text: impl Into<String>) -> Result<()> {
        self.conversation.record(Body::Note(text.into()))
    }

    pub async fn desk(&self) -> Result<Desk<'_>> {
        Desk::open(self.users_conversation(), &self.workspace, self.engine.config.current().history.limits()).await
    }

    /// Adds changes to the proposal, or writes them, as the mode says.
    pub async fn stage(&self, changes: Vec<FileChange>) -> Result<Staged> {
        let mut desk = self.desk().await?;
        let staged = if matches!(self.mode(), Mode::Edits | Mode::All) {
            // These changes were worked out on top of the proposal, and this mode would have written that too.
            apply_pending(&mut desk).await?;
            desk.write(changes).await?;
            Staged::Written
        } else {
            desk.propose(changes)?;
            Staged::Proposed
        };
        let mut tally = self.tally.lock();
        tally.edited = true;
        tally.wrote_unreviewed |= staged == Staged::Written;
        Ok(staged)
    }

    /// The first message names the conversation.
    fn entitle(&self, text: &str) {
        self.conversation.update_status(|status| {
            if status.title.is_empty() {
                status.title = title_of(text);
            }
        });
    }
}

async fn apply_pending(desk: &mut Desk<'_>) -> Result<()> {
    if desk.pending().is_empty() { Ok(()) } else { desk.decide(Decision::Accept, &Selection::All).await }
}

fn stopped() -> Error {
    Error::Failed("The user stopped the turn.".into())
}
