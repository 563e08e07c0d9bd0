//! Starts, configures and reads the index.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::coverage::Patterns;
use super::pause::Pause;
use super::record::Record;
use super::shared::{Caching, Progress, Shared};
use super::snapshot::Snapshot;
use super::{background, builder};
use crate::paths::Roots;
use crate::search::SearchIndex;
use crate::view::View;

/// Dropping it ends its thread and its watches.
pub struct Index {
    pub(super) shared: Arc<Shared>,
    pub(super) wake: OnceLock<SyncSender<()>>,
    search_index: OnceLock<SearchIndex>,
    /// When every file was last compared while the watcher ran, and for which roots and patterns.
    watched_since: Mutex<Option<(Instant, Vec<PathBuf>, Patterns)>>,
}

impl Index {
    /// Does no work, and starts no thread.
    pub fn new(roots: Roots, cache_dir: PathBuf, patterns: Patterns) -> Index {
        let shared = Shared {
            roots,
            cache_dir,
            patterns: patterns.into(),
            caching: Caching { on_disk: true, trust_watcher_for: Duration::ZERO }.into(),
            pending: Mutex::default(),
            pauses: Arc::default(),
            snapshot: Mutex::default(),
            progress: watch::Sender::new(None),
            is_ready: watch::Sender::new(false),
            is_abandoned: AtomicBool::new(false),
        };
        Index {
            shared: shared.into(),
            wake: OnceLock::new(),
            search_index: OnceLock::new(),
            watched_since: Mutex::default(),
        }
    }

    pub fn set_patterns(&self, patterns: Patterns) {
        *self.shared.patterns.lock() = patterns;
    }

    pub fn set_caching(&self, caching: Caching) {
        *self.shared.caching.lock() = caching;
    }

    /// Catches up with the disk, the roots and the history, in the background at low priority.
    pub fn refresh(&self) {
        let root = self.shared.roots.primary();
        // A user who starts in their home folder has not asked for all that they own to be read.
        if (root.parent().is_none() || std::env::home_dir().is_some_and(|home| home == root))
            && !root.join(".git").exists()
        {
            return;
        }
        if let Some((since, roots, patterns)) = &mut *self.watched_since.lock() {
            let now = (self.shared.roots.all(), self.shared.patterns.lock().clone());
            if since.elapsed() < self.shared.caching.lock().trust_watcher_for
                && (&*roots, &*patterns) == (&now.0, &now.1)
            {
                return;
            }
            (*since, (*roots, *patterns)) = (Instant::now(), now);
        }
        self.shared.pending.lock().scan = true;
        let wake = self.wake.get_or_init(|| {
            let (wake, woken) = mpsc::sync_channel(1);
            let shared = self.shared.clone();
            let own = wake.clone();
            let thread = std::thread::Builder::new().name("index".into());
            if let Err(error) = thread.spawn(move || background::run(shared, own, woken)) {
                tracing::warn!(%error, "the index can't be built");
            }
            wake
        });
        let _ = wake.try_send(());
    }

    /// Refreshes, and from then on follows changes on disk. Giving up watches slows a process's
    /// exit, so a short run does without them.
    pub fn watch(&self) {
        self.shared.pending.lock().watch = true;
        // No workspace is without roots, so the next refresh compares every file.
        *self.watched_since.lock() = Some((Instant::now(), Vec::new(), Patterns::default()));
        self.refresh();
    }

    /// Catches up on the calling thread, for a command that has nothing else to do meanwhile.
    pub fn build(&self) {
        builder::Builder::load(self.shared.clone()).scan(&self.shared.coverage());
    }

    /// Leaves the cores to the caller for a moment.
    pub fn pause(&self) -> Pause {
        self.shared.pauses.begin()
    }

    /// Ends once [`Self::snapshot`] has something to give, or the index is gone.
    pub fn ready(&self) -> impl Future<Output = ()> + use<> {
        let mut is_ready = self.shared.is_ready.subscribe();
        async move { drop(is_ready.wait_for(|is_ready| *is_ready).await) }
    }

    /// Holds `None` while no long pass is under way.
    pub fn progress(&self) -> watch::Receiver<Option<Progress>> {
        self.shared.progress.subscribe()
    }

    /// The index as it stands, with the view's proposed and unsaved texts in place of the disk's.
    pub fn snapshot(&self, view: &View) -> Option<Arc<Snapshot>> {
        let mut snapshot = self.of_disk()?;
        let coverage = self.shared.coverage();
        for (path, entry) in view.upper_entries() {
            let is_indexed = snapshot.files.contains_key(&*path)
                || coverage.admits(&path) && !coverage.ignores(&path);
            let files = &mut Arc::make_mut(&mut snapshot).files;
            let decoded = if is_indexed { view.roots().decode(&path, &entry) } else { None };
            match decoded {
                Some(file) => {
                    files.insert(path.as_path().into(), Record::of_text(&path, file.text()).into())
                }
                None => files.remove(&*path),
            };
        }
        Some(snapshot)
    }

    /// What earlier searches have learnt of the files. The first call reads the cache.
    pub fn search_index(&self) -> &SearchIndex {
        let on_disk = self.shared.caching.lock().on_disk;
        self.search_index.get_or_init(|| {
            if on_disk { SearchIndex::load(&self.shared.cache_dir) } else { SearchIndex::default() }
        })
    }

    pub(super) fn of_disk(&self) -> Option<Arc<Snapshot>> {
        self.shared.snapshot.lock().clone()
    }
}

impl Drop for Index {
    fn drop(&mut self) {
        self.shared.is_abandoned.store(true, Ordering::Relaxed);
        if let Some(wake) = self.wake.get() {
            let _ = wake.try_send(());
        }
    }
}
