//! One message model over every provider's wire format.
//!
//! A [`Model`] takes a [`Request`] of [`Message`]s, reports [`Progress`] and gives a [`Reply`] or a
//! [`ModelError`]. Behind it is a [`Backend`], usually an [`Api`] of a [`Provider`]. A request
//! passes through `history` (repair), `wire` (one module for each format) and `receive`
//! (streaming); `fault`, `retry` and `adapt` decide what follows a failure. This crate knows
//! nothing of files or config.

mod adapt;
mod api;
pub mod catalog;
mod draft;
mod error;
mod fault;
mod frames;
mod history;
pub mod http;
mod info;
mod listing;
mod message;
mod model;
mod provider;
mod receive;
mod reply;
mod request;
mod retry;
mod schema;
#[cfg(test)]
mod tests;
mod text_calls;
mod wire;

pub use api::{Api, Effort, Settings};
pub use draft::settle_calls;
pub use error::{ErrorKind, ModelError};
pub use history::plain_history;
pub use info::{DEFAULT_CONTEXT_WINDOW, LongPrompt, ModelInfo, Prices};
pub use listing::Listed;
pub use message::{
    Assistant, Content, Message, Origin, Part, ToolCall, ToolResult, estimate_tokens,
};
pub use model::{Backend, Model, OnProgress};
pub use provider::{Dialect, Endpoint, Format, Provider};
pub use reply::{Progress, Reply, Stop, Usage};
pub use request::{Request, ToolSpec};
pub use retry::RetryPolicy;
