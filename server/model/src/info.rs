//! What is known of a model: limits, abilities and prices.

use serde::{Deserialize, Serialize};

use crate::reply::Usage;

/// The window assumed of a model that nobody has described.
pub const DEFAULT_CONTEXT_WINDOW: u64 = 128_000;

#[derive(Clone, Debug, PartialEq)]
pub struct ModelInfo {
    /// The provider's name in the config, or a preset's.
    pub provider: String,
    /// The model's id at its provider.
    pub id: String,
    /// The name to show.
    pub name: String,
    /// In tokens.
    pub context_window: u64,
    pub max_output_tokens: Option<u64>,
    pub tools: bool,
    pub vision: bool,
    /// Whether it edits better with `apply_patch` than with the edit tools.
    pub prefers_apply_patch: bool,
    /// Words that routing can ask for, such as `fast`.
    pub capabilities: Vec<String>,
    pub prices: Option<Prices>,
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    /// The price of input, if not given.
    pub cache_read: Option<f64>,
    /// The price of input, if not given.
    pub cache_write: Option<f64>,
}

impl ModelInfo {
    /// A model of which only the name is known. It is assumed to call tools and to see images.
    pub fn unknown(provider: &str, id: &str) -> ModelInfo {
        ModelInfo {
            provider: provider.to_owned(),
            id: id.to_owned(),
            name: id.to_owned(),
            context_window: DEFAULT_CONTEXT_WINDOW,
            max_output_tokens: None,
            tools: true,
            vision: true,
            prefers_apply_patch: false,
            capabilities: Vec::new(),
            prices: None,
        }
    }

    /// `provider/id`, as the config and `--model` name it.
    pub fn qualified_id(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }

    /// The cost of one request in US dollars, or `None` if the price is unknown.
    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        let prices = self.prices?;
        let fresh = usage.input_tokens.saturating_sub(usage.cache_read_tokens).saturating_sub(usage.cache_write_tokens);
        let per_million = fresh as f64 * prices.input
            + usage.cache_read_tokens as f64 * prices.cache_read.unwrap_or(prices.input)
            + usage.cache_write_tokens as f64 * prices.cache_write.unwrap_or(prices.input)
            + usage.output_tokens as f64 * prices.output;
        Some(per_million / 1e6)
    }
}
