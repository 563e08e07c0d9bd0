//! `delegate`: a part of the job, done by a sub-agent with a fresh context.

use pinion_protocol::Access;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Prepared, ToolError};
use crate::conversation::title_of;
use crate::turn::Scope;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Delegate {
    #[serde(alias = "task")]
    prompt: String,
    read_only: Option<bool>,
}

impl BuiltIn for Delegate {
    const NAME: &'static str = "delegate";
    const DESCRIPTION: &'static str = "Give a self-contained job to a sub-agent with your tools and a fresh context, to \
        keep a wide search or a long side job out of yours. It sees only your prompt and you get only its last reply, \
        so say all that it needs and what to report. Not for what a few calls can do.";
    const ACCESS: Access = Access::Execute;

    fn is_offered(scope: &Scope) -> bool {
        scope.turn.delegator.is_none()
    }

    fn prepare(self, scope: &Scope) -> Result<Prepared, ToolError> {
        if !Self::is_offered(scope) {
            return Err(ToolError::refused("A sub-agent can't delegate. Do the job yourself."));
        }
        if self.prompt.trim().is_empty() {
            return Err("The prompt is empty. Say what the sub-agent should do.".into());
        }
        // It has no effects of its own: each of the sub-agent's calls is judged.
        Ok(Prepared::new(title_of(&self.prompt), Vec::new(), move |call| async move {
            match call.delegate(self.prompt, self.read_only == Some(true)).await {
                Ok(reply) if reply.trim().is_empty() => Ok("The sub-agent ended without a report.".into()),
                Ok(reply) => Ok(reply.into()),
                Err(error) => Err(format!("The sub-agent did not finish, and its edits so far stay. {error}").into()),
            }
        }))
    }
}
