//! The config of one workspace over time: it follows the files, and keeps the last good one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use pinion_workspace::paths::Roots;
use pinion_workspace::stamp::Stamp;
use serde_json::{Map, Value};

use super::load::{Files, Loaded};
use super::source::{self, Source};
use super::workspace::{CONFIG_FILE, TrustRecord, WorkspaceConfig};
use super::{Config, ConfigError, Overrides, Trust, edit};
use crate::home::Home;
use crate::state_file;

/// A config file that Pinion can write to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layer {
    User,
    Workspace,
}

pub struct ConfigStore {
    files: Files,
    overrides: Overrides,
    state: Mutex<State>,
}

struct State {
    loaded: Loaded,
    stamps: Stamps,
    pending_warnings: Vec<String>,
    /// Where `files.encodings` is kept in force.
    roots: Option<Roots>,
}

type Stamps = Vec<(PathBuf, Option<Stamp>)>;

fn unwritable(path: &Path, error: std::io::Error) -> ConfigError {
    ConfigError::in_file(
        path,
        format_args!(
            "can't be written: {error}. Check its folder, or move Pinion's own with PINION_HOME"
        ),
    )
}

fn stamp(paths: impl Iterator<Item = PathBuf>) -> Stamps {
    paths.map(|path| (path.clone(), Stamp::of(&path))).collect()
}

impl ConfigStore {
    /// Fails when a file is invalid: to start without it could mean weaker rules than the user
    /// wrote.
    pub fn load(home: &Home, root: &Path, overrides: Overrides) -> Result<Self, ConfigError> {
        let files = Files {
            root: root.to_owned(),
            user: home.config_file(),
            workspace: root.join(CONFIG_FILE),
            trust: home.workspace_dir(root).join("trust.json"),
        };
        // Stamped before they are read, so that a change in between is seen next time.
        let mut stamps = stamp(files.all());
        let loaded = files.load(&overrides)?;
        stamps.extend(stamp(loaded.workspace.scripts.iter().cloned()));
        let pending_warnings = loaded.warnings.clone();
        Ok(Self {
            files,
            overrides,
            state: Mutex::new(State { loaded, stamps, pending_warnings, roots: None }),
        })
    }

    /// Gives these roots the configured encodings, now and at each reload.
    pub fn apply_encodings_to(&self, roots: &Roots) {
        let mut state = self.state.lock();
        roots.set_encodings(state.loaded.config.files.encodings.clone());
        state.roots = Some(roots.clone());
    }

    /// The same `Arc` until the effective config changes. It costs a `stat` of each config file.
    pub fn current(&self) -> Arc<Config> {
        self.fresh().loaded.config.clone()
    }

    /// What the user has not been told yet: unknown keys, invalid entries, ignored keys and failed
    /// reloads.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.fresh().pending_warnings)
    }

    pub fn trust(&self) -> Trust {
        self.fresh().loaded.trust.clone()
    }

    pub fn is_trusted(&self) -> bool {
        self.fresh().loaded.trust.trusted
    }

    /// What trust covers, by key or file name.
    pub fn guarded(&self) -> Map<String, Value> {
        self.fresh().loaded.workspace.guarded()
    }

    /// Other tools' files that hold config for Pinion, by path from the root.
    pub fn imported_files(&self) -> Vec<&'static str> {
        self.fresh().loaded.workspace.imports.iter().map(|(path, _)| *path).collect()
    }

    pub fn path(&self, layer: Layer) -> &Path {
        match layer {
            Layer::User => &self.files.user,
            Layer::Workspace => &self.files.workspace,
        }
    }

    pub fn overrides(&self) -> Overrides {
        self.overrides.clone()
    }

    pub fn is_for_review(&self) -> bool {
        self.overrides.review.is_some()
    }

    /// Trusts the workspace's config as it is now, or takes the trust back.
    pub fn set_trusted(&self, trusted: bool) -> Result<(), ConfigError> {
        self.record_trust(if trusted { Some(self.fingerprint()?) } else { None })
    }

    /// Sets one key, or removes it for `Value::Null`. Comments and layout stay, and so does trust.
    pub fn set(&self, layer: Layer, keys: &[&str], value: Value) -> Result<(), ConfigError> {
        let path = self.path(layer);
        let unwritable = |error| unwritable(path, error);
        let _lock =
            state_file::lock(&self.files.user.with_extension("lock")).map_err(unwritable)?;
        let old = source::read_text(path)?;
        Source::parse(path, &old)?;
        let new =
            edit::set(&old, keys, value).map_err(|error| ConfigError::in_file(path, error))?;
        Source::parse(path, &new)?.check()?;

        // Trust stays if the workspace had it, or if nothing in it needed trust: then the only
        // guarded key is the one that the user is setting now.
        let keeps_trust = layer == Layer::Workspace && {
            let recorded =
                state_file::read::<TrustRecord>(&self.files.trust).unwrap_or_default().fingerprint;
            recorded == Some(self.fingerprint()?) || self.read_workspace()?.guarded().is_empty()
        };
        state_file::replace(path, new.as_bytes()).map_err(unwritable)?;
        if keeps_trust && (self.is_trusted() || !self.read_workspace()?.guarded().is_empty()) {
            self.set_trusted(true)?;
        }
        Ok(())
    }

    fn read_workspace(&self) -> Result<WorkspaceConfig, ConfigError> {
        Ok(self.files.load(&Overrides::default())?.workspace)
    }

    fn fingerprint(&self) -> Result<String, ConfigError> {
        Ok(self.read_workspace()?.fingerprint(&self.files.root))
    }

    fn record_trust(&self, fingerprint: Option<String>) -> Result<(), ConfigError> {
        state_file::update(&self.files.trust, |record: &mut TrustRecord| {
            record.fingerprint = fingerprint
        })
        .map_err(|error| unwritable(&self.files.trust, error))
    }

    fn fresh(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        let (mut changed, mut half_saved) = (false, false);
        for (path, old) in &state.stamps {
            let new = Stamp::of(path);
            changed |= new != *old;
            // Editors empty a file before they write it, and that moment must not lift its rules.
            half_saved |= (*path == self.files.user || *path == self.files.workspace)
                && new.is_some_and(|new| new.len == 0)
                && old.as_ref().is_some_and(|old| old.len > 0);
        }
        if changed && !half_saved {
            self.reload(&mut state);
        }
        state
    }

    fn reload(&self, state: &mut State) {
        let mut stamps = stamp(self.files.all());
        // A file of hooks that stops parsing must not take its guards away either.
        let loaded = self.files.load(&self.overrides).and_then(|loaded| {
            let was_used = |error: &&ConfigError| {
                state.loaded.trust.trusted
                    && state
                        .loaded
                        .workspace
                        .imports
                        .iter()
                        .any(|(path, _)| error.file.ends_with(path))
            };
            loaded.workspace.broken.iter().find(was_used).cloned().map_or(Ok(loaded), Err)
        });
        match loaded {
            Ok(mut loaded) => {
                state.pending_warnings.retain(|warning| loaded.warnings.contains(warning));
                state.pending_warnings.extend(
                    loaded
                        .warnings
                        .iter()
                        .filter(|new| !state.loaded.warnings.contains(new))
                        .cloned(),
                );
                if loaded.config == state.loaded.config {
                    loaded.config = state.loaded.config.clone();
                }
                if let Some(roots) = &state.roots {
                    roots.set_encodings(loaded.config.files.encodings.clone());
                }
                state.loaded = loaded;
            }
            Err(error) => state
                .pending_warnings
                .push(format!("{error}. The last good config stays in force.")),
        }
        stamps.extend(stamp(state.loaded.workspace.scripts.iter().cloned()));
        state.stamps = stamps;
    }
}
