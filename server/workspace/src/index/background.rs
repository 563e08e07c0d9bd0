//! The thread that builds the index and keeps it fresh. With nothing to do it blocks, and uses no
//! CPU.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::builder::Builder;
use super::coverage::Coverage;
use super::shared::Shared;
use super::threads;
use crate::walk;

/// Lets the rest of a save or a branch switch arrive, so that it is handled at once.
const SETTLE: Duration = Duration::from_millis(5);
/// After an update, so that a file which is written without pause does not take a core.
const REST: Duration = Duration::from_millis(100);
/// FileHistory this many changed paths, comparing every file is no slower than looking at each.
const MAX_SINGLE_PATHS: usize = 200;

pub(super) fn run(shared: Arc<Shared>, wake: SyncSender<()>, woken: Receiver<()>) {
    threads::lower_priority();
    let mut builder = Builder::load(shared.clone());
    let mut watch: Option<Watch> = None;
    while woken.recv().is_ok() && !shared.is_abandoned.load(Ordering::Relaxed) {
        if watch.is_some() {
            std::thread::sleep(SETTLE);
        }
        let pending = std::mem::take(&mut *shared.pending.lock());
        let coverage = shared.coverage();
        if pending.watch && watch.is_none() {
            watch = Watch::new(shared.clone(), wake.clone());
        }
        let reshapes = |path: &PathBuf| {
            watch.as_ref().is_some_and(|watch| watch.is_reshaped_by(path, &coverage))
        };
        if pending.scan || pending.paths.iter().any(reshapes) {
            let folders = builder.scan(&coverage);
            // What changed in a folder before it was watched shows only to another scan.
            if watch.as_mut().is_some_and(|watch| watch.cover(folders, &coverage)) {
                builder.scan(&coverage);
            }
            continue;
        }
        let matters = |path: &PathBuf| {
            builder.knows(path)
                || path.is_file() && coverage.admits(path) && !coverage.ignores(path)
        };
        let paths: Vec<PathBuf> = pending.paths.into_iter().filter(matters).collect();
        if !paths.is_empty() {
            builder.update(paths);
            std::thread::sleep(REST);
        }
    }
}

struct Watch {
    watcher: RecommendedWatcher,
    folders: HashSet<PathBuf>,
}

impl Watch {
    /// Without a watcher the index still catches up at each `Index::refresh`.
    fn new(shared: Arc<Shared>, wake: SyncSender<()>) -> Option<Watch> {
        let on_event = move |event: notify::Result<notify::Event>| {
            let Ok(event) = event else { return };
            let mut pending = shared.pending.lock();
            pending.scan |= event.need_rescan() || pending.paths.len() > MAX_SINGLE_PATHS;
            if !pending.scan {
                pending.paths.extend(event.paths);
            }
            let _ = wake.try_send(());
        };
        let config = notify::Config::default()
            .with_follow_symlinks(false)
            .with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(on_event, config);
        let watcher =
            watcher.inspect_err(|error| tracing::warn!(%error, "files can't be watched")).ok()?;
        Some(Watch { watcher, folders: HashSet::new() })
    }

    /// Watches these folders, and says whether any of them is new.
    fn cover(&mut self, folders: Vec<PathBuf>, coverage: &Coverage) -> bool {
        let folders: HashSet<PathBuf> = folders.into_iter().collect();
        let roots = coverage.roots.outermost();
        // Linux spends a limited watch on each folder, so ignored ones get none. Elsewhere one
        // watch covers a tree.
        let each = cfg!(target_os = "linux");
        let mode = if each { RecursiveMode::NonRecursive } else { RecursiveMode::Recursive };
        let needs_watch = |folder: &&PathBuf| each || roots.contains(folder);
        for gone in self.folders.difference(&folders).filter(needs_watch) {
            let _ = self.watcher.unwatch(gone);
        }
        // Asked afresh, because a folder that was deleted and made again has lost its watch.
        let watched = self.watcher.watched_paths().unwrap_or_default();
        let watched: HashSet<&Path> =
            watched.iter().map(|watched| watched.path.as_path()).collect();
        let added =
            folders.iter().filter(needs_watch).filter(|folder| !watched.contains(folder.as_path()));
        let added = added.filter(|folder| self.watcher.watch(folder, mode).is_ok()).count();
        self.folders = folders;
        added > 0
    }

    /// Whether a change at this path can add or remove other files.
    fn is_reshaped_by(&self, path: &Path, coverage: &Coverage) -> bool {
        let is_rules =
            [".gitignore", ".ignore", walk::IGNORE_FILE].iter().any(|name| path.ends_with(name));
        let is_admitted =
            || coverage.roots.root_of(path).is_some_and(|root| coverage.admits_folder(&root, path));
        let is_new_folder = || path.is_dir() && is_admitted() && !coverage.ignores(path);
        let is_in_sight = path.parent().is_some_and(|parent| self.folders.contains(parent));
        is_in_sight && (is_rules || self.folders.contains(path) || is_new_folder())
    }
}
