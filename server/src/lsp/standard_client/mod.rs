//! The whole agent for a client that knows only standard LSP.
//!
//! Whatever waits for the user is always a code action (`offers`, `commands`). Prompts (`prompts`)
//! are a shortcut to the same commands, so a client that lacks them, or ignores them, loses
//! nothing. The chat and the diff are files in Pinion's cache (`page`) that the server keeps up to
//! date with `workspace/applyEdit`.

mod chat;
mod commands;
mod diff;
mod follow;
mod message;
mod offers;
mod page;
mod prompts;
mod state;
mod transcript;
mod typing;
mod verb;

use std::sync::Arc;

use pinion_agent::Engine;

pub use self::commands::{act, execute};
pub use self::follow::cancel_by_token;
pub use self::message::{one_line, report};
pub use self::offers::{list_on_page, list_others, list_waiting};
pub use self::state::StandardClient;
pub use self::verb::Verb;

/// From now on, keeps the pages up to date and runs the commands that the user picks in prompts.
pub fn start(client: &Arc<StandardClient>, engine: &Arc<Engine>) {
    let for_chat = client.clone();
    tokio::spawn(async move { for_chat.chat.keep_fresh(&for_chat.session).await });
    let for_diff = client.clone();
    tokio::spawn(async move { for_diff.diff.keep_fresh(&for_diff.session).await });
    tokio::spawn(commands::run_picked(client.clone(), engine.clone()));
}
