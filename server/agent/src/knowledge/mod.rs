//! What the model is told of the project: its rules and memory, what the user mentions, and a map of the code.

mod completion;
pub(crate) mod map;
pub(crate) mod mentions;
pub(crate) mod rules;

use std::sync::Arc;

use pinion_protocol::{Attachment, PromptParams};
use pinion_workspace::index::{Caching, Index, Patterns, Progress};
use pinion_workspace::rank::{Attention, Focus};
use tokio::sync::watch;

pub use self::map::{ContextFile, ContextReport};
use crate::turn::Scope;
use crate::{Engine, Workspace};
use pinion_config::Config;
use pinion_config::permission::{Confinement, Policy};

impl Workspace {
    /// The index, kept to the files that this config picks as context.
    pub(crate) fn index(&self, config: &Config) -> &Index {
        let exclude = config.context.exclude_patterns.iter().chain(&config.tools.file_system.deny).cloned().collect();
        self.index.set_patterns(Patterns { include: config.context.include_patterns.clone(), exclude });
        let trust_watcher_for = std::time::Duration::from_millis(config.performance.cache_ttl);
        self.index.set_caching(Caching { on_disk: config.performance.file_cache, trust_watcher_for });
        &self.index
    }
}

impl Engine {
    /// Builds the index in the background and keeps it fresh. For a front end that stays open between turns.
    pub fn watch_files(&self) {
        self.workspace.index(&self.config.current()).watch();
    }

    /// Holds `None` but during a long build.
    pub fn index_progress(&self) -> watch::Receiver<Option<Progress>> {
        self.workspace.index.progress()
    }

    /// A policy for asking which files may be shown, outside any turn. It judges no command, so it needs no sandbox.
    pub(crate) fn file_policy(&self, config: &Arc<Config>) -> Policy {
        let roots = self.workspace.roots.clone();
        Policy::new(config.clone(), roots, self.rules.clone(), &self.home, Confinement::Unavailable)
    }

    /// As [`Scope::mask`], outside any turn.
    pub(crate) fn mask(&self, text: &str) -> String {
        let config = self.config.current();
        self.models.hide_keys(&config, self.file_policy(&config).mask(text).into())
    }
}

/// The file that the user is in, and those that they attached.
pub(crate) fn focus_of(scope: &Scope, prompt: &PromptParams) -> Focus {
    let active = prompt.context.iter().filter_map(|context| {
        Some((
            context.file.as_ref()?,
            if context.selection.is_some() { Attention::Selected } else { Attention::Active },
        ))
    });
    let attached = prompt.attachments.iter().flatten().filter_map(|attachment| match attachment {
        Attachment::File { file, .. } => Some((file, Attention::Mentioned)),
        _ => None,
    });
    active.chain(attached).filter_map(|(file, attention)| Some((scope.readable(file).ok()?, attention))).collect()
}

/// Waits for the editor from code that puts a message together, which is not async.
fn wait_for<T>(answer: impl Future<Output = T>) -> T {
    tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(answer))
}
