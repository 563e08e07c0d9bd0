//! The index between runs: a header, then checksummed batches of entries, of which later ones replace earlier ones.
//!
//! Changes are appended, so saving one file costs no more than that file, and a build that is cut short keeps what it
//! had done. Reading stops at the first damaged batch. The version is in the file's name too, so that two releases of
//! Pinion never write to the same file.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::history::History;
use super::record::Record;
use super::snapshot::Snapshot;

pub(super) const FILE_NAME: &str = "index-v1.bin";
const HEADER: &[u8; 16] = b"pinion index v1\n";
const BATCH: usize = 256;
const MAX_BATCH_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
pub(super) enum Entry {
    File(Arc<Path>, Arc<Record>),
    History(PathBuf, Arc<History>),
}

pub(super) struct Cache {
    path: PathBuf,
    /// How many entries the file holds, or `None` if it is missing or damaged.
    stored: Option<usize>,
}

impl Cache {
    pub fn load(folder: &Path) -> (Cache, Snapshot) {
        let path = folder.join(FILE_NAME);
        let mut snapshot = Snapshot::default();
        let stored = read(&path, &mut snapshot).inspect_err(|error| tracing::debug!(%error, "no whole index cache"));
        (Cache { path, stored: stored.ok() }, snapshot)
    }

    /// Adds entries that `snapshot` already holds. A cache that can't be written only costs time at the next start.
    pub fn add(&mut self, entries: &[Entry], snapshot: &Snapshot) {
        let Some(stored) = self.stored else { return self.rewrite(snapshot) };
        let appended = self.locked(|| write_batches(&mut File::options().append(true).open(&self.path)?, entries));
        self.stored = appended.then_some(stored + entries.len());
    }

    /// Drops replaced entries once they are a fifth of the file.
    pub fn tidy(&mut self, snapshot: &Snapshot) {
        if self.stored.is_none_or(|stored| stored * 4 > (snapshot.files.len() + snapshot.histories.len()) * 5) {
            self.rewrite(snapshot);
        }
    }

    fn rewrite(&mut self, snapshot: &Snapshot) {
        let files = snapshot.files.iter().map(|(path, record)| Entry::File(path.clone(), record.clone()));
        let histories = snapshot.histories.iter().map(|(root, history)| Entry::History(root.clone(), history.clone()));
        let entries: Vec<Entry> = files.chain(histories).collect();
        let written = self.locked(|| {
            // One name will do under the lock, and an exit halfway then leaves no growing litter.
            let draft = self.path.with_extension("new");
            let mut file = BufWriter::new(File::create(&draft)?);
            file.write_all(HEADER)?;
            write_batches(&mut file, &entries)?;
            drop(file.into_inner()?);
            fs::rename(draft, &self.path)
        });
        self.stored = written.then_some(entries.len());
    }

    fn locked(&self, write: impl FnOnce() -> io::Result<()>) -> bool {
        let attempt = || {
            self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let lock = File::create(self.path.with_extension("lock"))?;
            // Another process that is writing has much the same to say, so nothing is lost by not waiting.
            lock.try_lock()?;
            write()
        };
        attempt().inspect_err(|error| tracing::debug!(%error, "the index cache was not written")).is_ok()
    }
}

fn checksum(bytes: &[u8]) -> [u8; 32] {
    *blake3::hash(bytes).as_bytes()
}

fn write_batches(file: &mut impl Write, entries: &[Entry]) -> io::Result<()> {
    entries.chunks(BATCH).try_for_each(|batch| {
        let bytes = postcard::to_stdvec(batch).map_err(io::Error::other)?;
        file.write_all(&[&(bytes.len() as u64).to_le_bytes()[..], &checksum(&bytes), &bytes].concat())
    })
}

fn read(path: &Path, snapshot: &mut Snapshot) -> io::Result<usize> {
    let mut file = BufReader::new(File::open(path)?);
    let (mut header, mut length, mut sum, mut bytes) = ([0; HEADER.len()], [0; 8], [0; 32], Vec::new());
    file.read_exact(&mut header)?;
    if header != *HEADER {
        return Err(io::Error::other("the header is unknown"));
    }
    let mut count = 0;
    while !io::BufRead::fill_buf(&mut file)?.is_empty() {
        file.read_exact(&mut length)?;
        file.read_exact(&mut sum)?;
        bytes.clear();
        file.by_ref().take(u64::from_le_bytes(length).min(MAX_BATCH_BYTES)).read_to_end(&mut bytes)?;
        if checksum(&bytes) != sum {
            return Err(io::Error::other("a batch is damaged"));
        }
        let entries: Vec<Entry> = postcard::from_bytes(&bytes).map_err(io::Error::other)?;
        count += entries.len();
        snapshot.absorb(&entries);
    }
    Ok(count)
}
