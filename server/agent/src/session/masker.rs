//! Taking secrets out of text before the model or a conversation's log gets it.

use std::sync::Arc;

use pinion_config::Config;
use pinion_config::models::Models;
use pinion_config::permission::{Grant, Policy};

#[derive(Clone)]
pub(crate) struct Masker {
    policy: Arc<Policy>,
    config: Arc<Config>,
    models: Arc<Models>,
}

impl Masker {
    pub fn new(policy: Arc<Policy>, config: Arc<Config>, models: Arc<Models>) -> Masker {
        Masker { policy, config, models }
    }

    /// Masks model keys and the values of `.env` files.
    pub fn mask(&self, text: &str) -> String {
        self.mask_output(text, &Grant::default())
    }

    /// Also masks the lines of denied files that a call with this grant could have read.
    pub fn mask_output(&self, text: &str, grant: &Grant) -> String {
        self.hide_keys(self.policy.mask_output(text, grant).into())
    }

    /// Masks model keys only, in text that is for the user.
    pub fn hide_keys(&self, text: String) -> String {
        self.models.hide_keys(&self.config, text)
    }

    /// The environment variables that hold a model's key, which no child process may inherit.
    pub fn key_variables(&self) -> Vec<String> {
        self.models.key_variables(&self.config)
    }
}
