//! Where a call is made.

use std::sync::Arc;

use pinion_config::home::Home;

use crate::conversation::Conversation;
use crate::session::{Session, User, Workspace};

/// `ToolContext::new` hands each capability the part that it needs.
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
