//! Lists the checkpoints that can be rolled back to.

use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

use super::history::{History, Turn};
use super::log::Catalogue;
use super::recorder;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub id: String,
    pub time: SystemTime,
    pub turn: Turn,
    pub files: Vec<PathBuf>,
    /// Its own record is damaged. The contents that it refers to are checked by a rollback.
    pub is_damaged: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    /// Newest first, without those that are rolled back.
    pub checkpoints: Vec<Checkpoint>,
    pub can_redo: bool,
}

impl History {
    pub fn list(&self) -> io::Result<Listing> {
        let catalogue = self.catalogue()?;
        let listed = catalogue.active().rev().filter(|log| log.has_files());
        let checkpoints = listed.map(|log| Checkpoint {
            id: log.id.to_string(),
            time: log.header.time,
            turn: log.header.turn.clone(),
            files: log.paths(),
            is_damaged: log.lost.is_some(),
        });
        Ok(Listing {
            checkpoints: checkpoints.collect(),
            can_redo: !catalogue.rollbacks.is_empty(),
        })
    }

    pub(super) fn catalogue(&self) -> io::Result<Catalogue> {
        recorder::recover(self)?;
        Catalogue::read(&self.store, &self.store.lock()?)
    }
}
