//! The workspace as the agent sees it: the proposal, over unsaved buffers, over the disk.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::documents::Documents;
use crate::entry::{Entry, Overlay};
use crate::paths::{Roots, real_path};
use crate::{text, truncate};

/// The largest file that is held in memory whole, as an edit needs it.
pub const MAX_FILE_BYTES: u64 = 32 << 20;
const MAX_LINKS: usize = 40;

/// Why a path has no content to give. Each message is worded to follow the path's name.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("does not exist")]
    NotFound,
    #[error("is a folder")]
    Folder,
    #[error("is a pipe, socket or device, not a regular file")]
    Special,
    #[error("is {}, over the limit of {}", truncate::size(*.0), truncate::size(MAX_FILE_BYTES))]
    TooLarge(u64),
    #[error("is a binary file")]
    Binary,
    #[error("can't be read: {0}")]
    Io(io::Error),
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> FileError {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => FileError::NotFound,
            _ => FileError::Io(error),
        }
    }
}

/// All paths that a view takes are absolute, with the links in their folders followed.
#[derive(Clone, Debug)]
pub struct View {
    roots: Roots,
    documents: Documents,
    overlay: Arc<Overlay>,
}

impl View {
    pub fn new(roots: Roots, documents: Documents, overlay: Arc<Overlay>) -> View {
        View { roots, documents, overlay }
    }

    /// A view with no editor and no proposal.
    pub fn of_disk(roots: Roots) -> View {
        View::new(roots, Documents::new(), Arc::default())
    }

    pub fn roots(&self) -> &Roots {
        &self.roots
    }

    pub fn documents(&self) -> &Documents {
        &self.documents
    }

    pub fn overlay(&self) -> &Overlay {
        &self.overlay
    }

    /// The state of a path. A link is not followed. An unsaved buffer gives the bytes that saving
    /// it would write.
    pub fn entry(&self, path: &Path) -> Result<Entry, FileError> {
        self.upper_entry(path).map_or_else(|| read_disk(path), Ok)
    }

    /// The state of a path where the proposal or an unsaved buffer hides the disk.
    pub fn upper_entry(&self, path: &Path) -> Option<Entry> {
        self.overlay.get(path).cloned().or_else(|| {
            let document = self.documents.get(path).filter(|document| document.dirty)?;
            Some(buffer_entry(path, &document.text))
        })
    }

    /// Every path where the proposal or an unsaved buffer hides the disk.
    pub fn upper_entries(&self) -> Overlay {
        let buffers = self
            .documents
            .dirty()
            .into_iter()
            .map(|(path, it)| (buffer_entry(&path, &it.text), path));
        buffers.map(|(entry, path)| (path, entry)).chain(Overlay::clone(&self.overlay)).collect()
    }

    /// A file's text, with its line ends as they are. Links on disk are followed.
    pub fn text(&self, path: &Path) -> Result<String, FileError> {
        let mut path = PathBuf::from(path);
        for _ in 0..MAX_LINKS {
            match self.entry(&path)? {
                Entry::File { bytes, .. } => {
                    return Ok(text::decode(&bytes).ok_or(FileError::Binary)?.into_text());
                }
                Entry::Link(_) if !self.overlay.contains_key(&path) => path = real_path(&path),
                // Permission was judged without knowing where a link that is only proposed leads.
                Entry::Link(_) | Entry::Absent => break,
            }
        }
        Err(FileError::NotFound)
    }
}

/// The state of a path on disk. A link is not followed, and nothing but a regular file is opened.
pub fn read_disk(path: &Path) -> Result<Entry, FileError> {
    let metadata = match path.symlink_metadata().map_err(FileError::from) {
        Err(FileError::NotFound) => return Ok(Entry::Absent),
        other => other?,
    };
    if metadata.is_symlink() {
        return Ok(Entry::Link(fs::read_link(path)?));
    } else if metadata.len() > MAX_FILE_BYTES {
        return Err(FileError::TooLarge(metadata.len()));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    open_regular(path, &metadata)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(FileError::TooLarge(bytes.len() as u64));
    }
    Ok(Entry::File { bytes: bytes.into(), mode: mode(&metadata) })
}

pub(crate) fn open_regular(path: &Path, metadata: &Metadata) -> Result<File, FileError> {
    match metadata.file_type() {
        kind if kind.is_file() => Ok(open(path)?),
        kind if kind.is_dir() => Err(FileError::Folder),
        _ => Err(FileError::Special),
    }
}

/// Opens a file without waiting, should a pipe have taken its place since it was looked at.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    options.read(true).open(path)
}

#[cfg(unix)]
pub(crate) fn mode(metadata: &Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o7777
}

#[cfg(not(unix))]
pub(crate) fn mode(_: &Metadata) -> u32 {
    Entry::DEFAULT_MODE
}

/// The buffer in its file's encoding, or in UTF-8 where that would not read back as the same text.
fn buffer_entry(path: &Path, buffer: &str) -> Entry {
    let buffer = text::without_mark(buffer);
    let file = read_disk(path).unwrap_or(Entry::Absent);
    let encoded = file.bytes().and_then(text::decode).and_then(|decoded| decoded.encode(buffer));
    let faithful =
        encoded.filter(|bytes| text::decode(bytes).is_some_and(|decoded| decoded.text() == buffer));
    file.with_bytes(faithful.unwrap_or_else(|| buffer.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_proposal_hides_a_buffer_which_hides_the_disk() {
        let folder = tempfile::tempdir().unwrap();
        let roots = Roots::new(vec![folder.path().into()]);
        let path = roots.primary().join("a.txt");
        fs::write(&path, b"caf\xe9\n").unwrap();
        let view = View::of_disk(roots.clone());
        assert_eq!(view.text(&path).unwrap(), "café\n");

        view.documents().open(&path, "café\ntyped\n", 1);
        assert_eq!(view.entry(&path).unwrap().bytes().unwrap(), b"caf\xe9\ntyped\n");

        let proposal = Overlay::from([(path.clone(), Entry::Absent)]);
        let view = View::new(roots.clone(), view.documents().clone(), proposal.into());
        assert!(matches!(view.text(&path), Err(FileError::NotFound)));
        assert!(matches!(view.entry(&roots.primary()), Err(FileError::Folder)));
    }
}
