//! All that waits for review in a workspace, whichever conversation or task proposed it.
//!
//! A change in conflict is listed and marked, is never written, and waits until it applies again or
//! is rejected.

mod decide;
mod listing;
mod reviews;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pinion_config::home::{Home, user_dir};
use pinion_workspace::paths::real_path;

pub use self::decide::Decided;
pub use self::listing::{ProposalListing, WaitingFile, WaitingProposal};
pub(super) use self::reviews::ReviewList;
use super::Engine;
use crate::conversation::Storage;
use crate::error::{Error, Result};
use crate::session::ShadowCommand;

/// The nearest folder at or above `folder` that has conversations, or else `folder` itself. The
/// search ends at a repository's root, and below the user's home.
pub fn workspace_around(folder: &Path) -> Result<PathBuf> {
    let home = Home::locate().map_err(Error::usage)?;
    let folder = real_path(folder);
    let user = user_dir().map(|user| real_path(&user));
    for candidate in folder.ancestors() {
        if candidate != folder && user.as_ref().is_some_and(|user| user.starts_with(candidate)) {
            break;
        }
        if home.workspace_dir(candidate).join("conversations").is_dir() {
            return Ok(candidate.to_owned());
        }
        if candidate.join(".git").exists() {
            break;
        }
    }
    Ok(folder)
}

impl Engine {
    /// A command of the user's own in a conversation's shadow, or with none in a shadow of the
    /// files as they are.
    pub async fn shadow_command(
        &self,
        conversation: Option<&str>,
        words: &[OsString],
    ) -> Result<ShadowCommand> {
        let session = match conversation {
            Some(id) => self.services.sessions.get(id)?,
            None => self.services.sessions.begin(Storage::None),
        };
        let mut review = self.services.review(&session).await?;
        review.command_for_user(words, conversation.is_some())
    }
}
