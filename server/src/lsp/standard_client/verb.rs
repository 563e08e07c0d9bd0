//! The names of the standard client's commands, and their argument.

use pinion_agent::Conversation;
use pinion_protocol::EditorContext;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Accept,
    Reject,
    Answer,
    ShowDiff,
    Check,
    Rework,
    Restore,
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
    pub const ALL: [(Verb, &str); 17] = [
        (Verb::Accept, "pinion.accept"),
        (Verb::Reject, "pinion.reject"),
        (Verb::Answer, "pinion.answer"),
        (Verb::ShowDiff, "pinion.showDiff"),
        (Verb::Check, "pinion.check"),
        (Verb::Rework, "pinion.rework"),
        (Verb::Restore, "pinion.restore"),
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
