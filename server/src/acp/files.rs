//! The client's file system as the core's editor. ACP reports no typing, so buffers are read when
//! they are needed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use pinion_agent::{BufferEdit, Editor};
use pinion_workspace::documents::{Change, Documents};
use pinion_workspace::paths::real_path;
use pinion_workspace::position::Encoding;
use pinion_workspace::text;
use tokio::time::timeout;

use super::{Connection, acp};

const MAX_BYTES: u64 = 4 << 20;
const READ_PATIENCE: Duration = Duration::from_secs(10);
/// A client may format the file as it saves.
const WRITE_PATIENCE: Duration = Duration::from_secs(60);

pub struct ClientFiles {
    connection: Connection,
    abilities: acp::FileSystemCapabilities,
    documents: Documents,
    /// The folder as the client names it, and with its links followed.
    root: (PathBuf, PathBuf),
    /// Each request names a session, though all of a folder's sessions share its buffers.
    session: Mutex<acp::SessionId>,
}

impl ClientFiles {
    pub fn new(
        connection: Connection,
        abilities: acp::FileSystemCapabilities,
        documents: Documents,
        cwd: &Path,
    ) -> Self {
        let root = (cwd.into(), real_path(cwd));
        let session = Mutex::new(acp::SessionId::new(""));
        ClientFiles { connection, abilities, documents, root, session }
    }

    pub fn speak_for(&self, session: acp::SessionId) {
        *self.session.lock() = session;
    }

    /// The path by which the client knows a file.
    pub fn client_path(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        self.root.0.join(path.strip_prefix(&self.root.1).unwrap_or(path))
    }

    /// Frees the buffers that only repeat their files.
    pub fn forget_clean(&self) {
        self.documents
            .all()
            .iter()
            .filter(|(_, open)| !open.dirty)
            .for_each(|(path, _)| self.documents.close(path));
    }

    async fn read(&self, path: &Path) -> Option<String> {
        let is_small = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_BYTES);
        if !self.abilities.read_text_file || !is_small || !path.starts_with(&self.root.1) {
            return None;
        }
        text::decode_as(&tokio::fs::read(path).await.ok()?, self.documents.charset_of(path))?;
        let request =
            acp::ReadTextFileRequest::new(self.session.lock().clone(), self.client_path(path));
        Some(
            timeout(READ_PATIENCE, self.connection.send_request(request).block_task())
                .await
                .ok()?
                .ok()?
                .content,
        )
    }

    async fn write(&self, path: &Path, text: &str) -> Result<(), String> {
        let on_disk = tokio::fs::read(path).await.ok();
        let request = acp::WriteTextFileRequest::new(
            self.session.lock().clone(),
            self.client_path(path),
            text,
        );
        let written =
            timeout(WRITE_PATIENCE, self.connection.send_request(request).block_task()).await;
        written.map_err(|_| "it did not answer")?.map_err(|error| error.message)?;
        self.hold(path, text.into());
        if tokio::fs::read(path).await.ok() != on_disk {
            self.documents.saved(path);
        }
        Ok(())
    }

    /// An unchanged text is left alone, so that a buffer that lags behind its file is not taken for
    /// typing.
    fn hold(&self, path: &Path, text: String) {
        match self.documents.get(path) {
            Some(open) if *open.text == *text => {}
            Some(open) => self.documents.change(
                path,
                open.version.wrapping_add(1),
                [Change { range: None, text }],
                Encoding::Utf16,
            ),
            None => self.documents.open(path, &text, 0),
        }
    }
}

#[async_trait]
impl Editor for ClientFiles {
    async fn apply(&self, edits: &[BufferEdit]) -> Result<(), String> {
        // A write replaces the whole buffer, so it must not go over what was typed since the last
        // read.
        for edit in edits {
            self.refresh(std::slice::from_ref(&edit.path)).await;
            if self.documents.get(&edit.path).is_none_or(|open| open.text != edit.before) {
                return Err(format!("{} changed just now", edit.path.display()));
            }
        }
        for (index, edit) in edits.iter().enumerate() {
            if let Err(reason) = self.write(&edit.path, &edit.after).await {
                for written in &edits[..index] {
                    self.write(&written.path, &written.before).await.ok();
                }
                return Err(reason);
            }
        }
        Ok(())
    }

    fn can_apply(&self) -> bool {
        self.abilities.write_text_file
    }

    async fn refresh(&self, paths: &[PathBuf]) {
        for path in paths.iter().collect::<std::collections::BTreeSet<_>>() {
            match self.read(path).await {
                Some(text) => self.hold(path, text),
                None => self.documents.close(path),
            }
        }
    }
}
