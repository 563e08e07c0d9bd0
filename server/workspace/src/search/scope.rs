//! The files that a search visits, through all three layers of a view.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use ignore::WalkState;
use tokio_util::sync::CancellationToken;

use super::pattern::Glob;
use crate::entry::Entry;
use crate::view::{MayShow, View};
use crate::walk;

/// Where a search looks, and what it may tell.
#[derive(Clone, Copy)]
pub struct SearchScope<'a> {
    pub view: &'a View,
    /// Real paths of folders or files. One that is named here is searched even if it is ignored.
    pub starts: &'a [PathBuf],
    /// A file that fails this is neither named nor counted.
    pub may_show: MayShow<'a>,
    pub cancel: &'a CancellationToken,
}

/// Where a file's content is.
pub(super) enum Source<'a> {
    Disk,
    Memory(&'a [u8]),
    Link,
}

impl SearchScope<'_> {
    /// Visits each file and link that `filter` lets through. Every thread gets a visitor of its
    /// own. Returns how many folders could not be read.
    pub(super) fn each_file<V: FnMut(&Path, Source) + Send>(
        &self,
        filter: Option<&Glob>,
        new_visitor: impl Fn() -> V,
    ) -> usize {
        let unreadable = &AtomicUsize::new(0);
        let upper = &self.view.upper_entries();
        for start in self.starts {
            let root = &self.view.roots().root_of(start).unwrap_or_else(|| start.clone());
            let is_wanted =
                move |path: &Path| filter.is_none_or(|glob| glob.matches(path, start, root));
            let mut builder = walk::builder(start);
            builder.max_depth(filter.and_then(Glob::max_depth)).build_parallel().run(|| {
                let mut visit = new_visitor();
                Box::new(move |entry| {
                    let cause = entry.as_ref().err().and_then(ignore::Error::io_error);
                    if cause.is_some_and(|cause| cause.kind() != std::io::ErrorKind::NotFound) {
                        unreadable.fetch_add(1, Ordering::Relaxed);
                    }
                    if let Ok(entry) = entry
                        && let Some(kind) =
                            entry.file_type().filter(|kind| kind.is_file() || kind.is_symlink())
                        && is_wanted(entry.path())
                        && !upper.contains_key(entry.path())
                    {
                        visit(
                            entry.path(),
                            if kind.is_file() { Source::Disk } else { Source::Link },
                        );
                    }
                    if self.cancel.is_cancelled() { WalkState::Quit } else { WalkState::Continue }
                })
            });
            let mut rules = builder.build_matchers();
            let mut visitor = None;
            for (path, entry) in upper {
                let Ok(relative) = path.strip_prefix(start) else { continue };
                let is_ignored = path != start
                    && rules.iter_mut().any(|it| it.matched(relative, false).is_ignore());
                if *entry != Entry::Absent && !is_ignored && is_wanted(path) {
                    visitor.get_or_insert_with(&new_visitor)(
                        path,
                        entry.bytes().map_or(Source::Link, Source::Memory),
                    );
                }
            }
        }
        unreadable.load(Ordering::Relaxed)
    }
}
