//! The files that a recursive command can reach.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use globset::{Glob, GlobSet};
use ignore::{DirEntry, WalkBuilder, WalkParallel, WalkState};
use parking_lot::Mutex;

use pinion_workspace::paths::real_path;

use super::budget::ITEM;

const MAX_ENTRIES: usize = 500_000;
/// For all the walks of one command together.
const MAX_TOTAL_ENTRIES: usize = 4 * MAX_ENTRIES;
/// Starting a walk's threads takes as long as looking at this many entries.
const ENTRIES_TO_START: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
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

    /// What a copy costs of the judge's budget.
    pub(super) fn cost(&self) -> usize {
        let globs = self.include.iter().chain(&self.exclude).chain(&self.exclude_dirs);
        4 * ITEM + self.root.as_os_str().len() + globs.map(|glob| ITEM + glob.len()).sum::<usize>()
    }

    /// The real paths in reach that are `wanted`: of files, and of wherever a followed link leads.
    /// Sorted.
    ///
    /// `None` when there are too many to look at. `total` counts the entries of a command's walks.
    pub fn find(
        &self,
        total: &mut usize,
        wanted: impl Fn(&Path) -> bool + Sync,
    ) -> Option<Vec<PathBuf>> {
        if *total > MAX_TOTAL_ENTRIES {
            return None;
        }
        let include = set(&self.include);
        let exclude = set(&self.exclude);
        let exclude_dirs = set(&self.exclude_dirs);
        let matches = |set: &Option<GlobSet>, entry: &DirEntry| {
            Some(set.as_ref()?.is_match(entry.file_name()))
        };
        let found = Mutex::new(BTreeSet::new());
        let seen = AtomicUsize::new(0);
        // A linked folder is walked from its real path, so that every path met is real.
        let pending = Mutex::new(vec![real_path(&self.root)]);
        let mut walked = BTreeSet::new();
        let visit = |entry: DirEntry| {
            let is_link = entry.path_is_symlink();
            let path = if is_link { real_path(entry.path()) } else { entry.path().to_owned() };
            let is_dir = if is_link {
                path.is_dir()
            } else {
                entry.file_type().is_some_and(|kind| kind.is_dir())
            };
            let is_left_out = if is_dir {
                matches(&exclude_dirs, &entry) == Some(true)
            } else {
                matches(&exclude, &entry) == Some(true) || matches(&include, &entry) == Some(false)
            };
            if (is_left_out && entry.depth() > 0) || (is_link && !self.follows_links) {
                return WalkState::Skip;
            } else if (!is_dir || is_link) && wanted(&path) {
                found.lock().insert(path.clone());
            }
            if is_link && is_dir {
                pending.lock().push(path);
            }
            if seen.fetch_add(1, Ordering::Relaxed) < MAX_ENTRIES {
                WalkState::Continue
            } else {
                WalkState::Quit
            }
        };
        while let Some(start) = { pending.lock().pop() } {
            if !start.ancestors().any(|dir| walked.contains(dir))
                || self.filters_folders() && !walked.contains(&start)
            {
                self.walker(&start)
                    .run(|| Box::new(|entry| entry.map_or(WalkState::Continue, visit)));
                walked.insert(start);
            }
        }
        let seen = seen.into_inner();
        *total += ENTRIES_TO_START + seen;
        if seen > MAX_ENTRIES {
            return None;
        }
        Some(found.into_inner().into_iter().collect())
    }

    /// Whether a walk may have passed over a folder that a link then leads into.
    fn filters_folders(&self) -> bool {
        self.obeys_ignore_files || self.skips_hidden || !self.exclude_dirs.is_empty()
    }

    fn walker(&self, start: &Path) -> WalkParallel {
        let mut builder = WalkBuilder::new(start);
        builder.standard_filters(self.obeys_ignore_files).hidden(self.skips_hidden);
        if self.obeys_ignore_files {
            builder.add_custom_ignore_filename(".rgignore");
        }
        builder.build_parallel()
    }
}

/// `None` when there is no pattern, or one that programs read in different ways. Either way nothing
/// is filtered out.
fn set(patterns: &[String]) -> Option<GlobSet> {
    let mut globs = Vec::new();
    for pattern in patterns {
        if pattern.contains(['{', '[', '\\', '/']) {
            return None;
        }
        globs.push(Glob::new(pattern).ok()?);
    }
    if globs.is_empty() {
        return None;
    }
    GlobSet::new(globs).ok()
}
