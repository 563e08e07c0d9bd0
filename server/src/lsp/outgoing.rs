//! Requests and notifications from the server to the client.

use std::marker::PhantomData;

use lsp_types::notification::Notification;
use lsp_types::request::Request;
use pinion_protocol::methods::Method;
use tower_lsp::{Client, jsonrpc};

/// One of Pinion's own methods, as tower-lsp wants it.
pub struct Wire<M>(PhantomData<M>);

impl<M: Method> Request for Wire<M> {
    type Params = M::Params;
    type Result = M::Response;
    const METHOD: &'static str = M::NAME;
}

impl<M: Method> Notification for Wire<M> {
    type Params = M::Params;
    const METHOD: &'static str = M::NAME;
}

/// As [`try_request`], with the error as its message.
pub async fn request<R>(client: &Client, params: R::Params) -> Result<R::Result, String>
where
    R: Request<Params: Send, Result: Send> + 'static,
{
    try_request::<R>(client, params).await.map_err(|error| error.message.into_owned())
}

/// Every request to the client goes through here. tower-lsp panics when the client answers a
/// request whose future was dropped, so each is sent from a task of its own that is never
/// cancelled.
pub async fn try_request<R>(client: &Client, params: R::Params) -> jsonrpc::Result<R::Result>
where
    R: Request<Params: Send, Result: Send> + 'static,
{
    let client = client.clone();
    let sent = tokio::spawn(async move { client.send_request::<R>(params).await });
    sent.await.map_err(|_| jsonrpc::Error::internal_error())?
}
