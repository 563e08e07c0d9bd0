//! The workspace's latest rejections, kept so that they can be taken back.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::file::ProposedFile;
use super::stored;
use crate::change_set::ChangeSet;
use crate::paths::Roots;
use crate::store::{BlobId, Lock, Store, format};

const VERSION: u32 = 1;
const KEPT: usize = 50;
const FILE: &str = "rejections.json";

/// What one decision rejected.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejection {
    pub conversation: String,
    pub changes: ChangeSet,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// Oldest first.
    #[serde(default)]
    rejections: Vec<Rejection>,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

pub struct Rejections<'a>(pub &'a Store);

impl Rejections<'_> {
    pub fn add(&self, conversation: &str, files: &[ProposedFile]) -> io::Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let lock = self.0.lock()?;
        let mut all = self.read()?;
        let changes = stored::save(files.iter(), false, self.0, &lock)?;
        all.push(Rejection { conversation: conversation.into(), changes });
        all.drain(..all.len().saturating_sub(KEPT));
        self.write(all, &lock)
    }

    /// That of one conversation, or of any.
    pub fn latest(&self, conversation: Option<&str>) -> io::Result<Option<Rejection>> {
        let is_wanted = |it: &Rejection| conversation.is_none_or(|id| id == it.conversation);
        Ok(self.read()?.into_iter().rfind(is_wanted))
    }

    pub fn load(&self, rejection: &Rejection, roots: &Roots) -> io::Result<Vec<ProposedFile>> {
        stored::load(&rejection.changes, self.0, roots)
    }

    pub fn remove(&self, rejection: &Rejection) -> io::Result<()> {
        let lock = self.0.lock()?;
        let mut all = self.read()?;
        let Some(index) = all.iter().rposition(|other| other == rejection) else { return Ok(()) };
        all.remove(index);
        self.write(all, &lock)
    }

    pub fn remove_all_of(&self, conversation: &str) -> io::Result<()> {
        let lock = self.0.lock()?;
        let (own, others): (Vec<_>, Vec<_>) =
            self.read()?.into_iter().partition(|it| it.conversation == conversation);
        if own.is_empty() { Ok(()) } else { self.write(others, &lock) }
    }

    /// A damaged file counts as empty, since it must not keep the user from rejecting.
    fn read(&self) -> io::Result<Vec<Rejection>> {
        let bytes = format::read_if_there(&self.path())?.unwrap_or_default();
        if let Ok(Versioned { version }) = serde_json::from_slice(&bytes) {
            format::check_version(&self.path(), version, VERSION)?;
        }
        Ok(serde_json::from_slice::<Stored>(&bytes).map(|it| it.rejections).unwrap_or_default())
    }

    fn write(&self, rejections: Vec<Rejection>, lock: &Lock) -> io::Result<()> {
        let blobs: Vec<BlobId> = rejections.iter().flat_map(|it| it.changes.blobs()).collect();
        self.0.pin(FILE, &blobs, lock)?;
        format::replace(
            &self.path(),
            &serde_json::to_vec(&Stored { version: VERSION, rejections })?,
        )
    }

    fn path(&self) -> PathBuf {
        self.0.dir().join(FILE)
    }
}
