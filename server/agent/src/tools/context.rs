//! What an authorised call is given. None of it leads back to the turn or the engine.

use std::sync::Arc;

use pinion_config::permission::Grant;
use tokio_util::sync::CancellationToken;

use super::edits::Edits;
use super::user_channel::UserChannel;
use super::{CallOrigin, CodeIntel, Commands, ToolEnv};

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
