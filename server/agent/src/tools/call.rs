//! What a running tool can do beside reading the workspace.

use std::ops::Deref;
use std::sync::Arc;

use parking_lot::Mutex;
use pinion_protocol::Event;
use pinion_workspace::entry::FileChange;
use tokio_util::sync::CancellationToken;

use super::ToolError;
use crate::turn::{Scope, Staged};
use pinion_config::permission::Grant;

/// An authorised call.
pub(crate) struct Call {
    pub scope: Scope,
    pub grant: Grant,
    /// Fires when the turn is stopped, or this call alone is.
    pub cancel: CancellationToken,
    pub item: u32,
    /// Where the route finds the diff for the call's card.
    pub diff: Arc<Mutex<Option<String>>>,
}

impl Deref for Call {
    type Target = Scope;

    fn deref(&self) -> &Scope {
        &self.scope
    }
}

impl Call {
    /// Shows the user more of a running call's output.
    pub fn stream(&self, text: &str) {
        self.turn.conversation.stream(Event::OutputDelta { id: self.item, text: text.into() });
    }

    /// Adds changes to the proposal, or writes them, as the mode says. All are taken or none.
    /// Each `before` is what the call's view gave; what the user typed since then is merged in.
    pub async fn edit(&self, changes: Vec<FileChange>) -> Result<Staged, ToolError> {
        // Work that outlasts a stop must not write after its turn has ended.
        if self.cancel.is_cancelled() {
            return Err("Nothing was changed.".into());
        }
        if let Some((change, mask)) = changes.iter().find_map(|change| Some((change, self.written_mask(change)?))) {
            return Err(format!(
                "Nothing was changed: {mask} stands for a value in {} that you can't see, and writing it would \
                 destroy that value. Use edit_file on the text around it.",
                self.display(&change.path)
            )
            .into());
        }
        let diff = pinion_workspace::diff::unified(&changes, &|path| self.display(path));
        let staged = self.turn.stage(changes).await?;
        *self.diff.lock() = Some(diff);
        Ok(staged)
    }
}
