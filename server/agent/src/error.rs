//! The error that the core gives to front ends.

use pinion_model::{ErrorKind, ModelError};
use pinion_workspace::checkpoint::RestoreError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The message is for the user: it names the cause and the next step.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The request or the configuration is wrong.
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Failed(String),
}

impl Error {
    pub fn failed(cause: impl std::fmt::Display) -> Error {
        Error::Failed(cause.to_string())
    }

    pub fn usage(cause: impl std::fmt::Display) -> Error {
        Error::Usage(cause.to_string())
    }
}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Error {
        match error.kind {
            ErrorKind::Config => Error::Usage(error.message),
            _ => Error::Failed(error.message),
        }
    }
}

impl From<RestoreError> for Error {
    fn from(error: RestoreError) -> Error {
        match error {
            RestoreError::UnknownCheckpoint(_) => Error::usage(error),
            _ => Error::failed(error),
        }
    }
}

/// Runs file or parsing work off the async threads. A panic in it stays one failure.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(internal)
}

pub(crate) fn internal(cause: impl std::fmt::Display) -> Error {
    Error::Failed(format!(
        "Pinion hit an internal error ({cause}). Try again, and report it with the log."
    ))
}

pub(crate) fn stopped() -> Error {
    Error::Failed("The user stopped the turn.".into())
}
