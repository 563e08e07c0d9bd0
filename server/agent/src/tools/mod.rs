//! The tools that the model can call: one file each, with its arguments, description and code together.
//!
//! A tool works in two steps. [`Tool::prepare`] names a call's effects without causing any and without reading a file.
//! Only after the route has authorised those does [`Prepared`]'s work run.

mod apply_patch;
mod ask_user;
mod ast_grep;
mod call;
mod delegate;
mod delete_file;
mod diagnostics;
mod draft;
mod edit_file;
mod files;
mod glob;
mod grep;
mod list_dir;
mod move_file;
mod process;
mod read_file;
mod remember;
mod rename_symbol;
mod run_command;
mod schema;
mod skill;
mod symbols;
mod todo_write;
mod use_tool;
mod web_fetch;
mod web_page;
mod write_file;

use std::future::Future;
use std::marker::PhantomData;
use std::sync::{Arc, LazyLock};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pinion_model::{Content, ToolSpec};
use pinion_protocol::{Access, ToolState};
use pinion_workspace::paths::ResolvedPath;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::call::Call;
pub(crate) use self::use_tool::real_call;
use crate::turn::Scope;
use pinion_config::permission::Effect;

/// In the order in which the model is offered them.
pub(crate) static BUILT_IN: LazyLock<Vec<Arc<dyn Tool>>> = LazyLock::new(|| {
    vec![
        built_in::<read_file::ReadFile>(),
        built_in::<list_dir::ListDir>(),
        built_in::<glob::FindFiles>(),
        built_in::<grep::Grep>(),
        built_in::<edit_file::EditFile>(),
        built_in::<write_file::WriteFile>(),
        built_in::<move_file::MoveFile>(),
        built_in::<delete_file::DeleteFile>(),
        built_in::<apply_patch::ApplyPatch>(),
        built_in::<run_command::RunCommand>(),
        built_in::<process::Process>(),
        built_in::<symbols::Symbols>(),
        built_in::<ast_grep::AstGrep>(),
        built_in::<rename_symbol::RenameSymbol>(),
        built_in::<diagnostics::Diagnostics>(),
        built_in::<web_fetch::WebFetch>(),
        built_in::<skill::Skill>(),
        built_in::<use_tool::UseTool>(),
        built_in::<remember::Remember>(),
        built_in::<todo_write::TodoWrite>(),
        built_in::<ask_user::AskUser>(),
        built_in::<delegate::Delegate>(),
    ]
});

pub(crate) trait Tool: Send + Sync {
    fn name(&self) -> &str;
    fn spec(&self) -> ToolSpec;
    fn access(&self) -> Access;
    /// A tool that is not offered still answers a call.
    fn is_offered(&self, scope: &Scope) -> bool;
    fn prepare(&self, arguments: Value, scope: &Scope) -> Result<Prepared, ToolError>;
}

/// A tool whose arguments are this type. The schema and the validation both come from it, and the doc comments of
/// its fields are what the model reads.
pub(crate) trait BuiltIn: DeserializeOwned + JsonSchema + 'static {
    const NAME: &'static str;
    const DESCRIPTION: &'static str;
    const ACCESS: Access;

    fn is_offered(_scope: &Scope) -> bool {
        true
    }

    fn prepare(self, scope: &Scope) -> Result<Prepared, ToolError>;
}

struct Typed<T>(PhantomData<fn() -> T>);

fn built_in<T: BuiltIn>() -> Arc<dyn Tool> {
    Arc::new(Typed::<T>(PhantomData))
}

impl<T: BuiltIn> Tool for Typed<T> {
    fn name(&self) -> &str {
        T::NAME
    }

    fn spec(&self) -> ToolSpec {
        ToolSpec { name: T::NAME.into(), description: T::DESCRIPTION.into(), parameters: schema::of::<T>() }
    }

    fn access(&self) -> Access {
        T::ACCESS
    }

    fn is_offered(&self, scope: &Scope) -> bool {
        T::is_offered(scope)
    }

    fn prepare(&self, arguments: Value, scope: &Scope) -> Result<Prepared, ToolError> {
        schema::parse::<T>(T::NAME, arguments)?.prepare(scope)
    }
}

pub(crate) type ToolResult = Result<Output, ToolError>;

/// What the model is told, whether or not the call failed.
pub(crate) fn text_of(result: &mut ToolResult) -> &mut String {
    result.as_mut().map_or_else(|error| &mut error.message, |output| &mut output.text)
}

/// A call that is ready to be authorised and run.
pub(crate) struct Prepared {
    /// What the user sees: a path, a pattern or a command line.
    pub title: String,
    pub effects: Vec<Effect>,
    pub work: Work,
}

pub(crate) enum Work {
    Run(Stage<Output>),
    /// Only reads, to learn what the call would do. What it gives is authorised in turn.
    Look(Stage<Prepared>),
}

pub(crate) type Stage<T> = Box<dyn FnOnce(Call) -> BoxFuture<'static, Result<T, ToolError>> + Send>;

impl Prepared {
    pub fn new<F>(title: impl Into<String>, effects: Vec<Effect>, work: impl FnOnce(Call) -> F + Send + 'static) -> Self
    where
        F: Future<Output = ToolResult> + Send + 'static,
    {
        Prepared { title: title.into(), effects, work: Work::Run(Box::new(|call| work(call).boxed())) }
    }

    /// For a call whose effects are known only after it has read `path`.
    pub fn after_reading<F>(title: String, path: ResolvedPath, look: impl FnOnce(Call) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<Prepared, ToolError>> + Send + 'static,
    {
        Prepared { title, effects: vec![Effect::Read(path)], work: Work::Look(Box::new(|call| look(call).boxed())) }
    }

    /// For work that reads or parses files, and so must stay off the async threads.
    pub fn blocking(
        title: impl Into<String>,
        effects: Vec<Effect>,
        work: impl FnOnce(Call) -> ToolResult + Send + 'static,
    ) -> Self {
        Self::new(title, effects, |call| async { crate::error::blocking(|| work(call)).await? })
    }
}

/// The route masks secrets in the text, and cuts it at [`Scope::output_limit`].
#[derive(Debug, Default)]
pub(crate) struct Output {
    pub text: String,
    pub images: Vec<Content>,
}

impl<T: Into<String>> From<T> for Output {
    fn from(text: T) -> Output {
        Output { text: text.into(), images: Vec::new() }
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
