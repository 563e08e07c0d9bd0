//! A task's call of an MCP server, which works in the user's own workspace and not in the task's
//! copy.

use pinion_workspace::checkpoint;
use tokio::task::block_in_place;

use crate::session::{ChangeWatch, Services};
use crate::tools::{ToolContext, ToolResult, text_of};

/// Gives what the call changes in the user's files a checkpoint of its own, and names it to the
/// user and the model.
pub(super) async fn checkpointed(
    services: &Services,
    context: &ToolContext,
    tool: &str,
    work: impl Future<Output = ToolResult>,
) -> ToolResult {
    let turn = checkpoint::Turn {
        label: format!("{tool}, called by a task"),
        conversation: context.user.conversation_id().into(),
        turn: format!("call {}", context.user.item()),
        run: None,
    };
    // Without this lock, another task's result could count as this call's change.
    let _results = services.task_results.read().await;
    let mut recorder =
        services.workspace.history()?.begin(turn, context.env.config.history.limits());
    let watch = ChangeWatch::begin(&services.workspace, &mut recorder)?;
    let mut result = work.await;
    let changes = watch.end(&services.workspace, &mut recorder);
    let checkpoint = recorder.checkpoint();
    block_in_place(|| drop(recorder));
    let warning = match changes {
        Ok(changes) if changes.is_unlisted => changes.notes.join(" "),
        Ok(changes) => {
            let (Some(names), Some(id)) =
                (context.env.name_paths(changes.paths.iter()), checkpoint)
            else {
                return result;
            };
            format!(
                "While {tool} ran, files changed outside the task's copy: {names}. Checkpoint {id} undoes that."
            )
        }
        Err(error) => {
            format!("{tool} ran outside the task's copy. {error}")
        }
    };
    text_of(&mut result).push_str(&format!("\n{warning}"));
    context.user.warn(warning);
    result
}
