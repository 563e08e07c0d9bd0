//! One module for each wire format. Each writes a request's body and decodes the events of its
//! reply.

mod anthropic;
mod chat;
mod chat_reply;
mod gemini;
pub(crate) mod json;
mod ollama;
mod responses;
mod think_tags;

use json::{Json, object};
use serde_json::Value;
use url::Url;

use crate::adapt::ServerQuirks;
use crate::draft::Draft;
use crate::fault::Fault;
use crate::history::Turn;
use crate::provider::{Dialect, Format, Provider};
use crate::{Effort, ErrorKind, ModelError, ModelInfo, Request, Settings, schema};

/// The base64 of `skip_thought_signature_validator`: Gemini takes it for a call that it has not
/// signed.
const GEMINI_PLACEHOLDER_SIGNATURE: &str = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=";
const TOOL_IMAGES: &str = "The images from those tool results:";

/// All that goes into a request's body.
pub(crate) struct Prompt<'a> {
    pub request: &'a Request<'a>,
    pub info: &'a ModelInfo,
    pub turns: Vec<Turn<'a>>,
    pub settings: &'a Settings,
    pub lessons: &'a ServerQuirks,
    pub dialect: Dialect,
    pub continuation: Option<&'a str>,
}

pub(crate) struct Encoded {
    pub url: Url,
    pub body: Vec<u8>,
    /// The body's top-level fields.
    pub fields: Vec<&'static str>,
}

pub(crate) trait Decoder: Send {
    /// Takes an event that is not an error. Unknown events and fields are ignored.
    fn event(&mut self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Fault>;

    /// Takes `[DONE]`, which gateways add to formats that have an end of their own.
    fn done(&mut self, _draft: &mut Draft<'_>) {}

    /// Adds what was held back.
    fn finish(&mut self, _draft: &mut Draft<'_>) {}
}

pub(crate) fn encode(provider: &Provider, prompt: &Prompt<'_>) -> Result<Encoded, ModelError> {
    let (url, mut body) = match provider.endpoint().format {
        Format::OpenaiChat => (provider.url("chat/completions"), chat::body(prompt)),
        Format::OpenaiResponses => (provider.url("responses"), responses::body(prompt)),
        Format::Anthropic => (provider.url("messages"), anthropic::body(prompt)),
        Format::Gemini => (gemini::url(provider, &prompt.info.id), gemini::body(prompt)),
        Format::Ollama => (provider.url("api/chat"), ollama::body(prompt)),
    };
    let mut fields = Vec::new();
    if let Json::Object(entries) = &mut body {
        entries.retain(|(name, value)| {
            !value.is_absent() && !prompt.lessons.refused_fields.contains(name)
        });
        fields.extend(entries.iter().map(|(name, _)| *name));
    }
    let body = serde_json::to_vec(&body).map_err(|error| {
        ModelError::new(ErrorKind::Other, format!("The request could not be written: {error}."))
    })?;
    Ok(Encoded { url, body, fields })
}

pub(crate) fn decoder(format: Format) -> Box<dyn Decoder> {
    match format {
        Format::OpenaiChat => Box::<chat_reply::Chat>::default(),
        Format::OpenaiResponses => Box::<responses::Responses>::default(),
        Format::Anthropic => Box::<anthropic::Anthropic>::default(),
        Format::Gemini => Box::new(gemini::Gemini),
        Format::Ollama => Box::<ollama::Ollama>::default(),
    }
}

impl<'a> Prompt<'a> {
    fn system(&self) -> Option<&'a str> {
        Some(self.request.system).filter(|system| !system.trim().is_empty())
    }

    fn max_output_tokens(&self) -> Option<u64> {
        self.request.max_output_tokens.into_iter().chain(self.info.max_output_tokens).min()
    }

    /// The effort in the words that most providers use, unless it is off or not set.
    fn effort(&self) -> Option<&'static str> {
        match self.settings.effort? {
            Effort::Off => None,
            Effort::Low => Some("low"),
            Effort::Medium => Some("medium"),
            Effort::High => Some("high"),
        }
    }

    /// Whether thinking is turned on or off, if the user said.
    fn thinking_switch(&self) -> Option<bool> {
        self.settings.effort.map(|effort| effort != Effort::Off)
    }

    fn shows_reasoning(&self) -> bool {
        self.thinking_switch().unwrap_or(self.settings.reasons)
    }

    /// The tools as Chat Completions and Ollama take them.
    fn function_tools(&self) -> Json<'a> {
        let tools = self.request.tools.iter();
        tools
            .map(|tool| {
                let parameters = schema::portable(&tool.parameters);
                let function = object! {"name": &tool.name, "description": &tool.description, "parameters": parameters};
                object! {"type": "function", "function": function}
            })
            .collect()
    }
}
