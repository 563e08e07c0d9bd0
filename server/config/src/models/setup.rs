//! The first set-up: finds what the user has, tests a choice, and saves it only if it works.

use pinion_model::catalog::{self, Preset};
use pinion_model::{ErrorKind, Message, Model, ModelError, ModelInfo, Request, list_models};
use pinion_protocol::{ModelSummary, SetupOption, SetupParams};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::error::misconfigured;
use super::offer::summary;
use super::source::{Route, Source};
use super::{BUILT_IN, EDITOR, Models, built_in, keys};
use crate::settings::{Config, ConfigStore, Layer};

/// The least that OpenAI's Responses API allows.
const TEST_TOKENS: u64 = 16;

impl Models {
    /// The ways to get a model, those that were found first.
    pub async fn detect(&self, config: &Config) -> Vec<SetupOption> {
        let running = self.running().await;
        let option = |provider: &str, name: &str, found, detail| SetupOption {
            provider: provider.to_owned(),
            name: name.to_owned(),
            needs_key: false,
            found,
            detail,
        };
        let of_preset = |preset: &Preset| {
            let serves = running
                .iter()
                .find(|(found, _)| found.name == preset.name)
                .map(|(_, ids)| ids.len());
            let variable =
                preset.key_variables.iter().find(|name| self.environment.get(name).is_some());
            let (found, detail) = match (preset.is_local, serves, variable) {
                (true, Some(1), _) => (true, "Running, with 1 model".to_owned()),
                (true, Some(count), _) => (true, format!("Running, with {count} models")),
                (true, None, _) => (false, "A server on your own machine".to_owned()),
                (false, _, Some(variable)) => (true, format!("Key found in {variable}")),
                (false, ..) if self.has_key(preset) => (true, "Key stored".to_owned()),
                (false, ..) => (false, "Needs a key".to_owned()),
            };
            SetupOption {
                needs_key: !preset.is_local,
                ..option(&preset.name, &preset.title, found, detail)
            }
        };
        let own = config
            .providers
            .keys()
            .filter(|name| catalog::preset(name).is_none() && *name != BUILT_IN);
        let mut options: Vec<_> =
            own.map(|name| option(name, name, true, "In your config".to_owned())).collect();
        options.extend(catalog::presets().iter().map(of_preset));
        if let Some(first) = self.relays.infos().first() {
            options.push(option(
                EDITOR,
                "The editor's models",
                true,
                format!("Such as {}", first.name),
            ));
        }
        if built_in::program().is_ok() {
            options.push(option(BUILT_IN, "Built-in model", false, built_in::PURPOSE.to_owned()));
        }
        options.sort_by_key(|option| !option.found);
        options
    }

    /// The models of a provider that is not saved yet, its default first.
    pub async fn preview(
        &self,
        config: &Config,
        params: &SetupParams,
    ) -> Result<Vec<ModelInfo>, ModelError> {
        let config = trial_config(config, params)?;
        let source = self.trial_source(&config, params)?;
        let default = self.default_id(&source).await?;
        let mut models = self.models_of(&source).await?;
        models.sort_by_key(|info| info.id != default);
        Ok(models)
    }

    /// Tests a model and, if it answers, stores its provider's key and makes it the user's main
    /// model.
    pub async fn set_up(
        &self,
        store: &ConfigStore,
        params: &SetupParams,
    ) -> Result<ModelSummary, ModelError> {
        self.set_up_as("model", store, params).await
    }

    /// The same for the model that takes over when the main one fails.
    pub async fn set_up_fallback(
        &self,
        store: &ConfigStore,
        params: &SetupParams,
    ) -> Result<ModelSummary, ModelError> {
        self.set_up_as("fallbackModel", store, params).await
    }

    async fn set_up_as(
        &self,
        setting: &str,
        store: &ConfigStore,
        params: &SetupParams,
    ) -> Result<ModelSummary, ModelError> {
        let config = trial_config(&store.current(), params)?;
        let source = self.trial_source(&config, params)?;
        let id = match given(&params.model) {
            // Ids such as `openrouter/auto` start with their provider's name.
            Some(name) if source.name == "openrouter" && name.matches('/').count() == 1 => {
                name.to_owned()
            }
            Some(name) => {
                name.strip_prefix(&format!("{}/", source.name)).unwrap_or(name).to_owned()
            }
            None => self.default_id(&source).await?,
        };
        let model = self.make(&config, &source, &id).await?;
        // The built-in model would begin its download, and the editor would ask for consent.
        if matches!(source.route, Route::Api(_)) {
            test(&model).await?;
        }
        let unsaved = |error: &dyn std::fmt::Display| {
            ModelError::new(
                ErrorKind::Other,
                format!("The model works, but could not be saved: {error}."),
            )
        };
        if let Some(key) = given(&params.key) {
            self.keys.set(&source.name, key).map_err(|error| unsaved(&error))?;
        }
        let save = |keys: &[&str], value: &str| {
            store.set(Layer::User, keys, Value::from(value)).map_err(|error| unsaved(&error))
        };
        if let Some(address) = given(&params.base_url) {
            save(&["providers", &source.name, "baseUrl"], address)?;
        }
        save(&[setting], &model.info().qualified_id())?;
        Ok(summary(model.info()))
    }

    fn trial_source<'a>(
        &self,
        config: &'a Config,
        params: &SetupParams,
    ) -> Result<Source<'a>, ModelError> {
        let key = given(&params.key)
            .map(keys::cleaned)
            .transpose()
            .map_err(|error| misconfigured(format!("{error}.")))?;
        self.source_with_key(config, params.provider.trim(), key)
    }

    /// Tries the address and the key without calling the model. Returns whether the server lists
    /// it.
    pub async fn reach(&self, config: &Config, model: &Model) -> Result<bool, ModelError> {
        let Route::Api(provider) = self.source(config, &model.info().provider)?.route else {
            return Ok(true);
        };
        match list_models(&provider).await {
            Ok(listed) => Ok(listed.iter().any(|one| {
                [&one.id[..], one.id.trim_end_matches(":latest")].contains(&&*model.info().id)
            })),
            // Many servers have no list.
            Err(error) if error.kind == ErrorKind::Other => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Sends a model the smallest request that shows that it answers, and does not retry.
    pub async fn test(&self, config: &Config, name: Option<&str>) -> Result<(), ModelError> {
        test(&self.choose(&without_retries(config), name, None).await?).await
    }
}

async fn test(model: &Model) -> Result<(), ModelError> {
    let messages = [Message::user("Reply with the word OK.")];
    let request =
        Request { messages: &messages, max_output_tokens: Some(TEST_TOKENS), ..Request::default() };
    model.stream(&request, &mut drop, &CancellationToken::new()).await.map(drop)
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn without_retries(config: &Config) -> Config {
    let mut config = config.clone();
    config.http.max_retries = Some(0);
    config
}

/// The config as it would be with this provider saved.
fn trial_config(config: &Config, params: &SetupParams) -> Result<Config, ModelError> {
    let name = params.provider.trim();
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'))
    {
        return Err(misconfigured(format!(
            "{name:?} can't name a provider. Use letters, digits, `-`, `_` and `.`."
        )));
    }
    let mut config = without_retries(config);
    if let Some(address) = given(&params.base_url) {
        config.providers.entry(name.to_owned()).or_default().base_url = Some(address.to_owned());
    }
    Ok(config)
}
