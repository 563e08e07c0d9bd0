//! How a model is asked, whichever format its server speaks.

use crate::retry::RetryPolicy;

/// How hard a model thinks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    Off,
    Low,
    Medium,
    High,
}

/// How a model is asked. What is not set is not sent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Settings {
    pub temperature: Option<f64>,
    pub effort: Option<Effort>,
    /// The model is known to reason, so it is asked to show that.
    pub reasons: bool,
    pub retry: RetryPolicy,
}
