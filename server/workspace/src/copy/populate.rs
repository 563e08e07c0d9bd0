//! Fills a copy with the user's files, and gives it their installed dependencies.
//!
//! Small ignored folders are copied too. A large folder of dependencies becomes a real folder of
//! links, one for each package, so that new packages and caches go into the copy. Other large
//! folders are left out, but for build caches.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::layout::Layout;
use crate::disk;
use crate::paths::normalise;
use crate::snapshot::{Item, Snapshot};
use crate::store::{at, format};
use crate::transaction::platform;

/// The most that is copied of dependencies, and again of other ignored folders.
const MAX_ENTRIES: usize = 2_000;
const MAX_BYTES: u64 = 32 << 20;
const DEPENDENCY_FOLDERS: [&str; 7] =
    ["node_modules", "vendor", "deps", "bower_components", "Pods", ".yarn", ".bundle"];
/// The dot folders of `node_modules` that hold packages. The others are caches.
const PACKAGE_STORES: [&str; 4] = [".pnpm", ".store", ".bun", ".prisma"];

/// What the copy uses of the user's workspace.
#[derive(Default)]
pub(super) struct Shared {
    pub folders: Vec<PathBuf>,
    /// The copy's own versions of what Python has installed as editable.
    pub python_sources: Vec<PathBuf>,
}

pub(super) fn populate(
    snapshot: &Snapshot,
    layout: &Layout,
    excluded: &[PathBuf],
) -> io::Result<Shared> {
    let mut ignored = Vec::new();
    for (path, item) in snapshot.items() {
        match item {
            Item::IgnoredFolder => ignored.push(path),
            Item::Folder | Item::File | Item::Link => copy_one(&path, layout)?,
        }
    }
    // One that is there already holds a root of its own.
    ignored.retain(|path| {
        !excluded.iter().any(|own| own.starts_with(path)) && !layout.place(path).exists()
    });
    let mut shared = Shared::default();
    let mut is_seeded = false;
    for cache in ignored.iter().filter(|path| !is_dependency_folder(path)) {
        is_seeded |= crate::shadow::seed_cache(cache, &layout.place(cache));
    }
    if is_seeded {
        let now = SystemTime::now();
        for (path, _) in snapshot.items().filter(|(_, item)| *item == Item::File) {
            // One that has vanished was not copied.
            let _ = File::open(layout.place(&path)).and_then(|file| file.set_modified(now));
        }
    }
    for environment in ignored.extract_if(.., |path| path.join("pyvenv.cfg").exists()) {
        link_children(&environment, layout)?;
        let sources = crate::shadow::editable_sources(&environment);
        shared.python_sources.extend(sources.iter().filter_map(|source| layout.to_copy(source)));
        shared.folders.push(environment);
    }

    let dependencies: Vec<_> = ignored.extract_if(.., |path| has_dependency_name(path)).collect();
    // All or none: with a mix, one package could be loaded twice, from the copy and through a link.
    if let Some(paths) = Allowance::new().take(&dependencies) {
        paths.iter().try_for_each(|path| copy_one(path, layout))?;
    } else {
        dependencies.iter().try_for_each(|folder| link_children(folder, layout))?;
        shared.folders.extend(dependencies);
    }
    let mut allowance = Allowance::new();
    // The other caches name their own place, and so would lead a build back to the user's folder.
    let is_cache = |path: &PathBuf| {
        path.ends_with("__pycache__")
            || ["CACHEDIR.TAG", "CMakeCache.txt"].iter().any(|name| path.join(name).exists())
    };
    for folder in ignored.into_iter().filter(|path| !is_cache(path)) {
        allowance
            .take(&[folder])
            .unwrap_or_default()
            .iter()
            .try_for_each(|path| copy_one(path, layout))?;
    }
    Ok(shared)
}

fn has_dependency_name(path: &Path) -> bool {
    DEPENDENCY_FOLDERS.iter().any(|name| path.ends_with(name))
}

pub(super) fn is_dependency_folder(path: &Path) -> bool {
    has_dependency_name(path) || path.join("pyvenv.cfg").exists()
}

#[derive(Clone, Copy)]
struct Allowance {
    entries: usize,
    bytes: u64,
}

impl Allowance {
    fn new() -> Allowance {
        Allowance { entries: MAX_ENTRIES, bytes: MAX_BYTES }
    }

    /// Every path in the folders, parents first, if they all fit.
    fn take(&mut self, folders: &[PathBuf]) -> Option<Vec<PathBuf>> {
        let mut left = *self;
        let mut paths = Vec::new();
        for entry in folders
            .iter()
            .flat_map(|it| crate::walk::builder(it).standard_filters(false).build())
            .flatten()
        {
            left.entries = left.entries.checked_sub(1)?;
            left.bytes =
                left.bytes.checked_sub(entry.metadata().map_or(0, |metadata| metadata.len()))?;
            paths.push(entry.into_path());
        }
        *self = left;
        Some(paths)
    }
}

/// Copies a file or a link, or makes a folder. What has vanished or can't be read is passed over.
fn copy_one(from: &Path, layout: &Layout) -> io::Result<()> {
    let to = layout.place(from);
    let copied = from.symlink_metadata().and_then(|metadata| {
        if metadata.is_dir() {
            fs::create_dir_all(&to)
        } else if metadata.is_symlink() {
            platform::symlink(&retarget(from, fs::read_link(from)?, layout), &to)
        } else if metadata.is_file() {
            let mut source = disk::open(from)?;
            let mut copy = File::create_new(&to)?;
            io::copy(&mut source, &mut copy)?;
            // Build tools compare times, and must not take old output for new.
            copy.set_modified(metadata.modified()?)?;
            platform::set_mode(&to, disk::mode(&metadata))
        } else {
            Ok(())
        }
    });
    match copied {
        Err(error)
            if format::is_missing(&error) || error.kind() == io::ErrorKind::PermissionDenied =>
        {
            Ok(())
        }
        result => result.map_err(at(&to)),
    }
}

/// A link into the workspace leads into the copy, as a monorepo's packages must. Any other leads
/// where it did.
fn retarget(link: &Path, target: PathBuf, layout: &Layout) -> PathBuf {
    let absolute = normalise(&link.with_file_name(&target));
    match layout.to_copy(&absolute) {
        Some(copied) if normalise(&layout.place(link).with_file_name(&target)) == copied => target,
        Some(copied) => copied,
        None => absolute,
    }
}

/// Makes a real folder whose subfolders are links to the user's. npm's scopes and `.bin` are real
/// folders too.
fn link_children(folder: &Path, layout: &Layout) -> io::Result<()> {
    copy_one(folder, layout)?;
    let is_npm = folder.ends_with("node_modules");
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        let name = entry.file_name().to_string_lossy().into_owned();
        if !entry.file_type()?.is_dir() {
            copy_one(&path, layout)?;
        } else if is_npm && (name.starts_with('@') || name == ".bin") {
            link_children(&path, layout)?;
        } else if !is_npm || !name.starts_with('.') || PACKAGE_STORES.contains(&name.as_str()) {
            let link = layout.place(&path);
            platform::symlink(&path, &link).map_err(at(&link))?;
        }
    }
    Ok(())
}
