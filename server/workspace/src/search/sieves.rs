//! The sieves of a workspace's files, so that a search opens only the files that may match.
//!
//! A search makes them from what it reads anyway. Each is kept under a digest of its file's path
//! and `stat`, and every search looks at every file's `stat`, so no watcher is trusted and a
//! changed file simply has no sieve.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use dashmap::DashMap;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::needs::Needs;
use super::sieve::Sieve;
use crate::cache_log::{CacheEntry, CacheLog};
use crate::stamp;

/// Past this, further files are read by every search.
const MAX_BYTES: usize = 64 << 20;
/// What an entry takes in the map and the allocator, beside its sieve.
const ENTRY_BYTES: usize = 64;
/// Writes to a mapped page leave a file's times alone until the kernel has stored the page, which
/// it does within this. So a younger file's sieve is made again once the file is this old.
const YOUTH: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Sieves {
    known: DashMap<u64, Known, FxBuildHasher>,
    bytes: AtomicUsize,
    passes: AtomicU64,
    cache: Option<Mutex<CacheLog<Entry>>>,
}

struct Known {
    sieve: Sieve,
    /// The latest pass that came upon the file.
    seen: AtomicU64,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    key: u64,
    sieve: Sieve,
}

impl CacheEntry for Entry {
    const FILE_NAME: &'static str = "sieves-v1.bin";
    const HEADER: &'static [u8] = b"pinion sieves v1\n";
}

impl Sieves {
    /// Sieves that are cached in this folder. The default ones last only as long as the process.
    pub fn load(cache_dir: &Path) -> Sieves {
        let sieves = Sieves::default();
        let absorb =
            |entries: Vec<Entry>| entries.into_iter().for_each(|entry| sieves.insert(entry, 0));
        Sieves { cache: Some(CacheLog::load(cache_dir, absorb).into()), ..sieves }
    }

    pub(super) fn begin(&self, needs: Needs, now: SystemTime) -> Pass<'_> {
        let number = self.passes.fetch_add(1, Relaxed) + 1;
        Pass { sieves: self, needs, number, began: now, learnt: Mutex::default() }
    }

    #[cfg(test)]
    pub(super) fn all(&self) -> Vec<Sieve> {
        self.entries().into_iter().map(|entry| entry.sieve).collect()
    }

    fn insert(&self, Entry { key, sieve }: Entry, pass: u64) {
        let bytes = sieve.bytes() + ENTRY_BYTES;
        if self.has_room() && self.known.insert(key, Known { sieve, seen: pass.into() }).is_none() {
            self.bytes.fetch_add(bytes, Relaxed);
        }
    }

    fn has_room(&self) -> bool {
        self.bytes.load(Relaxed) < MAX_BYTES
    }

    fn entries(&self) -> Vec<Entry> {
        self.known
            .iter()
            .map(|known| Entry { key: *known.key(), sieve: known.sieve.clone() })
            .collect()
    }
}

pub(super) enum Lookup {
    CannotMatch,
    MayMatch,
    /// The file has no sieve, and should get one.
    Unknown {
        key: u64,
        size: u64,
    },
}

/// One search's use of the sieves.
pub(super) struct Pass<'a> {
    sieves: &'a Sieves,
    needs: Needs,
    number: u64,
    began: SystemTime,
    learnt: Mutex<Vec<u64>>,
}

impl Pass<'_> {
    pub fn look_up(&self, path: &Path) -> Lookup {
        let Ok(metadata) = path.symlink_metadata() else { return Lookup::MayMatch };
        let age =
            metadata.modified().ok().and_then(|modified| self.began.duration_since(modified).ok());
        let identity = (path.as_os_str(), stamp::digest(&metadata), age > Some(YOUTH));
        let key = BuildHasherDefault::<DefaultHasher>::new().hash_one(identity);
        if let Some(known) = self.sieves.known.get(&key) {
            known.seen.fetch_max(self.number, Relaxed);
            return if self.needs.are_met_by(&known.sieve) {
                Lookup::MayMatch
            } else {
                Lookup::CannotMatch
            };
        }
        // A file that the kernel makes up has no size, and times that say nothing.
        let size = metadata.len();
        if size > 0 && stamp::is_settled(&metadata, self.began) && self.sieves.has_room() {
            Lookup::Unknown { key, size }
        } else {
            Lookup::MayMatch
        }
    }

    pub fn learn(&self, key: u64, sieve: Sieve) {
        self.sieves.insert(Entry { key, sieve }, self.number);
        self.learnt.lock().push(key);
    }

    /// Caches what was learnt. After a pass that saw every file, the sieves that it had no use for
    /// are dropped.
    pub fn end(self, saw_all: bool) {
        let Sieves { known, bytes, cache, .. } = self.sieves;
        if saw_all {
            known.retain(|_, known| {
                let is_current = known.seen.load(Relaxed) >= self.number;
                if !is_current {
                    bytes.fetch_sub(known.sieve.bytes() + ENTRY_BYTES, Relaxed);
                }
                is_current
            });
        }
        let Some(mut cache) = cache.as_ref().map(Mutex::lock) else { return };
        let entry = |key: u64| Some(Entry { key, sieve: known.get(&key)?.sieve.clone() });
        let learnt: Vec<Entry> = self.learnt.into_inner().into_iter().filter_map(entry).collect();
        if !learnt.is_empty() {
            cache.add(&learnt, || self.sieves.entries());
        }
        cache.tidy(known.len(), || self.sieves.entries());
    }
}
