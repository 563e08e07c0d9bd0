//! `pinion config`: the effective config, its schema, one key at a time, and the saved rules.

use std::path::PathBuf;

use pinion_agent::{Error, Result};
use pinion_config::home::Home;
use pinion_config::permission::Rules;
use pinion_config::{ConfigStore, Layer, Overrides};
use pinion_workspace::paths::Roots;
use serde_json::Value;

use super::{Exit, HOME_ADVICE, output};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Config {
    /// Print the JSON Schema of a config file
    #[arg(long)]
    schema: bool,
    /// Print the config as it would be if the workspace were trusted
    #[arg(long)]
    trust: bool,
    /// Accepted for scripts; the output is always JSON
    #[arg(long, hide = true)]
    json: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Set one key, keeping the file's comments
    Set {
        /// Write to .pinion/config.json, not to your own config
        #[arg(long)]
        workspace: bool,
        /// Such as project.testCommand
        key: String,
        /// JSON or plain text; null removes the key
        value: String,
    },
    /// List this workspace's "always allow" rules
    Rules {
        /// Forget them all
        #[arg(long)]
        clear: bool,
    },
}

impl Config {
    pub fn execute(self) -> Result<Exit> {
        match self.action {
            _ if self.schema => output::answer(&format!("{:#}", pinion_config::schema())),
            None => {
                let store = open(Overrides { trust: self.trust, ..Overrides::default() })?;
                output::warnings(store.take_warnings());
                let mut value = serde_json::to_value(store.current()).map_err(Error::usage)?;
                pinion_config::redact(&mut value);
                output::answer(&format!("{value:#}"));
            }
            Some(Action::Set { workspace, key, value }) => {
                let store = open(Overrides::default())?;
                let layer = if workspace { Layer::Workspace } else { Layer::User };
                let value = serde_json::from_str(&value).unwrap_or(Value::String(value));
                store
                    .set(layer, &key.split('.').collect::<Vec<_>>(), value)
                    .map_err(Error::usage)?;
                output::warnings(store.take_warnings());
                output::progress(&format!("Set {key} in {}.", store.path(layer).display()));
            }
            Some(Action::Rules { clear }) => {
                let rules = Rules::saved(&Home::locate().map_err(Error::usage)?, &root());
                let saved = rules.list_saved().map_err(Error::failed)?;
                if clear {
                    rules.forget_saved().map_err(|error| {
                        Error::Failed(format!(
                            "The rules can't be forgotten: {error}. {HOME_ADVICE}"
                        ))
                    })?;
                }
                let verb = if clear { "Forgot" } else { "Always allow" };
                saved.iter().for_each(|rule| output::answer(&format!("{verb}: {rule}")));
                if saved.is_empty() {
                    output::progress("This workspace has no saved rules.");
                }
            }
        }
        Ok(Exit::Done)
    }
}

pub fn root() -> PathBuf {
    Roots::new(Vec::new()).primary()
}

pub fn open(overrides: Overrides) -> Result<ConfigStore> {
    ConfigStore::load(&Home::locate().map_err(Error::usage)?, &root(), overrides)
        .map_err(Error::usage)
}
