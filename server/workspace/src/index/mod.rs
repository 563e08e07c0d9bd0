//! The words, symbols and history of every file, built in the background and cached between runs.
//!
//! Nothing here makes a request wait. [`Index::snapshot`] is `None` until there is something to
//! rank by, and look-ups read the files themselves, taking from the index only what is still
//! current.

mod background;
mod builder;
mod history;
pub(crate) mod imports;
mod lookup;
mod pause;
pub(crate) mod record;
mod scope;
mod snapshot;
#[cfg(test)]
pub(crate) mod tests;
mod threads;
mod used;
pub(crate) mod words;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;

pub use lookup::{Definition, Found, Hit, Search};
pub use pause::Pause;
pub use scope::{MAX_FILES, Patterns};
pub use snapshot::Snapshot;
pub use used::Excerpt;

use crate::paths::Roots;
use crate::search::Sieves;
use crate::text;
use crate::view::View;
use background::Pending;
use pause::Pauses;
use record::Record;
use scope::Scope;

/// Says whether a file's name and text may be shown to the model.
pub type MayShow<'a> = &'a (dyn Fn(&Path) -> bool + Sync);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    Words,
    Symbols,
}

/// How far a long pass over the files has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub pass: Pass,
    pub done: usize,
    pub total: usize,
}

impl Progress {
    /// Of both passes together. Words take about a fifth of the time.
    pub fn percent(&self) -> u32 {
        let (start, share) = if self.pass == Pass::Words { (0, 20) } else { (20, 80) };
        (start + share * self.done / self.total.max(1)) as u32
    }
}

/// How far earlier work is reused.
#[derive(Clone, Copy, Debug)]
pub struct Caching {
    /// Whether the index is kept between runs. It counts when the index is first built.
    pub on_disk: bool,
    /// How long a watched index relies on the watcher, before a refresh compares every file again.
    pub trust_watcher_for: Duration,
}

/// Dropping it ends its thread and its watches.
pub struct Index {
    shared: Arc<Shared>,
    wake: OnceLock<SyncSender<()>>,
    sieves: OnceLock<Sieves>,
    /// When every file was last compared while the watcher ran, and for which roots and patterns.
    watched_since: Mutex<Option<(Instant, Vec<PathBuf>, Patterns)>>,
}

struct Shared {
    roots: Roots,
    cache_dir: PathBuf,
    patterns: Mutex<Patterns>,
    caching: Mutex<Caching>,
    pending: Mutex<Pending>,
    pauses: Arc<Pauses>,
    snapshot: Mutex<Option<Arc<Snapshot>>>,
    progress: watch::Sender<Option<Progress>>,
    is_ready: watch::Sender<bool>,
    is_abandoned: AtomicBool,
}

impl Shared {
    fn scope(&self) -> Scope {
        let patterns = self.patterns.lock().clone();
        Scope::new(self.roots.clone(), &self.cache_dir, &patterns)
    }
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
            sieves: OnceLock::new(),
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
            let (shared, own) = (self.shared.clone(), wake.clone());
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
        builder::Builder::load(self.shared.clone()).scan(&self.shared.scope());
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
        let scope = self.shared.scope();
        for (path, entry) in view.upper_entries() {
            let is_indexed =
                snapshot.files.contains_key(&*path) || scope.admits(&path) && !scope.ignores(&path);
            let files = &mut Arc::make_mut(&mut snapshot).files;
            match entry.bytes().filter(|_| is_indexed).and_then(text::decode) {
                Some(file) => {
                    files.insert(path.as_path().into(), Record::of_text(&path, file.text()).into())
                }
                None => files.remove(&*path),
            };
        }
        Some(snapshot)
    }

    /// What earlier searches have learnt of the files. The first call reads the cache.
    pub fn sieves(&self) -> &Sieves {
        let on_disk = self.shared.caching.lock().on_disk;
        self.sieves.get_or_init(|| {
            if on_disk { Sieves::load(&self.shared.cache_dir) } else { Sieves::default() }
        })
    }

    fn of_disk(&self) -> Option<Arc<Snapshot>> {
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
