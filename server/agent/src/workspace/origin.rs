//! A workspace that is a private copy, and how it stands to the user's.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_workspace::copy::PrivateCopy;
use pinion_workspace::documents::Documents;
use pinion_workspace::paths::Roots;
use pinion_workspace::sandbox;

use super::Workspace;
use crate::home::Home;

pub(crate) struct Origin {
    /// For every command.
    pub env: Vec<(String, String)>,
    /// Holds the roots, and the repositories around them.
    folder: PathBuf,
    /// The copy's own checkpoints and caches. They lie in its folder, so that they go with it even after a kill.
    state: PathBuf,
    /// Each root of the copy, and the user's root that it stands for.
    roots: Vec<(PathBuf, PathBuf)>,
    dependencies: Vec<PathBuf>,
}

impl Workspace {
    pub(crate) fn in_copy(&self, copy: &PrivateCopy) -> Workspace {
        let origin = Origin {
            env: copy.env().into_iter().map(|(name, value)| (name.into(), value.to_string_lossy().into())).collect(),
            folder: copy.folder().into(),
            state: copy.folder().join("state"),
            roots: copy.roots().into_iter().zip(self.roots.all()).collect(),
            dependencies: copy.read_only().to_vec(),
        };
        let workspace = Workspace::new(Home::at(&origin.state), Roots::new(copy.roots()), Documents::new());
        Workspace { origin: Some(Arc::new(origin)), ..workspace }
    }
}

impl Origin {
    /// The user's path that a path under the copy's roots stands for.
    pub fn original(&self, path: &Path) -> Option<PathBuf> {
        self.roots.iter().find_map(|(copied, original)| Some(original.join(path.strip_prefix(copied).ok()?)))
    }

    /// Whether the path is a copy of one of the user's, under a root or beside it.
    pub fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.folder) && !path.starts_with(&self.state)
    }

    /// Lets a command reach the whole copy, as a package's build must, and write nothing of the user's.
    pub fn confine(&self, policy: &mut sandbox::Policy) {
        let originals = self.roots.iter().map(|(_, original)| original);
        let users = originals.chain(&self.dependencies).filter(|folder| !self.folder.starts_with(folder));
        policy.protected.extend(users.cloned());
        policy.roots.push(self.folder.clone());
        policy.hidden.push(self.state.clone());
    }
}
