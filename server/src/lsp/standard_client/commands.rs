//! The commands behind the plain client's code actions. Each also works with no argument, so a key
//! can be bound to it.

use std::sync::Arc;

use lsp_types::MessageType;
use pinion_agent::{Conversation, Error, Input, Result, TurnOptions, describe_restore};
use pinion_protocol::{DecideParams, Decision, EditorContext, PromptParams};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{chat, diff, follow, offers, report, tell};
use crate::lsp::session::Session;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Accept,
    Reject,
    Answer,
    ShowDiff,
    Chat,
    NewChat,
    Continue,
    Send,
    Prompt,
    Cancel,
    Retry,
    Undo,
    Redo,
    Trust,
}

impl Verb {
    pub const ALL: [(Verb, &str); 14] = [
        (Verb::Accept, "pinion.accept"),
        (Verb::Reject, "pinion.reject"),
        (Verb::Answer, "pinion.answer"),
        (Verb::ShowDiff, "pinion.showDiff"),
        (Verb::Chat, "pinion.chat"),
        (Verb::NewChat, "pinion.newChat"),
        (Verb::Continue, "pinion.continue"),
        (Verb::Send, "pinion.send"),
        (Verb::Prompt, "pinion.prompt"),
        (Verb::Cancel, "pinion.cancel"),
        (Verb::Retry, "pinion.retry"),
        (Verb::Undo, "pinion.undo"),
        (Verb::Redo, "pinion.redo"),
        (Verb::Trust, "pinion.trust"),
    ];

    pub(super) fn name(self) -> &'static str {
        Verb::ALL.iter().find(|(verb, _)| *verb == self).map_or("", |(_, name)| name)
    }
}

/// The one argument of every command. Absent parts are left out, because Lua and Emacs turn `null`
/// into other things.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Arguments {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hunk: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<EditorContext>,
}

impl Arguments {
    pub fn of(conversation: &Conversation) -> Arguments {
        Arguments { conversation: Some(conversation.id().into()), ..Arguments::default() }
    }
}

/// Checks the command, starts it, and returns at once.
pub fn execute(session: &Arc<Session>, verb: Verb, argument: Value) -> Result<()> {
    session.engine()?;
    let mut arguments = match argument {
        Value::String(text) if verb == Verb::Prompt => {
            Arguments { text: Some(text), ..Arguments::default() }
        }
        Value::Null => Arguments::default(),
        // Lua can't tell an empty object from an empty list.
        Value::Array(list) if list.is_empty() => Arguments::default(),
        other => serde_json::from_value(other).map_err(|error| {
            Error::Usage(format!(
                "{} takes the argument that its code action gives: {error}.",
                verb.name()
            ))
        })?,
    };
    if matches!(verb, Verb::Accept | Verb::Reject | Verb::ShowDiff | Verb::Cancel)
        && arguments.conversation.is_none()
    {
        arguments = implied(session, verb, &arguments)?;
    }
    let session = session.clone();
    tokio::spawn(async move { report(&session, carry_out(&session, verb, arguments).await).await });
    Ok(())
}

/// The argument of the first code action that has this command.
fn implied(session: &Session, verb: Verb, given: &Arguments) -> Result<Arguments> {
    if given.file.is_some() || given.hunk.is_some() || given.question.is_some() {
        return Err(Error::Usage(format!(
            "{} needs the conversation too, as its code action gives it.",
            verb.name()
        )));
    }
    let (waiting, others) =
        (offers::waiting(&session.plain), offers::others(&session.plain, false));
    let has_question = waiting.iter().any(|offer| offer.arguments.question.is_some());
    // An answer that does not fit the newest question must not fall through to an older proposal.
    let newest = waiting
        .first()
        .filter(|_| verb != Verb::Cancel)
        .map(|offer| offer.arguments.conversation.clone());
    let is_meant = |id: &Option<String>| newest.as_ref().is_none_or(|newest| newest == id);
    let mut offers = waiting.into_iter().chain(others);
    let found = offers.find(|offer| offer.verb == verb && is_meant(&offer.arguments.conversation));
    found.map(|offer| offer.arguments).ok_or_else(|| {
        Error::usage(match verb {
            Verb::Cancel => "No turn is running.",
            _ if has_question => {
                "This question needs another answer. Choose one from the code actions."
            }
            _ => "Nothing waits for your review.",
        })
    })
}

pub async fn carry_out(session: &Arc<Session>, verb: Verb, arguments: Arguments) -> Result<()> {
    let (engine, plain) = (session.engine()?, &session.plain);
    let Arguments { conversation, question, choice, file, hunk, text, context } = arguments;
    let named = match &conversation {
        Some(id) => Some(engine.conversation(id).await?),
        None => None,
    };
    let needed = || {
        named
            .clone()
            .ok_or_else(|| Error::Usage(format!("Run {} from a code action.", verb.name())))
    };
    match (verb, question) {
        (Verb::Accept | Verb::Reject | Verb::Answer, Some(question)) => {
            needed()?.answer(question, choice.as_deref(), text)
        }
        (Verb::Answer, None) => Err(Error::usage("Run pinion.answer from a code action.")),
        (Verb::Accept | Verb::Reject, None) => {
            let decision = if verb == Verb::Accept { Decision::Accept } else { Decision::Reject };
            engine
                .decide(DecideParams { conversation: needed()?.id().into(), decision, file, hunk })
                .await
                .map(drop)
        }
        (Verb::ShowDiff, _) => diff::show(session, needed()?).await.map(drop),
        (Verb::Chat, _) => {
            plain.chat.set_context(context);
            let newest = named.or_else(|| plain.newest_first().into_iter().next());
            chat::show(session, newest.unwrap_or_else(|| engine.begin_conversation())).await
        }
        (Verb::NewChat, _) => chat::show(session, engine.begin_conversation()).await,
        (Verb::Continue, _) => {
            let latest = engine.list_conversations("", Some(1)).pop();
            let latest = latest.ok_or_else(|| {
                Error::usage("This workspace has no conversation yet. Send a message.")
            })?;
            chat::show(session, engine.conversation(&latest.id).await?).await
        }
        (Verb::Send, _) => chat::send(session).await,
        (Verb::Prompt, _) => {
            let conversation =
                named.or(plain.chat.conversation()).unwrap_or_else(|| engine.begin_conversation());
            let text = text.filter(|text| !text.trim().is_empty());
            plain.chat.set_context(context.clone().filter(|_| text.is_none()));
            chat::show(session, conversation.clone()).await?;
            let Some(text) = text else { return Ok(()) };
            engine
                .prompt(PromptParams {
                    conversation: conversation.id().into(),
                    text,
                    context,
                    ..<_>::default()
                })
                .await
        }
        (Verb::Cancel, _) => needed().map(|conversation| conversation.cancel()),
        (Verb::Retry, _) => {
            let failed = plain
                .reachable
                .lock()
                .retry
                .take()
                .ok_or_else(|| Error::usage("No turn has failed."))?;
            let conversation = engine.conversation(&failed).await?;
            follow::follow(session, &conversation);
            engine.start_turn(&conversation, Input::Resume, TurnOptions::default()).map(drop)
        }
        (Verb::Undo | Verb::Redo, _) => {
            let restored =
                if verb == Verb::Undo { engine.undo().await? } else { engine.redo().await? };
            plain.reachable.lock().redo = engine.checkpoints()?.can_redo;
            let summary =
                describe_restore(&restored, "Restored").replace("\n  ", " ").replace('\n', " ");
            tell(session, MessageType::INFO, &summary).await;
            Ok(())
        }
        (Verb::Trust, _) => engine.trust().map(|()| plain.reachable.lock().trust = false),
    }
}
