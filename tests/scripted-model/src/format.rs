//! The wire formats.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    OpenAiChat,
    OpenAiResponses,
    Anthropic,
    Gemini,
    Ollama,
}

impl Format {
    pub const ALL: [Format; 5] = [
        Format::OpenAiChat,
        Format::OpenAiResponses,
        Format::Anthropic,
        Format::Gemini,
        Format::Ollama,
    ];

    /// The value of `PINION_PROVIDER`.
    pub fn name(self) -> &'static str {
        match self {
            Format::OpenAiChat => "openai-chat",
            Format::OpenAiResponses => "openai-responses",
            Format::Anthropic => "anthropic",
            Format::Gemini => "gemini",
            Format::Ollama => "ollama",
        }
    }

    pub(crate) fn of_path(path: &str) -> Option<Format> {
        match path {
            "/v1/chat/completions" => Some(Format::OpenAiChat),
            "/v1/responses" => Some(Format::OpenAiResponses),
            "/v1/messages" => Some(Format::Anthropic),
            "/api/chat" => Some(Format::Ollama),
            _ if path.contains("/models/") && path.ends_with(":streamGenerateContent") => {
                Some(Format::Gemini)
            }
            _ => None,
        }
    }
}
