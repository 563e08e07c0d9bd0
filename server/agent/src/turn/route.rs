//! The one route of every tool call: parse, prepare, authorise, record, execute, bound.
//!
//! The reply that holds a call is recorded before it runs, and every call gets exactly one result.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use pinion_model::{Content, Message, ToolCall};
use pinion_protocol::{Access, Item, ItemBody, ToolState};
use pinion_workspace::entry::{Entry, FileChange};
use pinion_workspace::truncate;
use serde_json::{Value, json};

use super::card::{Card, Closed, tool_item};
use super::circles::digest_exchange;
use super::{Scope, Turn, approval, effects};
use crate::conversation::Body;
use crate::plugins::hooks::{self, ToolUse};
use crate::plugins::offer;
use crate::tools::{BUILT_IN, Call, Output, Prepared, Stage, Tool, ToolError, ToolResult, Work, real_call};
use crate::{Error, Result};
use pinion_config::permission::Effect;
use pinion_config::spelling::likely_meant;

const READS_AT_ONCE: usize = 8;
/// How long a cancelled tool gets to say what it had done.
const CANCEL_GRACE: Duration = Duration::from_secs(2);

const CUT_OFF: &str = "Your reply was cut off, by the token limit or by the provider, so this call did not run. Make it \
    again, smaller: write a long file in several edits.";
const NOT_STARTED: &str = "Interrupted: the user stopped the turn before this call ran.";
const STOPPED: &str = "Interrupted: the user stopped this call. It may have run in part.";
const KILLED: &str = "Interrupted: Pinion ended before this call returned. It may have run in full, in part or not at \
    all, so check before you repeat it.";

/// Who makes a call. The user has already allowed the project's checks, by configuring them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Caller {
    Model,
    Check,
}

/// Runs a reply's calls and records their results. Gives a digest of each call with its result.
pub(super) async fn run_all(scope: &mut Scope, calls: Vec<ToolCall>, cut_off: bool) -> Result<Vec<String>> {
    let tools = scope.tools();
    let reads = |call: &ToolCall| tools.iter().any(|tool| tool.name() == call.name && tool.access() == Access::Read);
    let batches: Vec<Vec<ToolCall>> = calls.chunk_by(|a, b| reads(a) && reads(b)).map(<[_]>::to_vec).collect();
    scope.turn.tally.lock().called_tools = true;
    let mut exchanges = Vec::new();
    for batch in batches {
        scope.refresh().await?;
        let running = batch.into_iter().map(|call| {
            let scope = scope.clone();
            async move {
                let mut card = Card::new(&scope, &call.name);
                let result = if cut_off { Err(CUT_OFF.into()) } else { run(&mut card, &call, Caller::Model).await };
                (call, card.close(result))
            }
        });
        let mut results = futures_util::stream::iter(running).buffered(READS_AT_ONCE);
        while let Some((call, Closed { item, output, state, written })) = results.next().await {
            exchanges.push(digest_exchange(&call, &output.text, written.as_deref()));
            let content = [Content::text(output.text)].into_iter().chain(output.images).collect();
            let result = pinion_model::ToolResult { call_id: call.id, content, is_error: state != ToolState::Done };
            scope.turn.conversation.record(Body::ToolResult { message: Message::Tool(result), item })?;
        }
    }
    Ok(exchanges)
}

/// Runs one of the project's checks as a command that the user sees, outside the model's history.
pub(super) async fn run_check(scope: &Scope, arguments: Value) -> (ToolState, String) {
    let call = ToolCall { id: String::new(), name: "run_command".into(), arguments: arguments.to_string() };
    let mut card = Card::new(scope, &call.name);
    let result = run(&mut card, &call, Caller::Check).await;
    let Closed { item, output, state, .. } = card.close(result);
    scope.turn.conversation.post(item);
    (state, output.text)
}

/// Makes the edit that a reply's code block stands for, under the same rules as any other.
pub(super) async fn run_rewrite(scope: &Scope, change: FileChange) -> Result<()> {
    let path = scope.roots().resolve_path(&change.path).map_err(Error::usage)?;
    let text = |entry: &Entry| Some(pinion_workspace::text::decode(entry.bytes()?)?.into_text());
    let arguments = json!({ "path": scope.display(&change.path), "old_text": text(&change.before), "new_text": text(&change.after) });
    let prepared = Prepared::new(scope.display(&change.path), vec![Effect::Write(path)], |call| async move {
        call.edit(vec![change.clone()]).await?;
        call.saw(&change.path, &change.after)?;
        Ok(Output::default())
    });
    let mut card = Card::new(scope, "edit_file");
    card.tool.access = Access::Write;
    let result = run_prepared(&mut card, prepared, arguments, Caller::Model).await;
    let failure =
        result.as_ref().err().map(|error| Error::Failed(format!("The fix was not applied. {}", error.message)));
    scope.turn.conversation.post(card.close(result).item);
    failure.filter(|_| !scope.turn.tally.lock().lacked_approval).map_or(Ok(()), Err)
}

/// Providers reject a history in which a call has no result, as one that a kill left.
pub(super) fn answer_interrupted_calls(turn: &Turn) -> Result<()> {
    for call in turn.conversation.read(|transcript| transcript.unanswered_calls()) {
        let mut tool = tool_item(&call.name);
        (tool.title, tool.state) = (truncate::shorten(&call.arguments, 200).into(), ToolState::Interrupted);
        let item = Item { id: turn.conversation.new_item_id(), body: ItemBody::Tool(tool) };
        turn.conversation.record(Body::ToolResult { message: Message::tool(call.id, KILLED, true), item })?;
    }
    Ok(())
}

async fn run(card: &mut Card, call: &ToolCall, caller: Caller) -> ToolResult {
    let scope = card.scope.clone();
    if scope.turn.cancel.is_cancelled() {
        return Err(ToolError::interrupted(NOT_STARTED));
    }
    let (name, arguments) = real_call(&call.name, parse(call)?)?;
    card.tool.name = truncate::shorten(&name, 100).into();
    if find(&scope, &name).is_err() {
        offer::await_tool(&scope, &name).await;
    }
    let tool = find(&scope, &name)?;
    card.tool.access = tool.access();
    let prepared = tool.prepare(arguments.clone(), &scope)?;
    run_prepared(card, prepared, arguments, caller).await
}

async fn run_prepared(card: &mut Card, mut prepared: Prepared, arguments: Value, caller: Caller) -> ToolResult {
    let scope = card.scope.clone();
    let (effects, work) = loop {
        card.describe(&prepared);
        match prepared.work {
            Work::Run(work) => break (prepared.effects, work),
            Work::Look(look) => {
                let call = authorise(card, &prepared.effects, caller).await?;
                prepared = execute(look, call, &prepared.effects, caller).await?;
            }
        }
    };

    let hooked = (caller == Caller::Model).then(|| ToolUse::new(&card.tool.name, arguments, &effects));
    if let Some(hooked) = &hooked {
        card.doubt = hooks::before_tool(&scope, hooked).await?;
    }
    let call = authorise(card, &effects, caller).await?;
    let _pause = scope.turn.workspace.index.pause();
    let watch = effects::Watch::begin(card, &effects).await?;
    let result = execute(work, call, &effects, caller).await;
    let mut result = watch.end(card, result).await;
    if let Some(hooked) = &hooked {
        hooks::after_tool(&scope, hooked, !card.grant.read_only, &mut result).await?;
    }
    result
}

/// Gets leave for the effects, and gives what the work runs with.
async fn authorise(card: &mut Card, effects: &[Effect], caller: Caller) -> Result<Call, ToolError> {
    let scope = card.scope.clone();
    let grant = approval::obtain(card, effects, caller).await?;
    card.show(ToolState::Running);
    if let Some(editor) = scope.turn.workspace.editor() {
        let files: Vec<_> = effects.iter().filter_map(Effect::file).map(Into::into).collect();
        scope.turn.cancel.run_until_cancelled(editor.refresh(&files)).await;
    }
    (card.started, card.grant) = (Instant::now(), grant.clone());
    let cancel = scope.turn.cancel.child_token();
    let scope = Scope { policy: Arc::new(scope.policy.during(&grant)), ..scope };
    Ok(Call { scope, grant, cancel, item: card.id, diff: card.diff.clone() })
}

fn find(scope: &Scope, name: &str) -> Result<Arc<dyn Tool>, ToolError> {
    let tools = scope.tools();
    if let Some(tool) = tools.iter().find(|tool| tool.name() == name) {
        return Ok(tool.clone());
    }
    let offered = || tools.iter().filter(|tool| tool.is_offered(scope)).map(|tool| tool.name());
    let plugged_in = tools.iter().skip(BUILT_IN.len()).map(|tool| tool.name());
    let guess = likely_meant(name, offered().chain(plugged_in))
        .map(|near| format!(" Did you mean {near}?"))
        .unwrap_or_default();
    let names = offered().collect::<Vec<_>>().join(", ");
    Err(format!("Unknown tool {:?}.{guess} The tools are: {names}.", truncate::shorten(name, 100)).into())
}

fn parse(call: &ToolCall) -> Result<Value, ToolError> {
    match serde_json::from_str(&call.arguments) {
        Ok(arguments @ Value::Object(_)) => Ok(arguments),
        Ok(_) => Err(format!("The arguments of {} must be one JSON object. Make the call again.", call.name).into()),
        Err(error) => {
            Err(format!("The arguments of {} are not valid JSON ({error}). Make the call again.", call.name).into())
        }
    }
}

/// The work has its own task, so that a panic stays one failed call and a cancel never leaves an edit half landed.
async fn execute<T: Send + 'static>(
    work: Stage<T>,
    call: Call,
    effects: &[Effect],
    caller: Caller,
) -> Result<T, ToolError> {
    let (turn, cancel) = (call.turn.clone(), call.cancel.clone());
    let is_command = effects.iter().any(|effect| matches!(effect, Effect::Command { .. }));
    let mut work = tokio::spawn(work(call));
    let joined = loop {
        tokio::select! {
            joined = &mut work => break Some(joined),
            () = cancel.cancelled() => break tokio::time::timeout(CANCEL_GRACE, &mut work).await.ok(),
            () = turn.detach.notified(), if is_command => match caller {
                Caller::Check => cancel.cancel(),
                Caller::Model => drop(turn.workspace.runner.move_to_background()),
            },
        }
    };
    match joined {
        Some(Ok(Err(error))) if cancel.is_cancelled() => {
            Err(ToolError::interrupted(format!("{STOPPED}\n{}", error.message)))
        }
        Some(Ok(result)) => result,
        Some(Err(panic)) => Err(crate::error::internal(panic).into()),
        None => Err(ToolError::interrupted(STOPPED)),
    }
}
