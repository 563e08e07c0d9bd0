//! A workspace's own config: `.pinion/config.json`, what other tools' files add, and the fingerprint that trust is given to.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::source::Source;
use super::{Config, ConfigError, layers};

pub const CONFIG_FILE: &str = ".pinion/config.json";

/// Other tools' files: the path, the key there, and the key here.
const IMPORTS: [(&str, &str, &str); 4] = [
    (".vscode/mcp.json", "servers", "mcpServers"),
    (".mcp.json", "mcpServers", "mcpServers"),
    (".claude/settings.json", "hooks", "hooks"),
    (".claude/settings.local.json", "hooks", "hooks"),
];

/// Every file of a workspace that config is read from, by path from its root.
pub fn config_files() -> impl Iterator<Item = &'static str> {
    IMPORTS.iter().map(|(path, ..)| *path).chain([CONFIG_FILE])
}

/// What is stored when the user trusts a workspace.
#[derive(Default, Serialize, Deserialize)]
pub struct TrustRecord {
    pub fingerprint: Option<String>,
}

pub struct WorkspaceConfig {
    pub own: Value,
    /// A layer for each imported file that has something for Pinion.
    pub imports: Vec<(&'static str, Value)>,
    /// Imported files that don't parse.
    pub broken: Vec<ConfigError>,
    /// The paths in the workspace that its hooks and custom tools name.
    pub scripts: Vec<PathBuf>,
}

impl WorkspaceConfig {
    pub fn read(root: &Path, own: Value) -> Self {
        let mut this = Self { own, imports: Vec::new(), broken: Vec::new(), scripts: Vec::new() };
        for (path, theirs, ours) in IMPORTS {
            match Source::read(&root.join(path)).map(|mut source| layers::take(&mut source.value, theirs)) {
                Ok(Some(Value::Object(entries))) if entries.is_empty() => {}
                Ok(Some(Value::Object(entries))) => this.imports.push((path, json!({ ours: entries }))),
                Ok(Some(Value::Null) | None) => {}
                Ok(Some(_)) => {
                    let error = ConfigError::in_file(&root.join(path), "expected an object");
                    this.broken.push(ConfigError { key: Some(theirs.into()), ..error });
                }
                Err(error) => this.broken.push(error),
            }
        }
        this.scripts = Config::deserialize(this.whole()).map(|config| config.script_paths(root)).unwrap_or_default();
        this.scripts.retain(|path| path.starts_with(root));
        this
    }

    /// The layer of a trusted workspace.
    pub fn whole(&self) -> Value {
        let mut whole = json!({});
        for layer in self.imports.iter().map(|(_, layer)| layer).chain([&self.own]) {
            layers::merge(&mut whole, layer.clone());
        }
        whole
    }

    /// What trust is given to, by key or file name.
    pub fn guarded(&self) -> Map<String, Value> {
        let mut guarded = layers::guarded(&self.own);
        guarded.extend(self.imports.iter().map(|(path, layer)| (path.to_string(), layer.clone())));
        guarded
    }

    /// Of values and not of text, so that comments, layout and the order of keys don't matter.
    pub fn fingerprint(&self, root: &Path) -> String {
        let mut guarded = Value::Object(self.guarded());
        guarded.sort_all_objects();
        let mut hasher = blake3::Hasher::new();
        hasher.update(guarded.to_string().as_bytes());
        for path in self.scripts.iter().filter(|path| path.is_file()) {
            let mut contents = blake3::Hasher::new();
            if File::open(path).and_then(|file| contents.update_reader(file).map(drop)).is_ok() {
                hasher.update(path.strip_prefix(root).unwrap_or(path).as_os_str().as_encoded_bytes());
                hasher.update(contents.finalize().as_bytes());
            }
        }
        hasher.finalize().to_hex().to_string()
    }
}
