//! Writing changes where the user will see them: through the editor for open documents, and else to disk.

use std::path::PathBuf;
use std::time::Duration;

use pinion_workspace::documents::{DocumentEvent, Documents};
use pinion_workspace::entry::FileChange;
use pinion_workspace::paths::is_untitled;
use pinion_workspace::text::{self, lines};
use pinion_workspace::transaction::apply_changes;
use tokio::task::block_in_place;

use super::Workspace;
use crate::{BufferEdit, Editor, Error, Result};

/// How long an editor gets to show an edit that it says it has applied, or to report a save.
const EDITOR_PATIENCE: Duration = Duration::from_secs(10);

impl Workspace {
    /// Lands all of the changes or none. Each `before` is the path's state in [`Workspace::view`].
    pub(crate) async fn land(&self, changes: &[FileChange]) -> Result<()> {
        let _landing = self.landing.lock().await;
        let could_apply = self.editor_can_apply();
        match self.land_once(changes).await {
            Err(_) if could_apply && !self.editor_can_apply() => self.land_once(changes).await,
            outcome => outcome,
        }
    }

    fn editor_can_apply(&self) -> bool {
        self.editor().is_some_and(|editor| editor.can_apply())
    }

    async fn land_once(&self, changes: &[FileChange]) -> Result<()> {
        let (mut on_disk, mut in_buffers, mut were_clean) = (Vec::new(), Vec::new(), Vec::new());
        for change in changes.iter().filter(|change| change.before != change.after) {
            match self.buffer_edit(change)? {
                Some((edit, was_clean)) => {
                    were_clean.extend(was_clean.then(|| edit.path.clone()));
                    in_buffers.push(edit);
                }
                None => on_disk.push(change.clone()),
            }
        }
        let store = self.store()?;
        block_in_place(|| apply_changes(store, &on_disk)).map_err(Error::failed)?;
        let Some(editor) = self.editor().filter(|_| !in_buffers.is_empty()) else { return Ok(()) };
        if let Err(reason) = self.apply(editor.as_ref(), &in_buffers).await {
            let undo =
                |change: FileChange| FileChange { path: change.path, before: change.after, after: change.before };
            let undone: Vec<_> = on_disk.into_iter().rev().map(undo).collect();
            block_in_place(|| apply_changes(store, &undone)).map_err(Error::failed)?;
            return Err(Error::Failed(format!("The editor did not apply the edit: {reason}. Try again.")));
        }
        let edited = in_buffers.into_iter().map(|edit| edit.path);
        self.edited_buffers.lock().extend(edited.filter(|path| !is_untitled(path)));
        self.save(&were_clean).await;
        Ok(())
    }

    /// Asks the editor to save these documents, if it can, and waits until it has.
    pub(crate) async fn save(&self, paths: &[PathBuf]) {
        let Some(editor) = self.editor().filter(|editor| editor.can_save() && !paths.is_empty()) else { return };
        editor.save(paths).await;
        let is_saved =
            |documents: &Documents| paths.iter().all(|path| documents.get(path).is_none_or(|open| !open.dirty));
        tokio::time::timeout(EDITOR_PATIENCE, self.documents.wait_until(is_saved)).await.ok();
    }

    /// Collects the paths that the editor saves from now until the returned function is called.
    pub(crate) fn watch_saves(&self) -> impl FnOnce() -> Vec<PathBuf> + use<> {
        let saves = std::sync::Arc::new(parking_lot::Mutex::new(Vec::new()));
        let (mut events, noted) = (self.documents.subscribe(), saves.clone());
        let mut latest = self.documents.subscribe();
        let task = tokio::spawn(async move {
            loop {
                match events.recv().await {
                    Ok(DocumentEvent::Saved(path)) => noted.lock().push(path),
                    Err(tokio::sync::broadcast::error::RecvError::Closed) => break,
                    _ => {}
                }
            }
        });
        let task = tokio_util::task::AbortOnDropHandle::new(task);
        move || {
            drop(task);
            let mut saves = std::mem::take(&mut *saves.lock());
            // The task may not have got to the last of them.
            for _ in 0..latest.len() {
                if let Ok(DocumentEvent::Saved(path)) = latest.try_recv() {
                    saves.push(path);
                }
            }
            saves
        }
    }

    /// The change as an edit to its open document, and whether that is clean. Nothing if it belongs on disk.
    fn buffer_edit(&self, change: &FileChange) -> Result<Option<(BufferEdit, bool)>> {
        let name = self.roots.display(&change.path);
        let Some(document) = self.documents.get(&change.path).filter(|_| self.editor().is_some()) else {
            if is_untitled(&change.path) {
                return Err(Error::Failed(format!("{name} is no longer open in the editor.")));
            }
            return Ok(None);
        };
        let after = change.after.bytes().and_then(text::decode);
        let is_clean = !document.dirty && !is_untitled(&change.path);
        // Editors even out line ends and misread old encodings, and saving would write that back.
        let survives_saving = |after: &text::Decoded| {
            change.before.bytes().is_some_and(|bytes| text::encodes_back(&document.text, bytes))
                && change.before.with_bytes([]) == change.after.with_bytes([])
                && !after.text().contains('\0')
        };
        if is_clean && !(self.editor_can_apply() && after.as_ref().is_some_and(survives_saving)) {
            return Ok(None);
        }
        let Some(after) = after.filter(|_| self.editor_can_apply()) else {
            return Err(Error::Failed(format!(
                "{name} has unsaved typing, which this change would lose. Save it first."
            )));
        };
        if self.view().entry(&change.path).ok().as_ref() != Some(&change.before) {
            return Err(Error::Failed(format!("{name} changed just now, so nothing was written. Try again.")));
        }
        let mark = &document.text[..document.text.len() - text::without_mark(&document.text).len()];
        let after = format!("{mark}{}", after.text());
        let edit = BufferEdit { path: change.path.clone(), version: document.version, before: document.text, after };
        Ok((*edit.before != edit.after).then_some((edit, is_clean)))
    }

    /// Some editors answer "applied" whatever happened, so the documents are watched instead.
    async fn apply(&self, editor: &dyn Editor, edits: &[BufferEdit]) -> Result<(), String> {
        editor.apply(edits).await?;
        let holds = |documents: &Documents, edit: &BufferEdit, wanted: &str| {
            documents.get(&edit.path).is_some_and(|open| lines::with_lf(&open.text) == lines::with_lf(wanted))
        };
        let all_arrived = |documents: &Documents| edits.iter().all(|edit| holds(documents, edit, &edit.after));
        if tokio::time::timeout(EDITOR_PATIENCE, self.documents.wait_until(all_arrived)).await.is_ok() {
            return Ok(());
        }
        // The user may have typed on at once. The edit is there if making it again changes nothing.
        let has_edit = |edit: &BufferEdit| {
            let entry = |text: &str| pinion_workspace::entry::Entry::Absent.with_bytes(lines::with_lf(text).as_bytes());
            self.documents.get(&edit.path).is_some_and(|open| {
                let merged =
                    pinion_workspace::merge::merge(&entry(&edit.before), &entry(&open.text), &entry(&edit.after));
                merged.entry == entry(&open.text)
            })
        };
        if edits.iter().all(has_edit) { Ok(()) } else { Err("the document did not change".into()) }
    }
}
