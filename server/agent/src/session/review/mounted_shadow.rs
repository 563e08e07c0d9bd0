//! A shadow for as long as commands run in it.

use std::io;
use std::sync::atomic::AtomicBool;

use pinion_exec::sandbox::ShadowMounts;
use pinion_workspace::shadow::{InUse, Shadow, Tree};

pub(super) struct MountedShadow {
    /// It comes first, so that it is dropped before the folders that it uses are removed.
    pub files: Files,
    pub in_use: InUse,
    /// A command runs in the foreground, and its files must not change under it.
    pub is_busy: AtomicBool,
}

pub(super) enum Files {
    Overlay(ShadowMounts),
    Copy(Tree),
}

impl MountedShadow {
    /// With `keeps_outside`, what commands write to temporary folders and caches stays in an
    /// overlay too.
    pub fn new(shadow: &mut Shadow, keeps_outside: bool) -> io::Result<MountedShadow> {
        let (files, in_use) = if shadow.is_copy() {
            let (tree, in_use) = shadow.open_copy()?;
            (Files::Copy(tree), in_use)
        } else {
            let (layers, in_use) = shadow.layers()?;
            let outside = shadow.folder().join("outside");
            (
                Files::Overlay(ShadowMounts::mount(
                    layers,
                    keeps_outside,
                    outside,
                    in_use.scratch(),
                )?),
                in_use,
            )
        };
        Ok(MountedShadow { files, in_use, is_busy: AtomicBool::new(false) })
    }

    pub fn tree(&self) -> &Tree {
        match &self.files {
            Files::Overlay(mounts) => mounts.tree(),
            Files::Copy(tree) => tree,
        }
    }

    pub fn refresh(&self) -> io::Result<()> {
        match &self.files {
            Files::Overlay(mounts) => mounts.refresh(),
            Files::Copy(_) => Ok(()),
        }
    }
}
