//! The files that a recursive command can reach.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use globset::{Glob, GlobSet};
use ignore::{WalkBuilder, WalkState};
use parking_lot::Mutex;

use crate::paths::real_path;

const MAX_ENTRIES: usize = 500_000;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tree {
    pub root: PathBuf,
    /// Globs over file names. When there are any, a file must match one.
    pub(super) include: Vec<String>,
    pub(super) exclude: Vec<String>,
    pub(super) exclude_dirs: Vec<String>,
    pub(super) obeys_ignore_files: bool,
    pub(super) skips_hidden: bool,
    pub(super) follows_links: bool,
}

impl Tree {
    pub fn all_of(root: PathBuf) -> Self {
        Self { root, ..Self::default() }
    }

    /// The real paths in reach that are `wanted`: of files, and of wherever a followed link leads. Sorted.
    ///
    /// `None` when there are too many to look at.
    pub fn find(&self, wanted: impl Fn(&Path) -> bool + Sync) -> Option<Vec<PathBuf>> {
        let (include, exclude, exclude_dirs) = (set(&self.include), set(&self.exclude), set(&self.exclude_dirs));
        let mut builder = WalkBuilder::new(real_path(&self.root));
        builder.standard_filters(self.obeys_ignore_files).hidden(self.skips_hidden).follow_links(self.follows_links);
        if self.obeys_ignore_files {
            builder.add_custom_ignore_filename(".rgignore");
        }
        let excludes = |set: &Option<GlobSet>, name: &Path| set.as_ref().is_some_and(|set| set.is_match(name));
        let (found, seen) = (Mutex::new(Vec::new()), AtomicUsize::new(0));
        builder.build_parallel().run(|| {
            Box::new(|entry| {
                let Ok(entry) = entry else { return WalkState::Continue };
                if seen.fetch_add(1, Ordering::Relaxed) > MAX_ENTRIES {
                    return WalkState::Quit;
                }
                let (name, is_dir) =
                    (Path::new(entry.file_name()), entry.file_type().is_some_and(|kind| kind.is_dir()));
                let is_link = entry.path_is_symlink();
                let is_skipped = match is_dir {
                    _ if entry.depth() == 0 => false,
                    true => excludes(&exclude_dirs, name),
                    false => excludes(&exclude, name) || include.as_ref().is_some_and(|set| !set.is_match(name)),
                };
                if is_skipped || (is_link && !self.follows_links) {
                    return WalkState::Skip;
                }
                // Under a linked folder, the walker's path is not the real one either.
                let real = (self.follows_links).then(|| real_path(entry.path()));
                let path = real.as_deref().unwrap_or(entry.path());
                if (!is_dir || is_link) && wanted(path) {
                    found.lock().push(path.to_owned());
                    return WalkState::Skip;
                }
                WalkState::Continue
            })
        });
        let mut found = found.into_inner();
        found.sort();
        found.dedup();
        (seen.into_inner() <= MAX_ENTRIES).then_some(found)
    }
}

/// `None` when there is no pattern, or one that programs read in different ways. Either way nothing is filtered out.
fn set(patterns: &[String]) -> Option<GlobSet> {
    let globs =
        patterns.iter().map(|pattern| Glob::new(pattern).ok().filter(|_| !pattern.contains(['{', '[', '\\', '/'])));
    GlobSet::new(globs.collect::<Option<Vec<_>>>()?).ok().filter(|set| !set.is_empty())
}
