//! What an authorised call is given. None of it leads back to the turn or the engine.

use std::sync::Arc;

use pinion_config::home::Home;
use pinion_config::permission::Grant;
use tokio_util::sync::CancellationToken;

use super::edits::Edits;
use super::user_channel::UserChannel;
use super::{CodeIntel, Commands, ToolEnv};
use crate::conversation::Conversation;
use crate::session::{Session, User, Workspace};

pub(crate) struct ToolContext {
    pub env: ToolEnv,
    pub grant: Grant,
    /// Fires when the turn is stopped, or this call alone is.
    pub cancel: CancellationToken,
    pub edits: Edits,
    pub commands: Commands,
    pub code: CodeIntel,
    pub user: UserChannel,
}

/// Where a call is made. [`ToolContext::new`] hands each capability the part that it needs.
pub(crate) struct CallOrigin<'a> {
    pub workspace: &'a Arc<Workspace>,
    pub home: &'a Home,
    /// The conversation of the model that makes the call.
    pub conversation: &'a Arc<Conversation>,
    /// The session that holds the proposal. A sub-agent's edits go to its parent's.
    pub proposal_owner: &'a Arc<Session>,
    pub user: &'a User,
    /// The item that shows the call.
    pub item: u32,
}

impl ToolContext {
    pub fn new(
        origin: CallOrigin,
        mut env: ToolEnv,
        grant: Grant,
        cancel: CancellationToken,
    ) -> ToolContext {
        env.policy = Arc::new(env.policy.during(&grant));
        ToolContext {
            edits: Edits::new(&origin, env.clone(), cancel.clone()),
            commands: Commands::new(
                origin.workspace,
                origin.home,
                &env,
                grant.clone(),
                cancel.clone(),
            ),
            code: CodeIntel::new(origin.workspace, &env, cancel.clone()),
            user: UserChannel::new(&origin),
            env,
            grant,
            cancel,
        }
    }
}
