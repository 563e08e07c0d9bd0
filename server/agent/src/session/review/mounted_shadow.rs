//! A shadow for as long as it is mounted.

use std::io;
use std::sync::atomic::AtomicBool;

use pinion_exec::sandbox::ShadowMounts;
use pinion_workspace::shadow::{InUse, Shadow};

pub(super) struct MountedShadow {
    /// It comes first, so that it is dropped before the folders that it uses are removed.
    pub mounts: ShadowMounts,
    pub in_use: InUse,
    /// A command runs in the foreground, and its files must not change under it.
    pub is_busy: AtomicBool,
}

impl MountedShadow {
    /// With `keeps_outside`, what commands write to temporary folders and caches stays in the shadow too.
    pub fn new(shadow: &mut Shadow, keeps_outside: bool) -> io::Result<MountedShadow> {
        let (layers, in_use) = shadow.layers()?;
        let mounts = ShadowMounts::mount(
            layers,
            keeps_outside,
            shadow.folder().join("outside"),
            in_use.scratch(),
        )?;
        Ok(MountedShadow { mounts, in_use, is_busy: AtomicBool::new(false) })
    }
}
