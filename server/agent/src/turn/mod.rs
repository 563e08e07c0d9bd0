//! One turn: from the user's message until the agent has nothing more to do.
//!
//! A [`TurnRunner`] starts turns. `agent_loop` is the whole loop, and `tool_dispatch` the route of
//! every tool call. A [`Turn`] holds what never changes. The loop owns the rest, in a `Step` and
//! the `TurnStats`.

mod action;
mod agent_loop;
mod approval;
mod backoff;
mod comment;
mod delegation;
mod effects;
mod finish;
mod follow_up;
mod hooks;
mod input;
mod limits;
mod live_reply;
mod loop_detector;
mod model_client;
mod options;
mod plan;
mod rewrite;
mod runner;
mod stats;
mod step;
mod tool_call;
mod tool_dispatch;
mod verify;

use std::sync::Arc;

use pinion_protocol::TaskType;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

pub use self::backoff::SharedBackoff;
pub use self::finish::TurnEnd;
pub(crate) use self::hooks::after_review;
pub use self::options::{Input, Spend, TurnOptions};
pub(crate) use self::runner::{ToolSet, TurnRunner};
use self::stats::TurnStats;
use self::step::Step;
use crate::conversation::{Conversation, RecordBody};
use crate::error::{Result, stopped};
use crate::plugins::Plugins;
use crate::prompt::PromptContext;
use crate::session::{ReviewGuard, Services, Session, User, Workspace};
use crate::tools::{ToolEnv, ToolList};

#[derive(Clone)]
struct Turn {
    services: Arc<Services>,
    plugins: Arc<Plugins>,
    tools: ToolSet,
    session: Arc<Session>,
    /// The session that holds the proposal: the turn's own, or for a sub-agent its parent's.
    proposal_owner: Arc<Session>,
    user: User,
    workspace: Arc<Workspace>,
    options: TurnOptions,
    cancel: CancellationToken,
    /// The user wants the running command in the background, or the running check skipped.
    detach: Arc<Notify>,
}

impl Turn {
    fn conversation(&self) -> &Arc<Conversation> {
        &self.session.conversation
    }

    fn is_sub_agent(&self) -> bool {
        self.user.delegating_item.is_some()
    }

    fn only_reads(&self) -> bool {
        matches!(self.options.task_type, TaskType::Explain | TaskType::Review)
    }

    fn check_cancelled(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(stopped()) } else { Ok(()) }
    }

    /// Tells the model something before its next step.
    fn note(&self, text: impl Into<String>) -> Result<()> {
        self.conversation().record(RecordBody::Note(text.into()))
    }

    async fn review(&self) -> Result<ReviewGuard<'_>> {
        self.proposal_owner.review(&self.workspace, &self.services.config.current()).await
    }

    /// The tools as they stand now. Plugged-in ones come and go with their servers.
    fn tool_list(&self) -> ToolList {
        match &self.tools {
            ToolSet::All => self.plugins.tool_list(&self.workspace),
            ToolSet::Only(tools) => ToolList { own: tools.clone(), plugged_in: Vec::new() },
        }
    }

    fn prompt_context<'a>(&'a self, env: &'a ToolEnv) -> PromptContext<'a> {
        PromptContext {
            env,
            conversation: self.conversation(),
            workspace: &self.workspace,
            plugins: &self.plugins,
            home: &self.services.home,
            task_type: self.options.task_type,
            is_code_review: self.services.config.is_for_review(),
            cancel: &self.cancel,
        }
    }
}
