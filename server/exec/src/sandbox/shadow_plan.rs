//! The part of a plan that shows a command its shadow.

use std::ffi::OsString;
use std::fs::{self, File};
#[cfg(target_os = "linux")]
use std::path::Path;
use std::path::PathBuf;
use std::sync::Arc;

use pinion_workspace::paths::real_path;
use pinion_workspace::shadow::Layer;
use serde::{Deserialize, Serialize};

use super::places::Places;
use super::policy::{InShadow, Policy};
use super::rules::{Access, Rules};

/// All that a narrow command has in `/dev`, beside terminals of its own.
const DEVICES: [&str; 12] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/dri",
    "/dev/dxg",
    "/dev/kfd",
    "/dev/nvidia0",
    "/dev/nvidiactl",
    "/dev/nvidia-uvm",
];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

#[derive(Debug, Default, Serialize, Deserialize)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(super) struct ShadowPlan {
    /// It travels beside the plan, as a descriptor.
    #[serde(skip)]
    pub namespace: Option<Arc<File>>,
    pub task: Task,
    /// What the task mounts or refreshes. For a command, its git folders.
    pub layers: Vec<Layer>,
    /// Rules' paths whose files come from another folder.
    sources: Vec<(OsString, OsString)>,
    /// Links to make in hidden folders, each with its target.
    pub links: Vec<(OsString, OsString)>,
    pub has_own_terminals: bool,
    /// Hidden files that fail to open rather than seem empty, so that the model learns of them.
    pub refused: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Task {
    #[default]
    RunCommand,
    /// Makes the namespace, and mounts the layers in it.
    Mount,
    /// Makes the layers show what has changed below them.
    Refresh,
}

impl ShadowPlan {
    /// Changes `rules`, which are those of a command on the real files.
    pub fn new(
        shadow: &InShadow,
        policy: &Policy,
        places: &Places,
        rules: &mut Rules,
    ) -> ShadowPlan {
        let mut plan = ShadowPlan {
            namespace: shadow.namespace.upgrade(),
            layers: shadow.git.clone(),
            ..ShadowPlan::default()
        };
        if shadow.is_narrow {
            plan.hide_home(places, rules);
            plan.hide_devices(rules);
            let denied = policy.hidden.iter().filter(|path| shadow.covers(path));
            plan.refused = denied.map(OsString::from).collect();
        }
        plan.keep_outside_writes(shadow, policy, places, rules);

        let access = if policy.read_only { Access::Read } else { Access::Own };
        // Each rule is a mount, and files can't be renamed from one mount to another.
        rules.0.retain(|path, rule| {
            !shadow.covers(path) || matches!(rule, Access::Hidden | Access::Sealed)
        });
        for layer in shadow.workspace.iter().chain(&shadow.git) {
            rules.0.insert(layer.target.clone(), access);
            plan.sources.push((layer.target.clone().into(), layer.mount_point().into()));
        }
        plan
    }

    pub fn for_task(task: Task, layers: Vec<Layer>, namespace: Option<Arc<File>>) -> ShadowPlan {
        ShadowPlan { namespace, task, layers, ..ShadowPlan::default() }
    }

    /// Where the files for a rule's path come from.
    #[cfg(target_os = "linux")]
    pub fn source_of<'a>(&'a self, path: &'a Path) -> &'a Path {
        self.sources
            .iter()
            .rfind(|(target, _)| target == path)
            .map_or(path, |(_, source)| Path::new(source))
    }

    fn hide_home(&mut self, places: &Places, rules: &mut Rules) {
        let Some(named_home) = &places.home else { return };
        let home = real_path(named_home);
        if home.parent().is_none() || !home.is_dir() {
            return;
        }
        for path in places.toolchains().into_iter().chain(places.cache_folders()) {
            if !path.exists() {
                continue;
            }
            let real = real_path(&path);
            if real == home || rules.access(&real) == Access::Hidden {
                continue;
            }
            if real.starts_with(&home) {
                rules.0.entry(real.clone()).or_insert(Access::Read);
            }
            if let Ok(inner) = path.strip_prefix(named_home)
                && home.join(inner) != real
            {
                self.links.push((home.join(inner).into(), real.into()));
            }
        }
        rules.0.insert(home, Access::Hidden);
    }

    fn hide_devices(&mut self, rules: &mut Rules) {
        rules.set(["/dev"], Access::Hidden);
        rules.set(DEVICES, Access::Read);
        self.links.extend(DEVICE_LINKS.map(|(link, target)| (link.into(), target.into())));
        self.has_own_terminals = true;
    }

    /// Temporary folders and build output are the shadow's own for every command, so that each
    /// finds what the last one left. Only an approved command, which may download packages, gets
    /// the real caches.
    fn keep_outside_writes(
        &mut self,
        shadow: &InShadow,
        policy: &Policy,
        places: &Places,
        rules: &mut Rules,
    ) {
        let temporary: Vec<PathBuf> = places.temporary.iter().map(|it| real_path(it)).collect();
        let mut folders = places.temporary.clone();
        folders.extend(Places::build_folders());
        if shadow.is_narrow {
            folders.extend(places.cache_folders());
        }
        let mut own: Vec<PathBuf> = Vec::new();
        for folder in folders.iter().map(|folder| real_path(folder)) {
            if folder.parent().is_none() || shadow.covers(&folder) || own.contains(&folder) {
                continue;
            }
            let is_temporary = temporary.contains(&folder);
            let overlay = shadow.outside.iter().find(|layer| layer.target == folder);
            let source = match overlay {
                Some(layer) => layer.mount_point(),
                None if !shadow.is_narrow => continue,
                // A cache that can't be overlaid is still worth reading.
                None if folder.exists() && !is_temporary => folder.clone(),
                // Nothing can be mounted where a read-only folder lacks the name.
                None if !folder.exists() && rules.access(&folder) != Access::Hidden => continue,
                None => {
                    let empty = InShadow::outside_upper(&shadow.outside_folder, &folder)
                        .with_extension("alone");
                    if fs::create_dir_all(&empty).is_ok() { empty } else { folder.clone() }
                }
            };
            let is_writable = source != folder && (is_temporary || !policy.read_only);
            rules.0.insert(folder.clone(), if is_writable { Access::Shared } else { Access::Read });
            self.sources.push((folder.clone().into(), source.into()));
            own.push(folder);
        }
        if shadow.is_narrow {
            // Whatever else is writable would be the real thing.
            rules.0.retain(|path, rule| !rule.is_writable() || own.contains(path));
        }
    }
}
