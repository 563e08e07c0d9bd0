//! The parts of a project that may lie outside its root: git's folders, and a Cargo workspace's
//! build output.

use std::fs;
use std::path::{Path, PathBuf};

use super::places::small_text;
use pinion_workspace::paths::real_path;

/// What decides which programs git runs later, outside the sandbox.
const GIT_CONTROLS: [&str; 4] = ["hooks", "config", "config.worktree", "commondir"];
const MAX_SUBMODULE_DEPTH: usize = 4;

#[derive(Default)]
pub(super) struct Project {
    pub writable: Vec<PathBuf>,
    pub protected: Vec<PathBuf>,
}

impl Project {
    pub fn around(root: &Path, runs_cargo: bool) -> Self {
        let mut project = Self::default();
        if let Some(marker) =
            root.ancestors().map(|folder| folder.join(".git")).find(|marker| marker.exists())
        {
            project.add_repository(marker);
        }
        if root.join("Cargo.toml").is_file() {
            project.add_cargo_workspace(root, runs_cargo);
        }
        project
    }

    fn add_repository(&mut self, marker: PathBuf) {
        let mut folders = Vec::new();
        if marker.is_file() {
            if let Some(own) = linked_git_folder(&marker) {
                // The shared folder is found by position, since a command could have written
                // `commondir`.
                let shared = own
                    .parent()
                    .filter(|parent| parent.ends_with("worktrees"))
                    .and_then(Path::parent);
                folders.extend(shared.map(Path::to_path_buf));
                folders.push(own);
            }
            self.protected.push(marker);
        } else {
            folders.push(marker);
        }
        for folder in folders.into_iter().filter(|folder| folder.join("HEAD").is_file()) {
            self.protect(&folder, MAX_SUBMODULE_DEPTH);
            // A link could lead to any repository.
            if !folder.is_symlink() {
                self.writable.push(folder);
            }
        }
    }

    fn protect(&mut self, git_folder: &Path, depth: usize) {
        self.protected.extend(GIT_CONTROLS.map(|name| git_folder.join(name)));
        self.protect_submodules(&git_folder.join("modules"), depth);
    }

    fn protect_submodules(&mut self, folder: &Path, depth: usize) {
        let Some(depth) = depth.checked_sub(1) else { return };
        for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if path.join("HEAD").is_file() {
                self.protect(&path, depth);
            } else {
                self.protect_submodules(&path, depth);
            }
        }
    }

    fn add_cargo_workspace(&mut self, root: &Path, runs_cargo: bool) {
        let is_workspace = |folder: &&Path| {
            let manifest = small_text(&folder.join("Cargo.toml")).unwrap_or_default();
            manifest.lines().any(|line| line.trim_start().starts_with("[workspace"))
        };
        let Some(workspace) = root.ancestors().find(is_workspace).filter(|&folder| folder != root)
        else {
            return;
        };
        let (target, lock) = (workspace.join("target"), workspace.join("Cargo.lock"));
        // Cargo could not make them in a read-only folder. Git shows no empty folder, so only the
        // file needs a reason.
        let _ = fs::create_dir(&target);
        if runs_cargo {
            let _ = fs::File::create_new(&lock);
        }
        self.writable.extend([target, lock]);
    }
}

/// The folder that a `.git` file names, if that folder names this work tree in turn.
fn linked_git_folder(marker: &Path) -> Option<PathBuf> {
    let work_tree = marker.parent()?;
    let folder = real_path(&work_tree.join(small_text(marker)?.strip_prefix("gitdir:")?.trim()));
    let is_named = |name: &str, path: &Path| real_path(&folder.join(name.trim())) == path;
    let is_worktree =
        small_text(&folder.join("gitdir")).is_some_and(|name| is_named(&name, marker));
    let is_submodule = small_text(&folder.join("config")).is_some_and(|config| {
        config
            .lines()
            .filter_map(|line| line.trim().strip_prefix("worktree ="))
            .any(|name| is_named(name, work_tree))
    });
    (is_worktree || is_submodule).then_some(folder)
}
