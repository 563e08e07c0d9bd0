//! How many tokens a request holds, and how many it may.

use pinion_model::{ModelInfo, Request};

use crate::conversation::Setup;
use pinion_config::Config;

const MAX_DEFAULT_LIMIT: u64 = 200_000;
const MIN_OUTPUT_BYTES: usize = 2_000;
const MAX_OUTPUT_BYTES: usize = 60_000;

/// The most tokens that a request may hold. What is left of the window is for the reply.
pub(crate) fn limit(config: &Config, model: &ModelInfo) -> u64 {
    let window = model.context_window;
    match config.context.max_context_tokens {
        Some(configured) => configured.min(window - window / 10),
        None => (window / 4 * 3).min(MAX_DEFAULT_LIMIT),
    }
}

/// The most bytes that one tool result or attachment may hold: about a quarter of a small context.
pub(crate) fn output_limit(config: &Config, model: &ModelInfo) -> usize {
    usize::try_from(limit(config, model)).unwrap_or(usize::MAX).clamp(MIN_OUTPUT_BYTES, MAX_OUTPUT_BYTES)
}

/// Turns estimates of size into tokens, by what the provider reported for the last request.
#[derive(Clone, Copy)]
pub(crate) struct Gauge {
    tokens_per_estimate: f64,
}

impl Default for Gauge {
    /// Code, and the JSON around it, is denser in tokens than the estimate's four bytes each.
    fn default() -> Gauge {
        Gauge { tokens_per_estimate: 1.15 }
    }
}

impl Gauge {
    /// A count far from the estimate is a server that cuts the prompt or counts wrongly, and is not believed.
    pub fn correct(&mut self, estimate: u64, reported: u64) {
        self.tokens_per_estimate = (reported as f64 / estimate.max(1) as f64).clamp(1.0, 4.0);
    }

    /// The provider says that a request of this estimate did not fit, so it was at least a quarter over `limit`.
    pub fn overflowed(&mut self, estimate: u64, limit: u64) {
        self.tokens_per_estimate = self.tokens_per_estimate.max(1.25 * limit as f64 / estimate.max(1) as f64);
    }

    pub fn tokens(self, estimate: u64) -> u64 {
        (estimate as f64 * self.tokens_per_estimate) as u64
    }

    /// The largest estimate that stays within `tokens`.
    pub fn estimate_within(self, tokens: u64) -> u64 {
        (tokens as f64 / self.tokens_per_estimate) as u64
    }
}

impl Setup {
    pub fn estimated_tokens(&self) -> u64 {
        Request { system: &self.system, tools: &self.tools, ..Request::default() }.estimated_tokens()
    }
}
