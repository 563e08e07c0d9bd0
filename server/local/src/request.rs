//! Reads an OpenAI-style chat request, and refuses what this model cannot do.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::generate::Job;
use crate::message::{Message, Role};
use crate::vocabulary::Vocabulary;

const DEFAULT_MAX_TOKENS: usize = 2048;

#[derive(Deserialize)]
struct Request {
    messages: Vec<WireMessage>,
    stream: Option<bool>,
    tools: Option<Vec<IgnoredAny>>,
    temperature: Option<f32>,
    seed: Option<i64>,
    max_tokens: Option<usize>,
    max_completion_tokens: Option<usize>,
}

#[derive(Deserialize)]
struct WireMessage {
    role: Role,
    content: Option<Content>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Deserialize)]
struct Part {
    text: Option<String>,
}

pub fn parse(body: &[u8], vocabulary: &Vocabulary, window: usize) -> Result<Job, Refusal> {
    let request: Request = serde_json::from_slice(body)
        .map_err(|error| Refusal::invalid(format!("This is not a chat request: {error}")))?;
    if request.tools.is_some_and(|tools| !tools.is_empty()) {
        return Err(Refusal::invalid("The built-in model does not support tools"));
    }
    if request.stream != Some(true) {
        return Err(Refusal::invalid("The built-in model only streams; set \"stream\" to true"));
    }
    let temperature = request.temperature.unwrap_or(0.0);
    if !(0.0..=2.0).contains(&temperature) {
        return Err(Refusal::invalid("\"temperature\" must be from 0 to 2"));
    }
    let max_tokens =
        request.max_completion_tokens.or(request.max_tokens).unwrap_or(DEFAULT_MAX_TOKENS);
    if max_tokens == 0 || request.messages.is_empty() {
        return Err(Refusal::invalid(
            "A request needs a message, and room for at least one token of reply",
        ));
    }
    let messages = request.messages.into_iter().map(message).collect::<Result<Vec<_>, _>>()?;
    let prompt =
        vocabulary.prompt(&messages).map_err(|error| Refusal::invalid(format!("{error:#}")))?;
    if prompt.len() >= window {
        return Err(Refusal::overflow(window, &format!("{} tokens", prompt.len())));
    }
    Ok(Job {
        max_tokens: max_tokens.min(window - prompt.len()),
        prompt,
        temperature,
        seed: request.seed.map_or_else(|| fastrand::u64(..), i64::cast_unsigned),
    })
}

fn message(WireMessage { role, content }: WireMessage) -> Result<Message, Refusal> {
    let text = match content {
        None => String::new(),
        Some(Content::Text(text)) => text,
        Some(Content::Parts(parts)) => {
            let texts: Option<Vec<_>> = parts.into_iter().map(|part| part.text).collect();
            texts
                .ok_or_else(|| Refusal::invalid("The built-in model does not support images"))?
                .join("\n\n")
        }
    };
    Ok(Message { role, text })
}

pub struct Refusal {
    status: StatusCode,
    code: &'static str,
    message: String,
}

impl Refusal {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self { status: StatusCode::BAD_REQUEST, code: "invalid_request", message: message.into() }
    }

    pub fn overflow(window: usize, found: &str) -> Self {
        let message = format!(
            "This model's maximum context length is {window} tokens, and the messages hold {found}"
        );
        Self { code: "context_length_exceeded", ..Self::invalid(message) }
    }

    pub fn unauthorised() -> Self {
        let message = "Send the token from the \"ready\" line as a bearer token".to_owned();
        Self { status: StatusCode::UNAUTHORIZED, code: "invalid_api_key", message }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let error =
            json!({ "message": self.message, "type": "invalid_request_error", "code": self.code });
        (self.status, Json(json!({ "error": error }))).into_response()
    }
}
