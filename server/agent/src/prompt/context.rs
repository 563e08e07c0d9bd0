//! What a prompt is made from.

use std::path::PathBuf;
use std::sync::Arc;

use pinion_config::home::Home;
use pinion_protocol::{Diagnostic, TaskType};
use tokio_util::sync::CancellationToken;

use crate::conversation::Conversation;
use crate::error::{Error, Result};
use crate::plugins::Plugins;
use crate::session::{SeenFiles, Workspace};
use crate::tools::{CodeIntel, ToolEnv};

#[derive(Clone, Copy)]
pub(crate) struct PromptContext<'a> {
    pub env: &'a ToolEnv,
    pub conversation: &'a Conversation,
    pub workspace: &'a Arc<Workspace>,
    pub plugins: &'a Plugins,
    pub home: &'a Home,
    pub task_type: TaskType,
    /// The workspace holds a change under review, so its rules files are not trusted.
    pub is_code_review: bool,
    pub cancel: &'a CancellationToken,
}

impl PromptContext<'_> {
    pub fn code(&self) -> CodeIntel {
        CodeIntel::new(self.workspace, self.env, self.cancel.clone())
    }

    pub fn seen(&self) -> SeenFiles<'_> {
        SeenFiles(self.conversation)
    }

    /// The path of a file that the user points at, unless a rule denies it. Pointing at a file
    /// outside the workspace is permission to read it.
    pub fn readable(&self, file: &str) -> Result<PathBuf> {
        let path = self.workspace.resolve(file)?;
        let Some(why) = self.env.policy.denial(&path) else { return Ok(path.real().to_owned()) };
        let name = self.env.display(path.named());
        Err(Error::Usage(format!(
            "Reading {name} is denied: {why}. Leave it out, or change `tools.fileSystem`."
        )))
    }
}

/// Waits for the language service from code that puts a message together, which is not async.
pub(super) fn wait_for(
    problems: impl Future<Output = Option<Vec<Diagnostic>>>,
) -> Option<Vec<Diagnostic>> {
    tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(problems))
}
