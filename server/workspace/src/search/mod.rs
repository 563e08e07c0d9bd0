//! Finding files and text through all three layers of a view. Results are sorted and bounded.

mod glob;
mod grep;
mod list;
mod needs;
mod sieve;
mod sieves;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use glob::{Glob, glob, similar_names, split_glob};
pub use grep::grep;
use ignore::WalkState;
pub use list::list_dir;
pub use sieves::Sieves;
use tokio_util::sync::CancellationToken;

use crate::entry::Entry;
use crate::view::View;
use crate::{truncate, walk};

const MAX_RESULT_BYTES: usize = 20 << 10;
const MAX_PATTERN_BYTES: usize = 4096;

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error("The pattern must have from 1 to {MAX_PATTERN_BYTES} bytes.")]
    PatternLength,
    #[error(
        "The pattern is not a valid regular expression: {0}\nPut a backslash before ( [ {{ . * + ? to match them as \
         they are. A match lies within one line, and there is no look-around."
    )]
    Regex(String),
    #[error("The glob is not valid: {0}. Examples: *.rs, src/**/*.{{ts,tsx}}")]
    Glob(String),
}

/// Where a search looks, and what it may tell.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub view: &'a View,
    /// Real paths of folders or files. One that is named here is searched even if it is ignored.
    pub starts: &'a [PathBuf],
    /// A file that fails this is neither named nor counted.
    pub may_show: &'a (dyn Fn(&Path) -> bool + Sync),
    pub cancel: &'a CancellationToken,
}

/// Where a file's content is.
enum Source<'a> {
    Disk,
    Memory(&'a [u8]),
    Link,
}

impl Scope<'_> {
    /// Visits each file and link that `filter` lets through. Every thread gets a visitor of its
    /// own.
    fn each_file<V: FnMut(&Path, Source) + Send>(
        &self,
        filter: Option<&Glob>,
        new_visitor: impl Fn() -> V,
    ) {
        let upper = &self.view.upper_entries();
        for start in self.starts {
            let root = &self.view.roots().root_of(start).unwrap_or_else(|| start.clone());
            let is_wanted =
                move |path: &Path| filter.is_none_or(|glob| glob.matches(path, start, root));
            let mut builder = walk::builder(start);
            builder.max_depth(filter.and_then(Glob::max_depth)).build_parallel().run(|| {
                let mut visit = new_visitor();
                Box::new(move |entry| {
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
            let (mut rules, mut visitor) = (builder.build_matchers(), None);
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
    }
}

/// The first few of many results, in the order of their keys whatever the order in which they
/// arrive.
struct First<K, V> {
    kept: BTreeMap<K, V>,
    limit: usize,
    total: usize,
}

impl<K: Ord, V> First<K, V> {
    fn new(limit: usize) -> First<K, V> {
        First { kept: BTreeMap::new(), limit, total: 0 }
    }

    fn insert(&mut self, key: K, value: V) {
        self.total += usize::from(self.kept.insert(key, value).is_none());
        if self.kept.len() > self.limit {
            self.kept.pop_last();
        }
    }
}

/// As many of the lines as fit in a result, and how many that is.
fn join_within_budget(lines: impl IntoIterator<Item = String>) -> (String, usize) {
    let mut size = 0;
    let fits = |line: &String| {
        size += line.len() + 1;
        size <= MAX_RESULT_BYTES
    };
    let lines: Vec<_> = lines.into_iter().take_while(fits).collect();
    (lines.join("\n"), lines.len())
}

fn check_length(pattern: &str) -> Result<(), SearchError> {
    (1..=MAX_PATTERN_BYTES).contains(&pattern.len()).then_some(()).ok_or(SearchError::PatternLength)
}

fn brief(error: impl ToString) -> String {
    truncate::head_and_tail(&error.to_string(), 400).into()
}
