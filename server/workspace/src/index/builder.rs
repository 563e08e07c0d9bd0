//! Bringing the index up to date: words first, so that ranking works early, then history, then
//! symbols.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use rustc_hash::FxHashSet;

use super::coverage::{Coverage, stamp_of};
use super::history::History;
use super::record::Record;
use super::shared::{Pass, Progress, Shared};
use super::snapshot::{Entry, Snapshot};
use super::threads;
use crate::cache_log::CacheLog;
use crate::stamp::Stamp;

/// Files between two reports of progress and two appends to the cache.
const STEP: usize = 512;

pub(super) struct Builder {
    shared: Arc<Shared>,
    cache: Option<CacheLog<Entry>>,
    snapshot: Snapshot,
}

impl Builder {
    pub fn load(shared: Arc<Shared>) -> Builder {
        let on_disk = shared.caching.lock().on_disk;
        if !on_disk {
            return Builder { shared, cache: None, snapshot: Default::default() };
        }
        let (cache, snapshot) = Snapshot::load(&shared.cache_dir);
        Builder { shared, cache: Some(cache), snapshot }
    }

    pub fn knows(&self, path: &Path) -> bool {
        self.snapshot.files.contains_key(path)
    }

    /// Compares every file with its record. Returns the folders that were walked.
    pub fn scan(&mut self, coverage: &Coverage) -> Vec<PathBuf> {
        let roots = coverage.roots.outermost();
        let scan = coverage.scan(&roots);
        let present: FxHashSet<&Path> = scan.files.iter().map(|(path, _)| path.as_path()).collect();
        self.snapshot.files.retain(|path, _| present.contains(&**path));
        self.snapshot.histories.retain(|(root, _)| roots.contains(root));
        drop(present);
        self.read_words(scan.files);
        for root in roots.into_iter().filter(|root| root.to_str().is_some()) {
            let known = self.snapshot.histories.iter().find(|(known, _)| *known == root);
            if let Some(history) = History::newer(&root, known.map(|(_, history)| &**history)) {
                self.keep(&[Entry::History(root, history.into())]);
            }
        }
        self.read_symbols();
        scan.folders
    }

    /// Looks at these files only.
    pub fn update(&mut self, paths: Vec<PathBuf>) {
        paths.iter().for_each(|path| drop(self.snapshot.files.remove(path.as_path())));
        self.read_words(
            paths
                .into_iter()
                .filter_map(|path| stamp_of(&path).map(|stamp| (path, stamp)))
                .collect(),
        );
        self.read_symbols();
    }

    fn read_words(&mut self, mut files: Vec<(PathBuf, Stamp)>) {
        let roots = self.shared.roots.clone();
        files.retain(|(path, stamp)| {
            !self
                .snapshot
                .files
                .get(&**path)
                .is_some_and(|it| it.is_current(*stamp, roots.charset_of(path)))
        });
        self.pass(Pass::Words, &files, |_, (path, stamp)| {
            (path.as_path().into(), Record::read(path, *stamp, roots.charset_of(path)))
        });
    }

    fn read_symbols(&mut self) {
        let waiting =
            self.snapshot.files.iter().filter(|(path, record)| record.awaits_outline(path));
        let waiting: Vec<Arc<Path>> = waiting.map(|(path, _)| path.clone()).collect();
        let roots = self.shared.roots.clone();
        self.pass(Pass::Symbols, &waiting, |snapshot, path| {
            (
                path.clone(),
                snapshot
                    .record(path)
                    .map(|record| record.parsed(path, roots.charset_of(path)))
                    .unwrap_or_default(),
            )
        });
        self.publish();
        if let Some(cache) = &mut self.cache {
            cache.tidy(self.snapshot.entry_count(), || self.snapshot.entries());
        }
        self.shared.progress.send_if_modified(|progress| progress.take().is_some());
    }

    fn pass<T: Sync>(
        &mut self,
        pass: Pass,
        items: &[T],
        read: impl Fn(&Snapshot, &T) -> (Arc<Path>, Record) + Sync,
    ) {
        let total = items.len();
        let is_long = items.len() > STEP;
        for (done, step) in (0..).step_by(STEP).zip(items.chunks(STEP)) {
            if self.shared.is_abandoned.load(Ordering::Relaxed) {
                return;
            }
            if is_long {
                self.shared.progress.send_replace(Some(Progress { pass, done, total }));
            }
            if is_long && pass == Pass::Symbols {
                self.publish();
            }
            let records = threads::map(step, |item| {
                self.shared.pauses.wait();
                read(&self.snapshot, item)
            });
            self.keep(
                &records
                    .into_iter()
                    .map(|(path, record)| Entry::File(path, record.into()))
                    .collect::<Vec<_>>(),
            );
        }
    }

    fn keep(&mut self, entries: &[Entry]) {
        self.snapshot.absorb(entries);
        if let Some(cache) = &mut self.cache {
            cache.add(entries, || self.snapshot.entries());
        }
    }

    fn publish(&self) {
        let next = Some(Arc::new(self.snapshot.clone()));
        // Freed outside the lock, which requests take too.
        let _previous = std::mem::replace(&mut *self.shared.snapshot.lock(), next);
        self.shared.is_ready.send_replace(true);
    }
}
