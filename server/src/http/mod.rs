//! The HTTP API: tasks, for scripts and other programs on this machine.

mod events;
mod failure;
mod guard;
mod openapi;
mod tasks;
mod wire;

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use pinion_agent::Engine;

use self::guard::Guard;

const MAX_BODY_BYTES: usize = 1 << 20;

/// With no token, any request from this machine that is not a web page's is served.
pub fn router(engine: Arc<Engine>, port: u16, token: Option<&str>) -> Router {
    Router::new()
        .route("/api/task", post(tasks::submit).get(tasks::list))
        .route("/api/task/{id}", get(tasks::status))
        .route("/api/task/{id}/events", get(events::stream))
        .route("/api/task/{id}/answer", post(tasks::answer))
        .route("/api/task/{id}/restore", post(tasks::restore))
        .route("/api/task/{id}/cancel", post(tasks::cancel))
        .route("/api/openapi.json", get(|| async { Json(openapi::document()) }))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(Guard::new(port, token), guard::admit))
        .layer(middleware::map_response(failure::as_json))
        .with_state(engine)
}
