//! Starting a turn, and then whatever it says comes next.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use tokio::sync::Notify;
use tokio::task::JoinHandle;

use super::finish::{self, Next};
use super::{Input, ToolSet, Turn, TurnEnd, TurnOptions, TurnStats, agent_loop, follow_up};
use crate::conversation::TurnControls;
use crate::error::{Result, internal};
use crate::plugins::Plugins;
use crate::session::{Services, Session, User};

#[derive(Clone)]
pub(crate) struct TurnRunner {
    pub services: Arc<Services>,
    pub plugins: Arc<Plugins>,
    tools: ToolSet,
}

impl TurnRunner {
    pub fn new(services: Arc<Services>, tools: ToolSet) -> TurnRunner {
        TurnRunner { plugins: Plugins::new(services.clone()), services, tools }
    }

    /// Starts a turn, which goes on whether or not the handle is awaited.
    pub fn start(
        &self,
        session: &Arc<Session>,
        input: Input,
        options: TurnOptions,
    ) -> Result<JoinHandle<TurnEnd>> {
        let services = &self.services;
        let cancel = options.parent.as_ref().unwrap_or(&services.closing).child_token();
        let detach = Arc::new(Notify::new());
        let in_copy = options.workspace.is_some();
        session.conversation.begin_turn(TurnControls {
            cancel: cancel.clone(),
            detach: detach.clone(),
            in_copy,
        })?;
        let turn = Turn {
            agent_loop: |turn, stats, input| agent_loop::run(turn, stats, input).boxed(),
            services: services.clone(),
            plugins: self.plugins.clone(),
            tools: self.tools.clone(),
            session: session.clone(),
            proposal_owner: session.clone(),
            user: User {
                conversation: session.conversation.clone(),
                delegating_item: None,
                is_present: !options.unattended,
                cancel: cancel.clone(),
            },
            workspace: options.workspace.clone().unwrap_or_else(|| services.workspace.clone()),
            options,
            cancel,
            detach,
        };
        let runner = self.clone();
        Ok(services.running.spawn(async move {
            let (end, next) = run(&turn, input).await;
            match next {
                Next::Nothing => {}
                Next::AnswerQueuedMessages => {
                    drop(runner.start(&turn.session, Input::Resume, turn.options))
                }
                Next::CheckFix => runner.follow_up_fix(&turn.session),
            }
            end
        }))
    }

    /// After a fix is written: says whether the editor's problem is gone, and tries again if it is
    /// not.
    pub fn follow_up_fix(&self, session: &Arc<Session>) {
        let Some(fix) = follow_up::take_finished_fix(session) else { return };
        let runner = self.clone();
        let session = session.clone();
        tokio::spawn(async move {
            if let Some(action) = follow_up::next_try(&runner.services, &session, fix).await {
                let options = TurnOptions::for_action(action.action);
                runner.start(&session, Input::Action(action), options).ok();
            }
        });
    }
}

/// Runs the loop under the conversation's write lock. A panic in it is one failed turn.
async fn run(turn: &Turn, input: Input) -> (TurnEnd, Next) {
    let mut stats = TurnStats::default();
    let lock = match turn.conversation().lock_for_writing() {
        Ok(lock) => lock,
        Err(error) => return finish::finish(turn, stats, Err(error), None).await,
    };
    let outcome = AssertUnwindSafe(agent_loop::run(turn, &mut stats, input)).catch_unwind().await;
    let outcome = outcome.unwrap_or_else(|_| Err(internal("a turn panicked")));
    finish::finish(turn, stats, outcome, Some(lock)).await
}
