//! Comparing the files before and after a program that runs on them: a command, a hook or an MCP
//! server.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use pinion_workspace::checkpoint::{CommandChanges, TurnRecorder};
use pinion_workspace::documents::DocumentEvent;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use tokio::task::block_in_place;
use tokio_util::task::AbortOnDropHandle;

use super::Workspace;
use crate::error::{Error, Result};

/// An error names this many files.
const MAX_NAMES: usize = 20;

/// It has two steps, so that the recorder need not stay locked while the program runs.
pub(crate) struct ChangeWatch {
    /// Files that the user saved meanwhile, whose changes are not the program's.
    saved: Arc<Mutex<Vec<PathBuf>>>,
    /// Collects saves as they happen, since the channel keeps only its latest events.
    collector: AbortOnDropHandle<()>,
    /// For the last saves, which the collector may not have got to.
    latest: Receiver<DocumentEvent>,
}

impl ChangeWatch {
    /// After an error the program must not run, since the files have no safe copy.
    pub fn begin(workspace: &Workspace, recorder: &mut TurnRecorder) -> Result<ChangeWatch> {
        block_in_place(|| recorder.before_command()).map_err(|error| {
            let advice = match error.kind() {
                ErrorKind::InvalidData | ErrorKind::Unsupported => "",
                _ => " Free some space, or set PINION_HOME to a folder that you can write.",
            };
            Error::Failed(format!(
                "Nothing was run, because Pinion can't store the files as they are now for undo: {error}.{advice}"
            ))
        })?;
        let saved = Arc::new(Mutex::new(Vec::new()));
        let collector = tokio::spawn(collect_saves(workspace.documents.subscribe(), saved.clone()));
        Ok(ChangeWatch {
            saved,
            collector: AbortOnDropHandle::new(collector),
            latest: workspace.documents.subscribe(),
        })
    }

    /// Adds what the program changed to the recorder's checkpoint.
    pub fn end(
        mut self,
        workspace: &Workspace,
        recorder: &mut TurnRecorder,
    ) -> Result<CommandChanges> {
        drop(self.collector);
        let mut saved = std::mem::take(&mut *self.saved.lock());
        for _ in 0..self.latest.len() {
            if let Ok(DocumentEvent::Saved(path)) = self.latest.try_recv() {
                saved.push(path);
            }
        }
        let changes = block_in_place(|| recorder.after_command(&saved)).map_err(|error| {
            Error::Failed(format!(
                "What the program changed is not stored for undo yet: {error}. The earlier files are \
                 safe in Pinion's snapshot. Free some space, and `pinion history list` will show the \
                 checkpoint."
            ))
        })?;
        if !changes.lost.is_empty() {
            let names = workspace.roots.display_list(&changes.lost, MAX_NAMES);
            return Err(Error::Failed(format!(
                "Pinion's store was damaged while the program ran, so its changes to these can't be undone: {names}."
            )));
        }
        Ok(changes)
    }
}

async fn collect_saves(mut events: Receiver<DocumentEvent>, saved: Arc<Mutex<Vec<PathBuf>>>) {
    loop {
        match events.recv().await {
            Ok(DocumentEvent::Saved(path)) => saved.lock().push(path),
            Err(RecvError::Closed) => break,
            Ok(_) | Err(RecvError::Lagged(_)) => {}
        }
    }
}
