//! Reads every layer once, and makes the effective config.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_protocol::Mode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::source::Source;
use super::workspace::{self, TrustRecord, WorkspaceConfig};
use super::{Config, ConfigError, HttpConfig, McpEntry, layers};
use crate::state_file;

/// What flags and the editor say. It overrides every file.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Overrides {
    pub approve: Option<Mode>,
    pub model: Option<String>,
    pub max_cost_usd: Option<f64>,
    pub max_turns: Option<u32>,
    pub sandbox: Option<bool>,
    /// Trusts the workspace for this run only.
    pub trust: bool,
    /// The editor's proxy settings, used where the config has none.
    pub http: HttpConfig,
    pub review: Option<ReviewTerms>,
}

/// The workspace holds a change under review, so none of its files may run code or instruct the
/// model.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ReviewTerms {
    /// Stands in for the text of the workspace's config file.
    pub config: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Trust {
    pub trusted: bool,
    /// The workspace was trusted, but what was trusted has changed.
    pub lapsed: bool,
    /// The keys and files that don't count, for lack of trust.
    pub ignored: Vec<String>,
}

impl Trust {
    /// What to tell the user, when something is ignored.
    pub fn notice(&self) -> Option<String> {
        let why = if self.lapsed { "has changed since it was trusted" } else { "is not trusted" };
        let keys = self.ignored.iter().map(|key| format!("`{key}`")).collect::<Vec<_>>().join(", ");
        if keys.is_empty() {
            return None;
        }
        Some(format!(
            "This workspace's config {why}, so Pinion ignores {keys}. Read it, then run `pinion trust`."
        ))
    }
}

pub struct Files {
    pub root: PathBuf,
    pub user: PathBuf,
    pub workspace: PathBuf,
    pub trust: PathBuf,
}

pub struct Loaded {
    pub config: Arc<Config>,
    pub trust: Trust,
    pub workspace: WorkspaceConfig,
    pub warnings: Vec<String>,
}

impl Files {
    pub fn all(&self) -> impl Iterator<Item = PathBuf> {
        [self.user.clone(), self.trust.clone()]
            .into_iter()
            .chain(workspace::config_files().map(|path| self.root.join(path)))
    }

    pub fn load(&self, overrides: &Overrides) -> Result<Loaded, ConfigError> {
        let mut warnings = Vec::new();
        let replacement = overrides.review.as_ref().and_then(|terms| terms.config.as_ref());
        let mut read = |path: &Path| {
            let source = match replacement {
                Some(text) if path != self.user => Source::parse(path, text)?,
                _ => Source::read(path)?,
            };
            warnings.extend(source.check()?);
            Ok(source.value)
        };
        let mut value = read(&self.user)?;
        // With `PINION_HOME=~/.pinion`, the two are one file when the workspace is `~`.
        let own = if self.workspace == self.user { json!({}) } else { read(&self.workspace)? };
        let workspace = WorkspaceConfig::read(&self.root, own);
        let mut trust = self.trust_in(&workspace, overrides, &mut warnings);

        let mut layer = workspace.whole();
        let mut narrowed_read = None;
        let mut narrowed_write = None;
        if !trust.trusted {
            layer = workspace.own.clone();
            let mut list = |key| serde_json::from_value(layers::take(&mut layer, key)?).ok();
            narrowed_read = list("tools.fileSystem.read");
            narrowed_write = list("tools.fileSystem.write");
            let base = serde_json::to_value(self.typed(&value)?).unwrap_or_default();
            trust.ignored = layers::remove_widening(&mut layer, &base);
            trust.ignored.extend(workspace.imports.iter().map(|(path, _)| path.to_string()));
        }
        if overrides.review.is_some() {
            // Even a trusted hook would run the change's own scripts.
            layers::take(&mut layer, "hooks");
        }
        layers::merge(&mut value, layer);
        let mut config = self.typed(&value)?;
        config.tools.file_system.narrowed_read = narrowed_read;
        config.tools.file_system.narrowed_write = narrowed_write;
        overrides.apply(&mut config);

        warnings
            .extend(workspace.broken.iter().map(|error| format!("{error}; the file is ignored")));
        warnings.extend(invalid_entries(&config));
        warnings.extend(trust.notice());
        Ok(Loaded { config: Arc::new(config), trust, workspace, warnings })
    }

    fn typed(&self, value: &Value) -> Result<Config, ConfigError> {
        Config::deserialize(value).map_err(|error| ConfigError::in_file(&self.workspace, error))
    }

    fn trust_in(
        &self,
        workspace: &WorkspaceConfig,
        overrides: &Overrides,
        warnings: &mut Vec<String>,
    ) -> Trust {
        let record = state_file::read(&self.trust).unwrap_or_else(|error| {
            warnings.push(error.to_string());
            TrustRecord::default()
        });
        let matches =
            record.fingerprint.map(|fingerprint| fingerprint == workspace.fingerprint(&self.root));
        let trusted = overrides.trust || matches == Some(true);
        Trust { trusted, lapsed: !trusted && matches.is_some(), ignored: Vec::new() }
    }
}

impl Overrides {
    fn apply(&self, config: &mut Config) {
        let from_environment = std::env::var("PINION_MODEL").ok().filter(|model| !model.is_empty());
        // A provider named in the environment overrides a file's choice of another's model.
        let provider = std::env::var("PINION_PROVIDER").unwrap_or_default();
        let fits = |model: &String| {
            provider.is_empty() || model.split_once('/').is_none_or(|(name, _)| name == provider)
        };
        config.model = self.model.clone().or(from_environment).or(config.model.take().filter(fits));
        let map_tokens =
            std::env::var("PINION_MAP_TOKENS").ok().and_then(|tokens| tokens.trim().parse().ok());
        config.context.map_tokens = map_tokens.unwrap_or(config.context.map_tokens);
        config.approve = self.approve.unwrap_or(config.approve);
        config.max_cost_usd = self.max_cost_usd.or(config.max_cost_usd);
        config.max_turns = self.max_turns.unwrap_or(config.max_turns);
        config.sandbox.enabled = self.sandbox.unwrap_or(config.sandbox.enabled);
        if self.review.is_some() {
            config.mcp_servers.clear();
            config.custom_tools.clear();
        }
        let http = &mut config.http;
        http.proxy = http.proxy.take().or_else(|| self.http.proxy.clone());
        http.ca_file = http.ca_file.take().or_else(|| self.http.ca_file.clone());
        http.no_proxy.extend(self.http.no_proxy.iter().cloned());
    }
}

fn invalid_entries(config: &Config) -> impl Iterator<Item = String> {
    let hooks = config.hooks.all().iter().filter_map(|hook| {
        let problem = hook.command.as_ref().err()?;
        Some(format!("The hook `{}` is invalid: {problem}.", hook.name))
    });
    let events = config.hooks.unknown_events().iter().map(|event| {
        format!("`hooks.{event}` is ignored: the events are PreToolUse, PostToolUse, UserPromptSubmit and Stop.")
    });
    let servers = config.mcp_servers.iter().filter_map(|(name, entry)| match entry {
        McpEntry::Invalid { problem } => {
            Some(format!("`mcpServers.{name}` is invalid and is not started: {problem}."))
        }
        McpEntry::Valid(_) => None,
    });
    hooks.chain(events).chain(servers)
}
