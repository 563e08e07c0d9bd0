//! Maps the paths of a task's copy to the user's.

use std::path::{Path, PathBuf};

use pinion_exec::sandbox;
use pinion_workspace::shadow::TaskShadow;

pub struct Origin {
    /// For every command.
    pub env: Vec<(String, String)>,
    /// Holds the roots, and the repositories around them.
    folder: PathBuf,
    /// The copy's own checkpoints and caches. They lie in its folder, so that they go with it even
    /// after a kill.
    state: PathBuf,
    /// Each root of the copy, and the user's root that it stands for.
    roots: Vec<(PathBuf, PathBuf)>,
    real_folders: Vec<PathBuf>,
}

impl Origin {
    /// `originals` are the user's roots, in the order of the copy's.
    pub fn new(copy: &TaskShadow, originals: Vec<PathBuf>) -> Origin {
        Origin {
            env: copy
                .env()
                .into_iter()
                .map(|(name, value)| (name.into(), value.to_string_lossy().into()))
                .collect(),
            folder: copy.folder().into(),
            state: copy.folder().join("state"),
            roots: copy.roots().into_iter().zip(originals).collect(),
            real_folders: copy.real_folders().to_vec(),
        }
    }

    /// Where the copy's own checkpoints and caches go.
    pub fn state_folder(&self) -> &Path {
        &self.state
    }

    /// The user's path that a path in the copy stands for, under a root or beside it.
    pub fn original(&self, path: &Path) -> Option<PathBuf> {
        if !self.holds(path) {
            return None;
        }
        let rebase = |(copied, original): (&Path, &Path)| {
            Some(original.join(path.strip_prefix(copied).ok()?))
        };
        let mut roots = self.roots.iter().map(|(copied, original)| (&**copied, &**original));
        // Folders keep their way to each other.
        let mut above = self
            .roots
            .iter()
            .flat_map(|(copied, original)| copied.ancestors().zip(original.ancestors()));
        roots.find_map(rebase).or_else(|| above.find_map(rebase))
    }

    /// The user's roots.
    pub fn original_roots(&self) -> Vec<PathBuf> {
        self.roots.iter().map(|(_, original)| original.clone()).collect()
    }

    /// Whether the repository around a root was copied with it.
    pub fn has_repository(&self, root: &Path) -> bool {
        let mut copied = root.ancestors().take_while(|folder| *folder != self.folder);
        copied.any(|folder| folder.join(".git").exists())
    }

    /// Holds all that was copied.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether the path is a copy of one of the user's, under a root or beside it.
    pub fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.folder) && !path.starts_with(&self.state)
    }

    /// Lets a command reach the whole copy, as a package's build must, and write nothing of the
    /// user's.
    pub fn confine(&self, policy: &mut sandbox::Policy) {
        let originals = self.roots.iter().map(|(_, original)| original);
        let users =
            originals.chain(&self.real_folders).filter(|folder| !self.folder.starts_with(folder));
        policy.protected.extend(users.cloned());
        policy.roots.push(self.folder.clone());
        policy.hidden.push(self.state.clone());
    }
}
