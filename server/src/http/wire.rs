//! The bodies of requests and responses. The OpenAPI document is made from these types and their
//! comments.

use std::num::NonZeroU64;

use pinion_protocol::{
    Question, ReviewCheck, ReviewConflict, TaskState, TaskType, Usage, Verification,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
pub struct TaskRequest {
    pub prompt: String,
    /// `code-generation` is another name for `generate`, the default.
    #[serde(rename = "type")]
    pub task_type: Option<TaskType>,
    pub context: Option<Context>,
    pub options: Option<Options>,
    /// A higher one starts first.
    pub priority: Option<i32>,
    /// Milliseconds.
    pub timeout: Option<u64>,
    /// A command that must pass.
    pub acceptance: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct Context {
    /// A file in the workspace, whose text is sent with the prompt if it exists.
    pub file: Option<String>,
    pub language: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    /// `default`, or a model as `pinion models` lists it.
    pub model: Option<String>,
    /// The most tokens in one reply.
    pub max_tokens: Option<NonZeroU64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct AnswerRequest {
    /// The question's id.
    pub question: u32,
    /// The id of one of its choices.
    pub choice: Option<String>,
    /// An answer in words, or the reason for a refusal.
    pub text: Option<String>,
}

#[derive(Deserialize)]
pub struct Waiting {
    pub wait: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct TaskResponse {
    pub id: String,
    pub status: TaskState,
    /// The text of the last reply.
    pub result: String,
    /// Why the task failed.
    pub error: Option<String>,
    /// Once it has ended: what it warned of, such as edits that were left out for a conflict with yours.
    pub warnings: Vec<String>,
    /// What to answer while the status is `needs-approval`.
    pub question: Option<Question>,
    /// The edits that wait for approval, as a unified diff. An ignored folder is one `#` line before it.
    pub diff: String,
    /// What was run on those edits, oldest first.
    pub checks: Vec<ReviewCheck>,
    /// The edits that wait, but don't apply to the files as they are now.
    pub conflicts: Vec<ReviewConflict>,
    /// The paths that were written.
    pub changed: Vec<String>,
    pub verification: Option<Verification>,
    /// What `pinion history rollback` takes to undo the task.
    pub checkpoint: Option<String>,
    pub conversation: Option<String>,
    pub usage: Usage,
}

#[derive(Serialize, JsonSchema)]
pub struct ListResponse {
    /// Oldest first.
    pub tasks: Vec<TaskSummary>,
}

#[derive(Serialize, JsonSchema)]
pub struct TaskSummary {
    pub id: String,
    pub status: TaskState,
}

#[derive(Serialize, JsonSchema)]
pub struct ErrorResponse {
    /// The cause, and the next step.
    pub error: String,
}
