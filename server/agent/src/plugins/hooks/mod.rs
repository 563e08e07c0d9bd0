//! Hooks: the user's shell commands at four points of a turn. They can stop things and add to them, never allow them.

mod run;
mod tool_use;

use std::path::PathBuf;

use pinion_protocol::Level;
use pinion_workspace::diff;
use pinion_workspace::entry::FileChange;
use serde_json::{Value, json};
use tokio::task::block_in_place;

pub(crate) use self::run::Site;
use self::run::Verdict;
pub(crate) use self::tool_use::{ToolUse, misspelt_matchers};
use crate::context::request::Draft;
use crate::context::seen::Seen;
use crate::conversation::Body;
use crate::review::Desk;
use crate::tools::{ToolError, ToolResult, text_of};
use crate::turn::Scope;
use crate::{Error, Result};
use pinion_config::{Hook, HookEvent};

/// How often `Stop` hooks may send one turn back to work.
const MAX_CONTINUATIONS: u32 = 5;

/// Each hook with what it reads.
type Due<'a> = Vec<(&'a Hook, Value)>;

fn due<'a>(site: &Site<'a>, event: HookEvent, tool: &ToolUse) -> Due<'a> {
    let mut due = Vec::new();
    for hook in site.config.hooks.on(event) {
        due.extend(tool.as_seen_by(hook).into_iter().map(|input| (hook, input)));
    }
    due
}

/// Fails if a hook blocks the call or can't say. Gives a reason if one wants the user asked.
pub(crate) async fn before_tool(scope: &Scope, tool: &ToolUse) -> Result<Option<String>, ToolError> {
    let site = Site::of(scope);
    let mut doubt = None;
    for (hook, input) in due(&site, HookEvent::PreToolUse, tool) {
        let name = &hook.name;
        match site.run(hook, input).await {
            _ if site.cancel.is_cancelled() => {
                return Err(ToolError::interrupted("Interrupted: the user stopped the turn."));
            }
            Verdict::Pass(context) if context.is_empty() => {}
            Verdict::Pass(context) => scope.turn.note(format!("A hook adds: {context}"))?,
            Verdict::Ask(why) => doubt = Some(format!("The hook `{name}` asks: {why}")),
            Verdict::Block(why) => {
                return Err(ToolError::refused(format!("The hook `{name}` blocked this call: {why}")));
            }
            Verdict::Failed(how) => site.warn(hook, &how),
            Verdict::Broken(how) => {
                site.warn(hook, &how);
                return Err(ToolError::refused(format!(
                    "This call was blocked, because the hook `{name}` that guards it {how}\nThe user must mend the hook."
                )));
            }
        }
    }
    Ok(doubt)
}

/// Adds what the hooks say, and how they changed the call's files, to its result.
/// The hooks of an edit that waits for review run in [`after_review`], since they work on the disk.
pub(crate) async fn after_tool(scope: &Scope, tool: &ToolUse, may_write: bool, result: &mut ToolResult) -> Result<()> {
    let site = Site::of(scope);
    let mut due = due(&site, HookEvent::PostToolUse, tool);
    if due.is_empty() || site.cancel.is_cancelled() || (result.is_err() && !tool.written.is_empty()) {
        return Ok(());
    }
    let is_error = result.is_err();
    let text = text_of(result);
    for (_, input) in &mut due {
        input["tool_response"] = json!({ "output": scope.mask(text), "success": !is_error });
    }
    let view = site.workspace.view();
    let mut known = Vec::new();
    let mut remarks = if may_write {
        let mut desk = scope.turn.desk().await?;
        if tool.written.iter().any(|path| desk.pending().file(path).is_some()) {
            return Ok(());
        }
        known.extend(tool.written.iter().filter_map(|path| Some((path.clone(), view.entry(path).ok()?))));
        known.retain(|(path, entry)| scope.seen(path, entry) == Seen::Current);
        run_in_checkpoint(&site, &mut desk, due).await?
    } else {
        run_after(&site, due).await
    };
    for (path, before) in known {
        let Some(after) = view.entry(&path).ok().filter(|after| *after != before) else { continue };
        scope.saw(&path, &after)?;
        let change = diff::unified(&[FileChange { path, before, after }], &|path| scope.display(path));
        remarks.push(format!("A hook then changed the file. Base further edits on its new text:\n{change}"));
    }
    remarks.iter().for_each(|remark| text.push_str(&format!("\n{remark}")));
    Ok(())
}

/// Runs the `PostToolUse` hooks of each file whose proposed edits have all been settled, and some of them written.
pub(crate) async fn after_review(site: &Site<'_>, desk: &mut Desk<'_>) -> Result<()> {
    let accepted = std::mem::take(&mut desk.reviews.accepted);
    let (waiting, settled): (Vec<PathBuf>, Vec<PathBuf>) =
        accepted.into_iter().partition(|path| desk.pending().file(path).is_some());
    desk.reviews.accepted.extend(waiting);
    let mut all = Vec::new();
    for path in settled.iter().filter(|path| path.is_file()) {
        all.extend(due(site, HookEvent::PostToolUse, &ToolUse::accepted_edit(path, &site.workspace.roots)));
    }
    if !all.is_empty() {
        for remark in run_in_checkpoint(site, desk, all).await? {
            site.conversation.notice(Level::Info, remark.clone(), &[]);
            site.conversation.record(Body::Note(remark))?;
        }
    }
    Ok(())
}

/// What a formatter writes is undone with the edit that caused it.
async fn run_in_checkpoint(site: &Site<'_>, desk: &mut Desk<'_>, due: Due<'_>) -> Result<Vec<String>> {
    let recorder = desk.recorder()?;
    block_in_place(|| recorder.before_command());
    let saves = site.workspace.watch_saves();
    let remarks = run_after(site, due).await;
    if let Err(error) = block_in_place(|| recorder.after_command(&saves())) {
        site.conversation.notice(Level::Info, format!("What a hook changed can't be undone: {error}."), &[]);
    }
    Ok(remarks)
}

async fn run_after(site: &Site<'_>, due: Due<'_>) -> Vec<String> {
    let mut remarks = Vec::new();
    for (hook, input) in due {
        match site.run(hook, input).await {
            Verdict::Pass(context) if context.is_empty() => {}
            Verdict::Pass(text) | Verdict::Ask(text) | Verdict::Block(text) => {
                remarks.push(format!("The hook `{}` says: {text}", hook.name));
            }
            Verdict::Failed(how) | Verdict::Broken(how) => site.warn(hook, &how),
        }
    }
    remarks
}

/// The valid hooks at a turn's start or end. A sub-agent has none: its turn is one call in the user's.
fn of_turn(scope: &Scope, event: HookEvent) -> Vec<&Hook> {
    scope.config.hooks.on(event).filter(|hook| hook.command.is_ok() && scope.turn.delegator.is_none()).collect()
}

/// Fails if a hook blocks the message. What the hooks print goes with it.
pub(crate) async fn admit(scope: &Scope, mut draft: Draft) -> Result<Draft> {
    let site = Site::of(scope);
    for hook in of_turn(scope, HookEvent::UserPromptSubmit) {
        match site.run(hook, json!({ "prompt": draft.shown })).await {
            Verdict::Pass(text) => {
                if !text.is_empty() {
                    draft.quote(scope, "From a hook".into(), &text, "");
                }
            }
            Verdict::Ask(why) | Verdict::Block(why) => {
                return Err(Error::Failed(format!(
                    "The hook `{}` blocked the message, so it was not sent: {why}",
                    hook.name
                )));
            }
            Verdict::Failed(how) | Verdict::Broken(how) => site.warn(hook, &how),
        }
    }
    Ok(draft)
}

/// Whether a `Stop` hook sends the model back to work. `continuations` counts how often one has in this turn.
pub(crate) async fn objects_to_stopping(scope: &Scope, continuations: &mut u32) -> Result<bool> {
    let site = Site::of(scope);
    let mut objects = false;
    for hook in of_turn(scope, HookEvent::Stop) {
        match site.run(hook, json!({ "stop_hook_active": *continuations > 0 })).await {
            Verdict::Pass(_) | Verdict::Ask(_) => {}
            Verdict::Block(why) if *continuations >= MAX_CONTINUATIONS => {
                site.warn(
                    hook,
                    &format!("still objects after {MAX_CONTINUATIONS} more tries, so the turn ends: {why}"),
                );
            }
            Verdict::Block(why) => {
                objects = true;
                scope.turn.note(format!("The hook `{}` says that you are not done: {why}", hook.name))?;
            }
            Verdict::Failed(how) | Verdict::Broken(how) => site.warn(hook, &how),
        }
    }
    scope.turn.check_cancelled()?;
    *continuations += u32::from(objects);
    Ok(objects)
}
