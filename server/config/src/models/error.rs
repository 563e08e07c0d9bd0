//! The error for a model that is not set up as it must be.

use pinion_model::{ErrorKind, ModelError};

pub(super) fn misconfigured(message: impl Into<String>) -> ModelError {
    ModelError::new(ErrorKind::Config, message)
}
