//! Comparing the files before and after a program that runs on them: a command, a hook or an MCP
//! server.

use std::io;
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
    pub fn begin(workspace: &Workspace, recorder: &mut TurnRecorder) -> ChangeWatch {
        block_in_place(|| recorder.before_command());
        let saved = Arc::new(Mutex::new(Vec::new()));
        let collector = tokio::spawn(collect_saves(workspace.documents.subscribe(), saved.clone()));
        ChangeWatch {
            saved,
            collector: AbortOnDropHandle::new(collector),
            latest: workspace.documents.subscribe(),
        }
    }

    /// Adds what the program changed to the recorder's checkpoint. After an error, that can't be
    /// undone.
    pub fn end(mut self, recorder: &mut TurnRecorder) -> io::Result<CommandChanges> {
        drop(self.collector);
        let mut saved = std::mem::take(&mut *self.saved.lock());
        for _ in 0..self.latest.len() {
            if let Ok(DocumentEvent::Saved(path)) = self.latest.try_recv() {
                saved.push(path);
            }
        }
        block_in_place(|| recorder.after_command(&saved))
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
