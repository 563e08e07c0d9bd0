//! A shadow's overlays, mounted once for all the commands that run in it at the same time.
//!
//! They lie in a mount namespace of their own, which lasts as long as this value or one of those
//! commands.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_workspace::paths::real_path;
use pinion_workspace::shadow::{Layer, Tree};

use super::places::Places;
use super::shadow_plan::{ShadowPlan, Task};
use super::{InShadow, Level, Plan};

pub struct ShadowMounts {
    namespace: Arc<File>,
    workspace: Vec<Layer>,
    outside: Vec<Layer>,
    outside_folder: PathBuf,
    tree: Tree,
}

impl ShadowMounts {
    /// Whether this machine's sandbox can mount overlays at all. One workspace may still fail to.
    pub fn are_possible() -> bool {
        cfg!(target_os = "linux") && Level::current() == Level::Full
    }

    /// Mounts the workspace's layers, or fails. It blocks.
    ///
    /// With `keeps_outside`, it also mounts overlays on the temporary folders and caches, as far as
    /// it can. Their contents last in `outside_folder`, and their work folders go in `scratch`.
    pub fn mount(
        workspace: Vec<Layer>,
        keeps_outside: bool,
        outside_folder: PathBuf,
        scratch: &Path,
    ) -> io::Result<ShadowMounts> {
        let mut layers = workspace.clone();
        if keeps_outside {
            let places = Places::of_user();
            for (index, folder) in
                places.temporary.iter().cloned().chain(places.cache_folders()).enumerate()
            {
                if !folder.is_dir() {
                    continue;
                }
                let folder = real_path(&folder);
                // An overlay's upper folder can't lie in its lower one.
                let is_usable = !outside_folder.starts_with(&folder);
                if is_usable && !layers.iter().any(|layer| layer.target == folder) {
                    let upper = InShadow::outside_upper(&outside_folder, &folder);
                    layers.push(Layer::create(
                        &folder,
                        upper,
                        scratch.join(format!("outside-{index}")),
                    )?);
                }
            }
        }
        let (namespace, roots) = request(ShadowPlan::for_task(Task::Mount, layers.clone(), None))?;
        let mut folders = Vec::new();
        let mut outside = Vec::new();
        for (index, (layer, root)) in layers.into_iter().zip(roots).enumerate() {
            if index < workspace.len() {
                folders.push((layer.target, root.map_err(io::Error::other)?));
            } else if root.is_ok() {
                outside.push(layer);
            }
        }
        Ok(ShadowMounts {
            namespace: Arc::new(namespace),
            workspace,
            outside,
            outside_folder,
            tree: Tree::new(folders),
        })
    }

    /// A mounted overlay remembers names, so it misses files that the user has saved since. It
    /// blocks.
    pub fn refresh(&self) -> io::Result<()> {
        let layers = self.workspace.iter().chain(&self.outside).cloned().collect();
        request(ShadowPlan::for_task(Task::Refresh, layers, Some(self.namespace.clone()))).map(drop)
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// For one command's policy. `git` are the scratch layers of its git folders.
    pub fn for_command(&self, git: &[Layer], is_narrow: bool) -> InShadow {
        InShadow {
            namespace: Arc::downgrade(&self.namespace),
            workspace: self.workspace.clone(),
            outside: self.outside.clone(),
            outside_folder: self.outside_folder.clone(),
            git: git.to_vec(),
            is_narrow,
        }
    }

    /// A program that runs `command` with the layers over the real folders, and is otherwise not
    /// confined at all. This is for the user's own shell.
    #[cfg(target_os = "linux")]
    pub fn unconfined(
        layers: &[Layer],
        command: &[std::ffi::OsString],
    ) -> io::Result<std::process::Command> {
        let mut helper = std::process::Command::new("/proc/self/exe");
        helper.arg(super::linux::ENTER_FLAG).arg(serde_json::to_string(layers)?).args(command);
        Ok(helper)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn unconfined(_: &[Layer], _: &[std::ffi::OsString]) -> io::Result<std::process::Command> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Gives the namespace, and for each layer its open root or why it was not mounted.
#[cfg(target_os = "linux")]
fn request(task: ShadowPlan) -> io::Result<(File, Vec<Result<File, String>>)> {
    let count = task.layers.len();
    let plan = Plan::for_mounting(task);
    let (answers, theirs) = std::os::unix::net::UnixStream::pair()?;
    crate::launcher_client::set_up(Level::Full.name(), &plan, &theirs, plan.namespace())?;
    drop(theirs);
    super::linux::read_mount_answers(&answers, count)
}

#[cfg(not(target_os = "linux"))]
fn request(task: ShadowPlan) -> io::Result<(File, Vec<Result<File, String>>)> {
    drop(Plan::for_mounting(task));
    Err(io::ErrorKind::Unsupported.into())
}
