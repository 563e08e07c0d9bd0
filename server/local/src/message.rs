//! One message of a chat.

use serde::Deserialize;

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[serde(alias = "developer")]
    System,
    /// A conversation begun with another model may hold tool results.
    #[serde(alias = "tool")]
    User,
    Assistant,
}

pub struct Message {
    pub role: Role,
    pub text: String,
}
