//! Keeps models from turn to turn, with what each has learned of its server's quirks.

use parking_lot::Mutex;
use pinion_model::{Endpoint, Model, Settings};

use crate::settings::ModelConfig;

/// All that a model was made from. When any of it changes, the model is made again.
#[derive(PartialEq)]
pub(super) struct ModelKey {
    pub endpoint: Endpoint,
    pub entry: ModelConfig,
    pub settings: Settings,
}

#[derive(Default)]
pub(super) struct ModelCache(Mutex<Vec<(ModelKey, Model)>>);

impl ModelCache {
    pub fn get(&self, wanted: &ModelKey) -> Option<Model> {
        let models = self.0.lock();
        let (_, model) = models.iter().find(|(key, _)| key == wanted)?;
        Some(model.clone())
    }

    /// Replaces any earlier model of the same provider and id.
    pub fn insert(&self, key: ModelKey, model: Model) {
        let mut models = self.0.lock();
        models.retain(|(_, old)| old.info().qualified_id() != model.info().qualified_id());
        models.push((key, model));
    }
}
