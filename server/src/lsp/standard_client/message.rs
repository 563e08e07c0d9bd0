//! Short texts for the editor's messages and menus.

use lsp_types::MessageType;
use pinion_agent::Result;
use pinion_workspace::truncate;

use crate::lsp::session::Session;
use crate::wording::harmless;

const MESSAGE_BYTES: usize = 4_000;

/// Shows the error, if there is one. Most editors only log an error that answers a command.
pub async fn report(session: &Session, outcome: Result<()>) {
    if let Err(error) = outcome {
        tell(session, MessageType::ERROR, &error.to_string()).await;
    }
}

pub async fn tell(session: &Session, level: MessageType, text: &str) {
    session
        .client
        .show_message(
            level,
            format!("Pinion: {}", truncate::shorten(&harmless(text), MESSAGE_BYTES)),
        )
        .await;
}

/// A text as part of a menu's title.
pub fn one_line(text: &str, limit: usize) -> String {
    truncate::shorten(&harmless(text).trim().replace('\n', " ⏎ "), limit).into()
}
