//! What the model is told of the project: its rules and memory, what the user mentions, and a map of the code.

mod completion;
pub(crate) mod map;
pub(crate) mod mentions;
pub(crate) mod rules;

use std::sync::Arc;

use pinion_workspace::index::{Index, Patterns};

pub use self::map::{ContextFile, ContextReport};
use crate::config::Config;
use crate::permission::{Confinement, Policy};
use crate::{Engine, Workspace};

impl Workspace {
    /// The index, kept to the files that this config picks as context.
    pub(crate) fn index(&self, config: &Config) -> &Index {
        let exclude = config.context.exclude_patterns.iter().chain(&config.tools.file_system.deny).cloned().collect();
        self.index.set_patterns(Patterns { include: config.context.include_patterns.clone(), exclude });
        &self.index
    }
}

impl Engine {
    /// Builds the index in the background and keeps it fresh. For a front end that stays open between turns.
    pub fn watch_files(&self) {
        self.workspace.index(&self.config.current()).watch();
    }

    /// A policy for asking which files may be shown, outside any turn. It judges no command, so it needs no sandbox.
    fn file_policy(&self, config: &Arc<Config>) -> Policy {
        let roots = self.workspace.roots.clone();
        Policy::new(config.clone(), roots, self.rules.clone(), &self.home, Confinement::Unavailable)
    }
}

/// Waits for the editor from code that puts a message together, which is not async.
fn wait_for<T>(answer: impl Future<Output = T>) -> T {
    tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(answer))
}
