//! What a caller must mount to see a shadow.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::store::at;
use crate::store::path_serde::{self, StoredPath};

/// One overlay file system.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layer {
    /// The real folder, which is the lowest layer, and where a command is to see the overlay.
    #[serde(with = "path_serde")]
    pub target: PathBuf,
    /// Another shadow's upper folder, which lies between.
    middle: Option<StoredPath>,
    #[serde(with = "path_serde")]
    pub upper: PathBuf,
    /// Holds the kernel's work folder and the mount point.
    #[serde(with = "path_serde")]
    scratch: PathBuf,
}

impl Layer {
    /// Makes the folders that the mount needs.
    pub fn create(target: &Path, upper: PathBuf, scratch: PathBuf) -> io::Result<Layer> {
        let layer = Layer { target: target.into(), middle: None, upper, scratch };
        if !layer.upper.exists() {
            fs::create_dir_all(&layer.upper).map_err(at(&layer.upper))?;
            // The overlay shows the upper folder's mode as that of its root.
            fs::set_permissions(
                &layer.upper,
                target.metadata().map_err(at(target))?.permissions(),
            )?;
        }
        for folder in [layer.work(), layer.mount_point()] {
            fs::create_dir_all(&folder).map_err(at(&folder))?;
        }
        Ok(layer)
    }

    pub(super) fn over(self, middle: Option<PathBuf>) -> Layer {
        Layer { middle: middle.map(StoredPath), ..self }
    }

    /// The lower layers, from the top down.
    pub fn lowers(&self) -> Vec<&Path> {
        self.middle.iter().map(|middle| middle.0.as_path()).chain([self.target.as_path()]).collect()
    }

    pub fn work(&self) -> PathBuf {
        self.scratch.join("work")
    }

    pub fn mount_point(&self) -> PathBuf {
        self.scratch.join("merged")
    }
}
