//! Writing changes where the user will see them: through the editor for open documents, and else to
//! disk.

use std::path::PathBuf;
use std::time::Duration;

use pinion_workspace::documents::Documents;
use pinion_workspace::entry::{Entry, FileChange};
use pinion_workspace::merge::merge;
use pinion_workspace::paths::is_untitled;
use pinion_workspace::shadow::remove_stale_bytecode;
use pinion_workspace::text::{self, lines};
use pinion_workspace::transaction::{TransactionError, apply_changes};
use tokio::task::block_in_place;

use super::{BufferEdit, Editor, Workspace};
use crate::error::{Error, Result};

/// How long an editor gets to show an edit that it says it has applied, or to report a save.
const EDITOR_TIMEOUT: Duration = Duration::from_secs(10);

/// Why nothing was written.
pub(crate) enum WriteError {
    /// Pinion's own store is full or damaged, so no other write would fare better.
    Store(Error),
    Other(Error),
}

impl From<Error> for WriteError {
    fn from(error: Error) -> WriteError {
        WriteError::Other(error)
    }
}

impl From<TransactionError> for WriteError {
    fn from(error: TransactionError) -> WriteError {
        match error {
            TransactionError::Store(_) => WriteError::Store(Error::failed(error)),
            _ => WriteError::Other(Error::failed(error)),
        }
    }
}

impl WriteError {
    pub fn into_error(self) -> Error {
        let (WriteError::Store(error) | WriteError::Other(error)) = self;
        error
    }
}

impl Workspace {
    /// Writes all of the changes or none. Each `before` is the path's state in [`Workspace::view`].
    pub(crate) async fn write(&self, changes: &[FileChange]) -> Result<(), WriteError> {
        let _writing = self.writing.lock().await;
        if self.is_copy() {
            self.edited_in_copy.lock().extend(changes.iter().map(|change| change.path.clone()));
        }
        let could_apply = self.editor_can_apply();
        match self.try_write(changes).await {
            // The editor has just turned out to take no edits, so its clean documents are edited on
            // disk.
            Err(_) if could_apply && !self.editor_can_apply() => self.try_write(changes).await,
            outcome => outcome,
        }
    }

    fn editor_can_apply(&self) -> bool {
        self.editor().is_some_and(|editor| editor.can_apply())
    }

    async fn try_write(&self, changes: &[FileChange]) -> Result<(), WriteError> {
        let reformatted = self.reformatted_on_save(changes).await;
        let mut on_disk = Vec::new();
        let mut in_buffers = Vec::new();
        let mut were_clean = Vec::new();
        for change in changes.iter().filter(|change| change.before != change.after) {
            let buffer_edit = (self.buffer_edit(change)?)
                .filter(|(edit, is_clean)| !(*is_clean && reformatted.contains(&edit.path)));
            let Some((edit, was_clean)) = buffer_edit else {
                on_disk.push(change.clone());
                continue;
            };
            if was_clean {
                were_clean.push(edit.path.clone());
            }
            in_buffers.push(edit);
        }
        let store = self.store().map_err(WriteError::Store)?;
        block_in_place(|| apply_changes(store, &on_disk))?;
        block_in_place(|| on_disk.iter().for_each(|change| remove_stale_bytecode(&change.path)));
        let Some(editor) = self.editor() else { return Ok(()) };
        if in_buffers.is_empty() {
            return Ok(());
        }
        if let Err(reason) = self.apply(editor.as_ref(), &in_buffers).await {
            let undo = |change: FileChange| FileChange {
                path: change.path,
                before: change.after,
                after: change.before,
            };
            let undone: Vec<_> = on_disk.into_iter().rev().map(undo).collect();
            block_in_place(|| apply_changes(store, &undone))?;
            let message = format!("The editor did not apply the edit: {reason}. Try again.");
            return Err(Error::Failed(message).into());
        }
        let edited = in_buffers.into_iter().map(|edit| edit.path);
        self.edited_buffers.lock().extend(edited.filter(|path| !is_untitled(path)));
        self.save(&were_clean).await;
        Ok(())
    }

    /// The clean documents whose save would write more than was accepted.
    async fn reformatted_on_save(&self, changes: &[FileChange]) -> Vec<PathBuf> {
        let mut clean: Vec<PathBuf> = changes.iter().map(|change| change.path.clone()).collect();
        clean.retain(|path| self.documents.get(path).is_some_and(|document| !document.dirty));
        match self.editor() {
            Some(editor) if !clean.is_empty() => editor.reformats(&clean).await,
            _ => Vec::new(),
        }
    }

    /// Asks the editor to save these documents, if it can, and waits until it has.
    pub(crate) async fn save(&self, paths: &[PathBuf]) {
        let Some(editor) = self.editor() else { return };
        if paths.is_empty() || !editor.can_save() {
            return;
        }
        editor.save(paths).await;
        let is_saved = |documents: &Documents| {
            paths.iter().all(|path| documents.get(path).is_none_or(|open| !open.dirty))
        };
        tokio::time::timeout(EDITOR_TIMEOUT, self.documents.wait_until(is_saved)).await.ok();
    }

    /// The change as an edit to its open document, and whether that is clean. Nothing if it belongs
    /// on disk.
    fn buffer_edit(&self, change: &FileChange) -> Result<Option<(BufferEdit, bool)>> {
        let name = self.roots.display(&change.path);
        let (Some(_), Some(document)) = (self.editor(), self.documents.get(&change.path)) else {
            if is_untitled(&change.path) {
                return Err(Error::Failed(format!("{name} is no longer open in the editor.")));
            }
            return Ok(None);
        };
        let after = self.roots.decode(&change.path, &change.after);
        let is_clean = !document.dirty && !is_untitled(&change.path);
        // Editors even out line ends and misread old encodings, and saving would write that back.
        let survives_saving = |after: &text::Decoded| {
            change.before.bytes().is_some_and(|bytes| {
                text::encodes_back(&document.text, self.roots.raw_file(&change.path, bytes))
            }) && change.before.with_bytes([]) == change.after.with_bytes([])
                && !after.text().contains('\0')
        };
        if is_clean && !(self.editor_can_apply() && after.as_ref().is_some_and(survives_saving)) {
            return Ok(None);
        }
        let (Some(after), true) = (after, self.editor_can_apply()) else {
            return Err(Error::Failed(format!(
                "{name} has unsaved typing, which this change would lose. Save it first."
            )));
        };
        if self.view().entry(&change.path).ok().as_ref() != Some(&change.before) {
            return Err(Error::Failed(format!(
                "{name} changed just now, so nothing was written. Try again."
            )));
        }
        let mark = &document.text[..document.text.len() - text::without_mark(&document.text).len()];
        let after = format!("{mark}{}", after.text());
        let edit = BufferEdit {
            path: change.path.clone(),
            version: document.version,
            before: document.text,
            after,
        };
        if *edit.before == edit.after { Ok(None) } else { Ok(Some((edit, is_clean))) }
    }

    /// Some editors answer "applied" whatever happened, so the documents are watched instead.
    async fn apply(&self, editor: &dyn Editor, edits: &[BufferEdit]) -> Result<(), String> {
        editor.apply(edits).await?;
        let holds = |documents: &Documents, edit: &BufferEdit, wanted: &str| {
            documents
                .get(&edit.path)
                .is_some_and(|open| lines::with_lf(&open.text) == lines::with_lf(wanted))
        };
        let all_arrived =
            |documents: &Documents| edits.iter().all(|edit| holds(documents, edit, &edit.after));
        if tokio::time::timeout(EDITOR_TIMEOUT, self.documents.wait_until(all_arrived))
            .await
            .is_ok()
        {
            return Ok(());
        }
        // The user may have typed on at once. The edit is there if making it again changes nothing.
        let has_edit = |edit: &BufferEdit| {
            let entry = |text: &str| Entry::Absent.with_bytes(lines::with_lf(text).as_bytes());
            self.documents.get(&edit.path).is_some_and(|open| {
                let merged =
                    merge(&entry(&edit.before), &entry(&open.text), &entry(&edit.after), None);
                merged.entry == entry(&open.text)
            })
        };
        if edits.iter().all(has_edit) { Ok(()) } else { Err("the document did not change".into()) }
    }
}
