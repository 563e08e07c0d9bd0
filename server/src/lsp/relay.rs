//! Calls the editor's own models through the client.

use pinion_config::models::Relay;
use pinion_protocol::methods::{Method, RelayCancel, RelayPartSent, RelayRequest};
use pinion_protocol::{RelayCancelParams, RelayPartParams, RelayRequestParams};
use serde::Deserialize;
use serde_json::Value;
use tower_lsp::Client;

use super::outgoing::{self, Wire};
use super::session::Session;

pub struct LspRelay(pub Client);

#[async_trait::async_trait]
impl Relay for LspRelay {
    async fn request(&self, params: RelayRequestParams) -> Result<(), String> {
        outgoing::request::<Wire<RelayRequest>>(&self.0, params).await.map(drop)
    }

    fn cancel(&self, request: u32) {
        let client = self.0.clone();
        tokio::spawn(async move {
            client.send_notification::<Wire<RelayCancel>>(RelayCancelParams { request }).await
        });
    }
}

/// Takes a part of a reply straight from the input, and returns whether the message was one. In
/// tower-lsp the response that ends the reply would overtake the parts that are waiting for a
/// handler.
pub fn take_part(session: Option<&Session>, message: &Value) -> bool {
    if message["method"] != RelayPartSent::NAME {
        return false;
    }
    if let Some(engine) = session.and_then(Session::engine_if_open)
        && let Ok(part) = RelayPartParams::deserialize(&message["params"])
    {
        engine.models().relays().receive(part);
    }
    true
}
