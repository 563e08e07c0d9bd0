//! A task's call of an MCP server, which works in the user's own workspace and not in the task's copy.

use pinion_protocol::Level;
use pinion_workspace::checkpoint;
use tokio::task::block_in_place;

use crate::tools::{Call, ToolResult, text_of};

/// Gives what the call changes in the user's files a checkpoint of its own, and names it to the user and the model.
pub(super) async fn checkpointed(call: &Call, tool: &str, work: impl Future<Output = ToolResult>) -> ToolResult {
    let (workspace, conversation) = (&call.turn.engine.workspace, call.turn.users_conversation());
    let turn = checkpoint::Turn {
        label: format!("{tool}, called by a task"),
        conversation: conversation.id().into(),
        turn: format!("call {}", call.item),
    };
    // Or another task's result would count as this call's change.
    let _results = call.turn.engine.hold_task_results().await;
    let mut recorder = workspace.history()?.begin(turn, call.config.history.limits());
    block_in_place(|| recorder.before_command());
    let saves = workspace.watch_saves();
    let mut result = work.await;
    let remark = block_in_place(move || match recorder.after_command(&saves()) {
        Ok(changes) => call.name_paths(changes.paths.iter()).zip(recorder.checkpoint()).map(|(names, id)| {
            format!("While {tool} ran, files changed outside the task's copy: {names}. Checkpoint {id} undoes that.")
        }),
        Err(error) => Some(format!("What {tool} changed outside the task's copy can't be undone: {error}.")),
    });
    if let Some(remark) = remark {
        let text = text_of(&mut result);
        text.push_str(&format!("\n{remark}"));
        conversation.notice(Level::Warning, remark, &[]);
    }
    result
}
