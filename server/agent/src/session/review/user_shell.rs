//! The user's own shell, or one command of theirs, in a conversation's shadow.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use pinion_config::permission::ShadowSupport;
use pinion_exec::sandbox::ShadowMounts;
use pinion_workspace::paths::Roots;
use pinion_workspace::shadow::{Shadow, covered_folders};
use tokio::task::block_in_place;

use super::guard::{ReviewGuard, shadow_error};
use super::shadow::shadow_support;
use crate::error::{Error, Result};

/// Set for such a command, to the folders that the shadow covers, in the form of `PATH`.
const SHADOW_VARIABLE: &str = "PINION_SHADOW";

/// A process that is ready to start in a shadow.
pub struct ShadowCommand {
    pub command: Command,
    /// Must outlive the process. What that changed in the shadow is thrown away with it.
    pub guard: Box<dyn Send>,
}

/// The folder of a shadow that no conversation keeps.
struct TemporaryShadow(PathBuf);

impl Drop for TemporaryShadow {
    fn drop(&mut self) {
        Shadow::delete(&self.0);
    }
}

impl ReviewGuard<'_> {
    /// Whether the user can run a command on the proposal here.
    pub(super) fn has_shadow(&self) -> bool {
        self.max_cache_bytes
            .is_some_and(|max| shadow_support(self.workspace, max) != ShadowSupport::None)
    }

    /// Builds the process for a command of the user's own. It is not confined in any other way.
    /// Without `is_stored`, the conversation's whole shadow goes with the command.
    pub fn command_for_user(
        &mut self,
        words: &[OsString],
        is_stored: bool,
    ) -> Result<ShadowCommand> {
        if !block_in_place(|| self.has_shadow()) {
            let cause = match self.max_cache_bytes {
                None => "the config turns the sandbox off (sandbox.enabled)",
                Some(_) => "this machine has no sandbox, or the workspace is too large to copy",
            };
            return Err(Error::Failed(format!(
                "There is no shadow to run in, because {cause}. Accept the changes to try them; \
                 `pinion history` can undo that."
            )));
        }
        let temporary = if is_stored { None } else { Some(TemporaryShadow(self.shadow_folder())) };
        let mut covered = covered_folders(&self.workspace.roots);
        let mut command;
        let guard: Box<dyn Send>;
        if self.workspace.shadow_support.get() == Some(&ShadowSupport::Copy) {
            let (copy, visit) = self.copy_for_user()?;
            let folder =
                pinion_workspace::paths::real_path(&std::env::current_dir().map_err(shadow_error)?);
            let folder = if copy.covers(&folder) { folder } else { self.workspace.roots.primary() };
            command = Command::new(words.first().cloned().unwrap_or_default());
            command
                .args(words.iter().skip(1))
                .current_dir(copy.path(&folder))
                .envs(copy.env.clone());
            covered = covered.iter().map(|top| copy.path(top)).collect();
            guard = Box::new(visit);
        } else {
            let (layers, in_use) = self.layers_for_user()?;
            command = ShadowMounts::unconfined(&layers, words).map_err(shadow_error)?;
            guard = Box::new(in_use);
        }
        // A name with the list's separator in it can't be listed, so the root stands for them all.
        let covered = std::env::join_paths(covered);
        command.env(SHADOW_VARIABLE, covered.unwrap_or_else(|_| "/".into()));
        Ok(ShadowCommand { command, guard: Box::new((guard, temporary)) })
    }
}

/// In such a shell the workspace's files are the shadow's. An acceptance would write to those, and
/// the changes would be gone from the proposal and from the files when the shell ends.
pub(crate) fn refuse_inside_shadow(roots: &Roots) -> Result<()> {
    let Some(covered) = std::env::var_os(SHADOW_VARIABLE) else { return Ok(()) };
    let roots = roots.all();
    for folder in std::env::split_paths(&covered).filter(|folder| folder.is_absolute()) {
        if roots.iter().any(|root| root.starts_with(&folder) || folder.starts_with(root)) {
            return Err(Error::usage(
                "This shell is inside a shadow of the workspace, where all that Pinion wrote would \
                 be thrown away. Leave it with `exit`, or use another terminal.",
            ));
        }
    }
    Ok(())
}
