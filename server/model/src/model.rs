//! The handle through which a model is called.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use crate::error::ModelError;
use crate::info::ModelInfo;
use crate::reply::{Progress, Reply, Usage};
use crate::request::Request;

/// Receives a reply's progress as it happens.
pub type OnProgress<'a> = &'a mut (dyn FnMut(Progress) + Send);

/// Something that answers requests: an HTTP API, or an editor that relays them to its own models.
#[async_trait]
pub trait Backend: Send + Sync {
    /// Answers one request. The future is dropped to cancel it.
    async fn reply(
        &self,
        info: &ModelInfo,
        request: &Request<'_>,
        on_progress: OnProgress<'_>,
    ) -> Result<Reply, ModelError>;
}

/// A model that is ready to be called. Cheap to clone.
#[derive(Clone)]
pub struct Model {
    info: Arc<ModelInfo>,
    backend: Arc<dyn Backend>,
}

impl Model {
    pub fn new(info: ModelInfo, backend: Arc<dyn Backend>) -> Model {
        Model { info: Arc::new(info), backend }
    }

    pub fn info(&self) -> &ModelInfo {
        &self.info
    }

    /// The cost of one request in US dollars, or `None` if the price is unknown.
    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        self.info.cost(usage)
    }

    /// Asks the model, retrying faults that pass. Cancelling closes the connection.
    pub async fn stream(
        &self,
        request: &Request<'_>,
        on_progress: OnProgress<'_>,
        cancel: &CancellationToken,
    ) -> Result<Reply, ModelError> {
        tokio::select! {
            biased;
            () = cancel.cancelled() => Err(ModelError::cancelled()),
            reply = self.backend.reply(&self.info, request, on_progress) => reply,
        }
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Model").field(&self.info.qualified_id()).finish()
    }
}
