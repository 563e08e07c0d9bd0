//! Why a model gave no reply.

/// A failure that outlasted the retries. The message names the cause and the next step, and never
/// holds a key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The key is missing, wrong, or not allowed to use this model.
    Auth,
    /// Credit or quota is spent.
    Quota,
    /// The prompt does not fit the model's window: compact, then try once more.
    Overflow,
    /// The model cannot call tools: ask again without them.
    ToolsUnsupported,
    /// No connection could be made, or none lasted for a whole reply.
    Unreachable,
    RateLimited,
    /// The provider is failing or overloaded.
    Server,
    /// No model is set up, or the one named does not exist.
    Config,
    Cancelled,
    Other,
}

impl ModelError {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> ModelError {
        ModelError { kind, message: message.into() }
    }

    pub fn cancelled() -> ModelError {
        ModelError::new(ErrorKind::Cancelled, "The request to the model was cancelled.")
    }

    /// Whether another model might answer the same request.
    pub fn deserves_fallback(&self) -> bool {
        !matches!(
            self.kind,
            ErrorKind::Cancelled | ErrorKind::Overflow | ErrorKind::ToolsUnsupported
        )
    }
}
