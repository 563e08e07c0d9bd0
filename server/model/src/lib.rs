//! One message model over every provider's wire format.
//!
//! A [`Model`] takes a [`Request`] of [`Message`]s, reports [`Progress`] and gives a [`Reply`] or a [`ModelError`].

mod error;
mod info;
mod message;
mod model;
mod reply;
mod request;

pub use error::{ErrorKind, ModelError};
pub use info::{DEFAULT_CONTEXT_WINDOW, ModelInfo, Prices};
pub use message::{Assistant, Content, Message, Origin, Part, ToolCall, ToolResult, estimate_tokens};
pub use model::{Backend, Model, OnProgress};
pub use reply::{Progress, Reply, Stop, Usage};
pub use request::{Request, ToolSpec};
