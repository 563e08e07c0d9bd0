//! Learns from a server's refusals what it does not take, so that one request is lost and not the
//! conversation.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::fault::{Cause, Fault};
use crate::message::{Assistant, Content, Message, ToolResult};

/// Top-level fields that a request can do without. A name comes before any that it contains.
const OPTIONAL_FIELDS: [&str; 12] = [
    "stream_options",
    "prompt_cache_key",
    "cache_control",
    "reasoning_effort",
    "output_config",
    "enable_thinking",
    "tool_stream",
    "temperature",
    "include",
    "reasoning",
    "thinking",
    "think",
];

/// What a server has been found to need.
#[derive(Clone, Debug, Default)]
pub(crate) struct ServerQuirks {
    pub refused_fields: Vec<&'static str>,
    pub refuses_images: bool,
    /// Chat Completions: every assistant message must have `reasoning_content`.
    pub wants_reasoning: bool,
    /// Chat Completions: `max_completion_tokens`, not `max_tokens`.
    pub wants_new_limit: bool,
    /// Anthropic: a budget of thinking tokens, not adaptive thinking.
    pub wants_budget: bool,
    /// Replies whose reasoning the server no longer accepts. Later reasoning is signed over a
    /// history without it.
    rejected_reasoning: HashSet<u64>,
}

impl ServerQuirks {
    pub fn rejects_reasoning_of(&self, reply: &Assistant) -> bool {
        !self.rejected_reasoning.is_empty() && self.rejected_reasoning.contains(&fingerprint(reply))
    }

    /// Returns what will be done differently, if the refusal shows a way. No workaround is tried
    /// twice.
    pub fn learn(
        &mut self,
        fault: &Fault,
        sent_fields: &[&str],
        messages: &[Message],
    ) -> Option<String> {
        if !matches!(fault.cause, Cause::Rejected | Cause::NotFound) {
            return None;
        }
        let words = fault.detail.to_lowercase();
        let says = |fragments: &[&str]| fragments.iter().any(|fragment| words.contains(fragment));
        let first = |flag: &mut bool| !std::mem::replace(flag, true);
        if says(&["reasoning_content"])
            && says(&["missing", "must be", "required"])
            && first(&mut self.wants_reasoning)
        {
            return Some("with reasoning in every message".to_owned());
        }
        if says(&["signature", "different conversation", "encrypted", "reasoning_content", "'rs_"])
            && self.drop_reasoning(messages)
        {
            return Some("without the earlier reasoning".to_owned());
        }
        if says(&["image", "vision", "multimodal"])
            && messages.iter().any(has_image)
            && first(&mut self.refuses_images)
        {
            return Some("without images".to_owned());
        }
        if says(&["max_completion_tokens"])
            && sent_fields.contains(&"max_tokens")
            && first(&mut self.wants_new_limit)
        {
            return Some("with `max_completion_tokens`".to_owned());
        }
        if says(&["adaptive"]) && sent_fields.contains(&"thinking") && first(&mut self.wants_budget)
        {
            return Some("with a budget for thinking".to_owned());
        }
        let is_new =
            |field: &&str| sent_fields.contains(field) && !self.refused_fields.contains(field);
        let field =
            OPTIONAL_FIELDS.into_iter().filter(is_new).find(|field| words.contains(field))?;
        self.refused_fields.push(field);
        Some(format!("without `{field}`"))
    }

    fn drop_reasoning(&mut self, messages: &[Message]) -> bool {
        let before = self.rejected_reasoning.len();
        self.rejected_reasoning.extend(messages.iter().filter_map(|message| match message {
            Message::Assistant(reply) if reply.origin.is_some() => Some(fingerprint(reply)),
            _ => None,
        }));
        self.rejected_reasoning.len() > before
    }
}

fn fingerprint(reply: &Assistant) -> u64 {
    let mut hasher = DefaultHasher::new();
    serde_json::to_vec(&reply.parts).unwrap_or_default().hash(&mut hasher);
    hasher.finish()
}

fn has_image(message: &Message) -> bool {
    match message {
        Message::User { content } | Message::Tool(ToolResult { content, .. }) => {
            content.iter().any(|piece| matches!(piece, Content::Image { .. }))
        }
        Message::Assistant(_) => false,
    }
}
