//! The place where a turn works: folders, buffers, checkpoints and processes, and the editor if there is one.

mod landing;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use pinion_config::permission::Origin;
use pinion_exec::process::Runner;
use pinion_workspace::checkpoint::History;
use pinion_workspace::copy::PrivateCopy;
use pinion_workspace::documents::Documents;
use pinion_workspace::index::{Index, Patterns};
use pinion_workspace::paths::{ResolvedPath, Roots, is_untitled};
use pinion_workspace::store::Store;
use pinion_workspace::view::View;

use crate::{Editor, Error, Result};
use pinion_config::home::Home;

const UNTITLED_SCHEME: &str = "untitled:";

pub struct Workspace {
    pub roots: Roots,
    pub documents: Documents,
    pub(crate) runner: Runner,
    /// Reached through [`Workspace::index`], which applies the config.
    pub(crate) index: Index,
    /// Present in a private copy.
    pub(crate) origin: Option<Arc<Origin>>,
    home: Home,
    /// Opened on first use, so that a home that can't be written still lets the server start and say so.
    storage: OnceLock<(Store, History)>,
    editor: OnceLock<Arc<dyn Editor>>,
    /// Documents that took an accepted edit and were not saved.
    edited_buffers: Mutex<BTreeSet<PathBuf>>,
    /// One landing at a time, from any conversation.
    landing: tokio::sync::Mutex<()>,
}

impl Workspace {
    pub fn new(home: Home, roots: Roots, documents: Documents) -> Workspace {
        Workspace {
            index: Index::new(roots.clone(), home.workspace_cache_dir(&roots.primary()), Patterns::default()),
            roots,
            documents,
            runner: Runner::new(),
            origin: None,
            home,
            storage: OnceLock::new(),
            editor: OnceLock::new(),
            edited_buffers: Mutex::default(),
            landing: tokio::sync::Mutex::default(),
        }
    }

    pub(crate) fn in_copy(&self, copy: &PrivateCopy) -> Workspace {
        let origin = Origin::new(copy, self.roots.all());
        let workspace = Workspace::new(Home::at(origin.state_folder()), Roots::new(copy.roots()), Documents::new());
        Workspace { origin: Some(Arc::new(origin)), ..workspace }
    }

    /// Only the first editor counts.
    pub fn attach(&self, editor: Arc<dyn Editor>) {
        self.editor.set(editor).ok();
    }

    pub(crate) fn editor(&self) -> Option<&Arc<dyn Editor>> {
        self.editor.get()
    }

    /// The files as the user sees them: unsaved buffers over the disk.
    pub fn view(&self) -> View {
        View::new(self.roots.clone(), self.documents.clone(), Arc::default())
    }

    /// The path that the protocol's `file` stands for.
    pub fn resolve(&self, file: &str) -> Result<ResolvedPath> {
        let path = file.strip_prefix(UNTITLED_SCHEME).map_or_else(|| file.into(), |name| self.roots.untitled(name));
        self.roots.resolve_path(&path).map_err(Error::usage)
    }

    /// The protocol's `file` for a path.
    pub fn file(&self, path: &Path) -> String {
        match path.file_name().filter(|_| is_untitled(path)) {
            Some(name) => format!("{UNTITLED_SCHEME}{}", name.to_string_lossy()),
            None => path.to_string_lossy().into_owned(),
        }
    }

    pub(crate) fn store(&self) -> Result<&Store> {
        Ok(&self.storage()?.0)
    }

    pub(crate) fn history(&self) -> Result<&History> {
        Ok(&self.storage()?.1)
    }

    /// Takes back a write that a kill cut short, before anyone reads the half of it that landed.
    pub(crate) fn recover(&self) {
        if Store::has_unfinished_write(&self.store_dir())
            && let Err(error) = self.storage()
        {
            tracing::warn!("{error}");
        }
    }

    fn store_dir(&self) -> PathBuf {
        self.home.workspace_dir(&self.roots.primary()).join("store")
    }

    fn storage(&self) -> Result<&(Store, History)> {
        if let Some(storage) = self.storage.get() {
            return Ok(storage);
        }
        let store = Store::open(self.store_dir()).map_err(|error| {
            Error::Failed(format!(
                "Can't open the checkpoint store: {error}. Free some space, or set PINION_HOME to a folder that you can write."
            ))
        })?;
        let history = History::new(store.clone(), self.roots.clone(), self.home.folders().into());
        Ok(self.storage.get_or_init(|| (store, history)))
    }

    /// Files whose accepted edits are still only in a buffer, where a command can't see them.
    pub fn unsaved_edits(&self) -> Vec<PathBuf> {
        let mut edited = self.edited_buffers.lock();
        edited.retain(|path| self.documents.get(path).is_some_and(|document| document.dirty));
        edited.iter().cloned().collect()
    }
}
