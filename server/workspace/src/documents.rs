//! The editor's open buffers, by real path, and which of them hold unsaved typing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::broadcast;

use crate::disk::read_disk;
use crate::paths::{Roots, notebook_of};
use crate::position::{self, Encoding, Range};
use crate::stamp::Stamp;
use crate::text::{self, Charset, lines};

const EVENT_BACKLOG: usize = 1024;

/// An open buffer at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    /// Exactly what the editor holds.
    pub text: Arc<str>,
    pub version: i32,
    /// Whether it holds something that was never saved. A buffer that merely lags behind its file
    /// is clean.
    pub dirty: bool,
}

/// One change that the editor reports. With no range it replaces the whole text.
#[derive(Clone, Debug)]
pub struct Change {
    pub range: Option<Range>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DocumentEvent {
    Opened(PathBuf),
    Changed(PathBuf),
    Saved(PathBuf),
    Closed(PathBuf),
}

/// All open buffers. Clones share them. A buffer needs no file: see
/// [`Roots::untitled`].
#[derive(Clone, Debug)]
pub struct Documents {
    buffers: Arc<Mutex<BTreeMap<PathBuf, Buffer>>>,
    events: broadcast::Sender<DocumentEvent>,
    roots: Arc<OnceLock<Roots>>,
    /// The URIs of documents with no file, which their paths are too short to hold.
    uris: Arc<Mutex<BTreeMap<PathBuf, String>>>,
}

#[derive(Debug)]
struct Buffer {
    text: Arc<str>,
    version: i32,
    /// The text when it last agreed with the file, and the file's stamp at that time.
    clean: Option<(Arc<str>, Option<Stamp>)>,
}

impl Default for Documents {
    fn default() -> Documents {
        Documents {
            buffers: Arc::default(),
            roots: Arc::default(),
            uris: Arc::default(),
            events: broadcast::Sender::new(EVENT_BACKLOG),
        }
    }
}

impl Documents {
    pub fn new() -> Documents {
        Documents::default()
    }

    /// From now on, buffers are compared with their files in the encodings of this workspace.
    pub fn use_encodings_of(&self, roots: &Roots) {
        self.roots.get_or_init(|| roots.clone());
    }

    /// Notes which document a path with no file stands for.
    pub fn set_uri(&self, path: &Path, uri: &str) {
        self.uris.lock().insert(path.into(), uri.into());
    }

    pub fn uri_of(&self, path: &Path) -> Option<String> {
        self.uris.lock().get(path).cloned()
    }

    pub fn path_of(&self, uri: &str) -> Option<PathBuf> {
        self.uris.lock().iter().find(|(_, known)| *known == uri).map(|(path, _)| path.clone())
    }

    pub fn open(&self, path: &Path, text: &str, version: i32) {
        let mut buffer = Buffer { text: text.into(), version, clean: None };
        buffer.refresh(path, self.charset_of(path));
        self.buffers.lock().insert(path.into(), buffer);
        self.announce(DocumentEvent::Opened(path.into()));
    }

    /// Applies changes in order. Positions out of range are clamped, and a path that is not open is
    /// ignored.
    pub fn change(
        &self,
        path: &Path,
        version: i32,
        changes: impl IntoIterator<Item = Change>,
        encoding: Encoding,
    ) {
        if let Some(buffer) = self.buffers.lock().get_mut(path) {
            let mut text = buffer.text.to_string();
            for change in changes {
                match change.range {
                    Some(range) => {
                        text.replace_range(position::offsets(&text, range, encoding), &change.text)
                    }
                    None => text = change.text,
                }
            }
            (buffer.text, buffer.version) = (text.into(), version);
            buffer.refresh(path, self.charset_of(path));
        }
        self.announce(DocumentEvent::Changed(path.into()));
    }

    pub fn saved(&self, path: &Path) {
        if let Some(buffer) = self.buffers.lock().get_mut(path) {
            buffer.clean = Some((buffer.text.clone(), Stamp::of(path)));
        }
        self.announce(DocumentEvent::Saved(path.into()));
    }

    pub fn close(&self, path: &Path) {
        self.buffers.lock().remove(path);
        self.announce(DocumentEvent::Closed(path.into()));
    }

    pub fn get(&self, path: &Path) -> Option<Document> {
        self.buffers.lock().get_mut(path).map(|buffer| buffer.refresh(path, self.charset_of(path)))
    }

    /// Every open buffer, in the order of their paths.
    pub fn all(&self) -> Vec<(PathBuf, Document)> {
        self.buffers
            .lock()
            .iter_mut()
            .map(|(path, buffer)| (path.clone(), buffer.refresh(path, self.charset_of(path))))
            .collect()
    }

    /// The buffers with unsaved typing, in the order of their paths. A notebook's cells are left
    /// out, or listings and searches would have each beside its notebook.
    pub fn dirty(&self) -> Vec<(PathBuf, Document)> {
        let mut buffers = self.all();
        buffers.retain(|(path, document)| document.dirty && notebook_of(path).is_none());
        buffers
    }

    /// Events from now on. Each is sent after it has taken effect.
    pub fn subscribe(&self) -> broadcast::Receiver<DocumentEvent> {
        self.events.subscribe()
    }

    /// Returns once `condition` holds. It is tried at once, and again after each event.
    pub async fn wait_until(&self, mut condition: impl FnMut(&Documents) -> bool) {
        let mut events = self.subscribe();
        while !condition(self) {
            // Having missed events is as good a reason to look again as having got one.
            events.recv().await.ok();
        }
    }

    /// The encoding that is configured for a path, if any.
    pub fn charset_of(&self, path: &Path) -> Option<Charset> {
        self.roots.get()?.charset_of(path)
    }

    fn announce(&self, event: DocumentEvent) {
        self.events.send(event).ok();
    }
}

impl Buffer {
    /// Works out whether the buffer is dirty, which LSP never says: typing and a reload from disk
    /// look the same.
    fn refresh(&mut self, path: &Path, configured: Option<Charset>) -> Document {
        let mut dirty = self.clean.as_ref().is_none_or(|(text, _)| *text != self.text);
        if dirty {
            let now = Stamp::of(path);
            let file_may_agree = self.clean.as_ref().is_none_or(|(_, then)| *then != now);
            if file_may_agree
                && read_disk(path).is_ok_and(|file| {
                    file.bytes().is_some_and(|it| shows(&self.text, it, configured))
                })
            {
                self.clean = Some((self.text.clone(), now));
                dirty = false;
            }
        }
        Document { text: self.text.clone(), version: self.version, dirty }
    }
}

/// Whether an editor might show these bytes as this buffer. Editors even out line ends, add a last
/// one, and guess old encodings in their own way.
fn shows(buffer: &str, bytes: &[u8], configured: Option<Charset>) -> bool {
    let buffer = lines::with_lf(text::without_mark(buffer));
    let same = |buffer: &str, file: &str| buffer == file || buffer.strip_suffix('\n') == Some(file);
    let ascii = |text: &str| text.replace(|character: char| !character.is_ascii(), "");
    let raw = String::from_utf8_lossy(bytes);
    let decoded = text::decode_as(bytes, configured);
    let readings = [decoded.as_ref().map_or(&*raw, |file| file.text()), &raw].map(lines::with_lf);
    let is_misreadable = std::str::from_utf8(bytes).is_err() && !buffer.is_ascii();
    readings
        .iter()
        .any(|file| same(&buffer, file) || (is_misreadable && same(&ascii(&buffer), &ascii(file))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_that_shows_its_file_opens_clean() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.txt");
        let cases: [(&[u8], &str, bool); 6] = [
            (b"a\r\nb\n", "a\nb\n", false),
            (b"\xef\xbb\xbfa", "a\n", false),
            (b"caf\xe9\n", "caf\u{fffd}\n", false),
            (b"\xff\xfea\0\n\0", "a\n", false),
            (b"a\n", "a\nb\n", true),
            ("é\n".as_bytes(), "è\n", true),
        ];
        for (bytes, buffer, dirty) in cases {
            std::fs::write(&path, bytes).unwrap();
            let documents = Documents::new();
            documents.open(&path, buffer, 1);
            assert_eq!(documents.get(&path).unwrap().dirty, dirty, "{buffer:?}");
        }
    }

    #[test]
    fn dirtiness_follows_typing_undoing_saving_and_reloading() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.txt");
        let documents = Documents::new();
        let is_dirty = || documents.get(&path).unwrap().dirty;
        let set = |text: &str| {
            documents.change(&path, 2, [Change { range: None, text: text.into() }], Encoding::Utf16)
        };
        documents.open(&path, "one", 1);
        assert!(is_dirty(), "there is no file yet");
        std::fs::write(&path, "one").unwrap();
        documents.saved(&path);
        set("one more");
        assert!(is_dirty());
        set("one");
        assert!(!is_dirty(), "the typing was undone");
        std::fs::write(&path, "changed outside").unwrap();
        assert!(!is_dirty(), "the buffer only lags");
        set("changed outside");
        assert!(!is_dirty(), "the editor reloaded");
    }
}
