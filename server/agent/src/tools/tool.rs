//! The `Tool` trait, and what a call consists of and gives back.

use std::future::Future;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pinion_config::permission::Effect;
use pinion_model::{Content, ToolSpec};
use pinion_protocol::{Access, ToolState};
use pinion_workspace::paths::ResolvedPath;
use serde_json::Value;

use super::{ToolContext, ToolEnv};
use crate::error::blocking;

/// The images that every provider takes.
pub(crate) const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
pub(crate) const MAX_IMAGE_BASE64_BYTES: usize = 7 << 20;

pub(crate) trait Tool: Send + Sync {
    fn name(&self) -> &str;
    fn spec(&self) -> ToolSpec;
    fn access(&self) -> Access;
    /// A tool that is not offered still answers a call.
    fn is_offered(&self, env: &ToolEnv) -> bool;
    fn prepare(&self, arguments: Value, env: &ToolEnv) -> Result<Prepared, ToolError>;
}

/// A call that is ready to be authorised and run.
pub(crate) struct Prepared {
    /// What the user sees: a path, a pattern or a command line.
    pub title: String,
    pub effects: Vec<Effect>,
    /// The command line, if the call starts it in the workspace's root as one of the project's
    /// checks would.
    pub root_command: Option<String>,
    pub work: Work,
}

pub(crate) enum Work {
    Run(Stage<Output>),
    /// Only reads, to learn what the call would do. The call that it gives is authorised in turn.
    Plan(Stage<Prepared>),
    /// Has the turn run a sub-agent, since no tool can start one itself.
    Delegate {
        prompt: String,
        read_only: bool,
    },
}

pub(crate) type Stage<T> =
    Box<dyn FnOnce(ToolContext) -> BoxFuture<'static, Result<T, ToolError>> + Send>;

impl Prepared {
    pub fn new<F>(
        title: impl Into<String>,
        effects: Vec<Effect>,
        work: impl FnOnce(ToolContext) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = ToolResult> + Send + 'static,
    {
        Prepared::with_work(
            title.into(),
            effects,
            Work::Run(Box::new(|context| work(context).boxed())),
        )
    }

    /// For a call whose effects are known only after it has read `path`.
    pub fn after_reading<F>(
        title: String,
        path: ResolvedPath,
        plan: impl FnOnce(ToolContext) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Prepared, ToolError>> + Send + 'static,
    {
        Prepared::with_work(
            title,
            vec![Effect::Read(path)],
            Work::Plan(Box::new(|context| plan(context).boxed())),
        )
    }

    /// For work that reads or parses files, and so must stay off the async threads.
    pub fn blocking(
        title: impl Into<String>,
        effects: Vec<Effect>,
        work: impl FnOnce(ToolContext) -> ToolResult + Send + 'static,
    ) -> Self {
        Self::new(title, effects, |context| async { blocking(|| work(context)).await? })
    }

    pub(super) fn with_work(title: String, effects: Vec<Effect>, work: Work) -> Self {
        Prepared { title, effects, root_command: None, work }
    }
}

pub(crate) type ToolResult = Result<Output, ToolError>;

/// What the model is told, whether or not the call failed.
pub(crate) fn text_of(result: &mut ToolResult) -> &mut String {
    match result {
        Ok(output) => &mut output.text,
        Err(error) => &mut error.message,
    }
}

/// What happened in a call.
#[derive(Debug, Default)]
pub(crate) struct Output {
    /// For the model. The turn masks secrets in it, and cuts it at [`ToolEnv::output_limit`].
    pub text: String,
    pub images: Vec<Content>,
    /// The call's edits, for the user.
    pub diff: Option<String>,
    /// A question that nobody was there to answer, for the turn's result.
    pub open_question: Option<String>,
}

impl<T: Into<String>> From<T> for Output {
    fn from(text: T) -> Output {
        Output { text: text.into(), ..Output::default() }
    }
}

/// The message is for the model, and says what to try next.
#[derive(Debug)]
pub(crate) struct ToolError {
    pub message: String,
    pub state: ToolState,
}

impl ToolError {
    pub fn refused(message: impl Into<String>) -> ToolError {
        ToolError { message: message.into(), state: ToolState::Refused }
    }

    /// The work was ended before it had an outcome, by a timeout or by the user.
    pub fn interrupted(message: impl Into<String>) -> ToolError {
        ToolError { message: message.into(), state: ToolState::Interrupted }
    }
}

/// So `?` turns any error, and `.into()` any text, into a failure.
impl<T: std::fmt::Display> From<T> for ToolError {
    fn from(cause: T) -> ToolError {
        ToolError { message: cause.to_string(), state: ToolState::Failed }
    }
}
