//! What one step of a turn works with. It is made afresh for each step, so changes of config and files reach the next.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_model::ModelInfo;
use pinion_workspace::entry::FileChange;
use pinion_workspace::paths::Roots;
use pinion_workspace::text;
use pinion_workspace::view::View;

use super::Turn;
use crate::context::pool;
use crate::tools::{BUILT_IN, Tool};
use crate::{Error, Result};
use pinion_config::Config;
use pinion_config::models::HIDDEN_KEY;
use pinion_config::permission::{Confinement, MASK, Policy};

const NAMED_PATHS: usize = 10;

#[derive(Clone)]
pub(crate) struct Scope {
    pub turn: Arc<Turn>,
    pub config: Arc<Config>,
    pub policy: Arc<Policy>,
    pub model: Arc<ModelInfo>,
    /// The proposal, over unsaved buffers, over the disk.
    pub view: View,
}

impl Scope {
    pub async fn new(turn: &Arc<Turn>, model: ModelInfo) -> Result<Scope> {
        let config = turn.engine.config.current();
        let (policy, view) = (turn.policy(&config), turn.desk().await?.view());
        Ok(Scope { turn: turn.clone(), config, policy, model: Arc::new(model), view })
    }

    /// Catches up with the config and the proposal.
    pub async fn refresh(&mut self) -> Result<()> {
        let config = self.turn.engine.config.current();
        if !Arc::ptr_eq(&config, &self.config) {
            (self.policy, self.config) = (self.turn.policy(&config), config);
        }
        self.turn.engine.pass_on_warnings(&self.turn.conversation);
        self.view = self.turn.desk().await?.view();
        Ok(())
    }

    pub fn roots(&self) -> &Roots {
        self.view.roots()
    }

    pub fn display(&self, path: &Path) -> String {
        self.roots().display(path)
    }

    /// Every tool that answers a call.
    pub fn tools(&self) -> Vec<Arc<dyn Tool>> {
        if self.turn.engine.config.is_for_review() {
            return crate::git::review_tools();
        }
        BUILT_IN.iter().cloned().chain(crate::plugins::offer::tools(self)).collect()
    }

    pub fn output_limit(&self) -> usize {
        pool::output_limit(&self.config, &self.model)
    }

    /// Text as the model and the conversation's log may have it: without keys or the values of `.env` files.
    pub fn mask(&self, text: &str) -> String {
        self.hide_keys(self.policy.mask(text).into())
    }

    /// The mask that a change puts into a file where the model saw it in place of a secret.
    pub fn written_mask(&self, change: &FileChange) -> Option<&'static str> {
        let after = text::decode(change.after.bytes()?)?;
        [MASK, HIDDEN_KEY].into_iter().filter(|mask| after.text().contains(mask)).find(|mask| {
            let Some(before) = change.before.bytes().and_then(text::decode) else { return false };
            let adds_mask = |text: &str| text.matches(mask).count() > before.text().matches(mask).count();
            // Once a denied file has lost a value, nothing says any more that the value was secret.
            let is_denied = || self.roots().resolve_path(&change.path).is_ok_and(|path| self.policy.is_denied(&path));
            adds_mask(after.text()) && (is_denied() || adds_mask(&self.mask(before.text())))
        })
    }

    pub(super) fn hide_keys(&self, masked: String) -> String {
        self.turn.engine.models.hide_keys(&self.config, masked)
    }

    /// The path of a file that the user points at, if the rules let the model see it.
    pub fn readable(&self, file: &str) -> Result<PathBuf> {
        let path = self.turn.workspace.resolve(file)?;
        // Pointing at a file outside the workspace is the user's own leave to read it.
        let Some(why) = self.policy.denial(&path) else { return Ok(path.real().to_owned()) };
        let name = self.display(path.named());
        Err(Error::Usage(format!("Reading {name} is denied: {why}. Leave it out, or change `tools.fileSystem`.")))
    }

    /// A short list of paths for a sentence, or nothing if there are none.
    pub fn name_paths(&self, paths: impl Iterator<Item = impl AsRef<Path>>) -> Option<String> {
        Some(self.roots().display_list(paths, NAMED_PATHS)).filter(|names| !names.is_empty())
    }
}

impl Turn {
    fn policy(&self, config: &Arc<Config>) -> Arc<Policy> {
        let rules = self.conversation.rules.get_or_init(|| self.engine.rules.for_conversation()).clone();
        let roots = self.workspace.roots.clone();
        let policy = Policy::new(config.clone(), roots, rules, &self.engine.home, Confinement::Detected);
        Arc::new(match &self.workspace.origin {
            Some(origin) => policy.for_copy(origin.clone()),
            None => policy,
        })
    }
}
