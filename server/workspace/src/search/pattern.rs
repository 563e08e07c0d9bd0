//! Glob patterns, as searches take them.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::error::{SearchError, brief, check_length};

const MAX_BRACES: usize = 32;

/// A pattern of paths. One without a `/` matches a file's name at any depth, and a leading `!`
/// turns it around.
#[derive(Debug)]
pub struct Glob {
    set: GlobSet,
    is_negated: bool,
    /// Whether a path may also match from its workspace root, and not only from where the search
    /// starts.
    from_root: bool,
    max_depth: Option<usize>,
}

impl Glob {
    /// A pattern for paths below the start of a search.
    pub fn new(pattern: &str) -> Result<Glob, SearchError> {
        check_length(pattern)?;
        if pattern.matches('{').count() > MAX_BRACES {
            return Err(SearchError::Glob(format!(
                "it has more than {MAX_BRACES} pairs of braces"
            )));
        }
        let (is_negated, pattern) =
            pattern.strip_prefix('!').map_or((false, pattern), |rest| (true, rest));
        let anywhere = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let below = if pattern.ends_with('/') { "**" } else { "" };
        let pattern = [anywhere, pattern.trim_start_matches("./"), below].concat();
        let invalid = |error: globset::Error| SearchError::Glob(brief(error.kind()));
        let glob = GlobBuilder::new(&pattern)
            .literal_separator(true)
            .empty_alternates(true)
            .build()
            .map_err(invalid)?;
        let set = GlobSetBuilder::new().add(glob).build().map_err(invalid)?;
        let max_depth = if is_negated || pattern.contains("**") {
            None
        } else {
            Some(pattern.split('/').count())
        };
        Ok(Glob { set, is_negated, from_root: false, max_depth })
    }

    /// A pattern for paths below the start of a search, or below the root that holds it.
    pub fn filter(pattern: &str) -> Result<Glob, SearchError> {
        Ok(Glob { from_root: true, ..Glob::new(pattern)? })
    }

    pub(super) fn max_depth(&self) -> Option<usize> {
        self.max_depth
    }

    pub(super) fn matches(&self, path: &Path, start: &Path, root: &Path) -> bool {
        let from = |base| path.strip_prefix(base).is_ok_and(|relative| self.set.is_match(relative));
        (from(start) || (self.from_root && from(root))) != self.is_negated
    }
}

/// Splits a pattern into the folder that it plainly starts with, if any, and a pattern for what is
/// below that.
pub fn split_glob(pattern: &str) -> (Option<&str>, String) {
    let plain = &pattern[..pattern.find(['*', '?', '[', '{', '!']).unwrap_or(pattern.len())];
    match plain.rfind('/').map(|slash| pattern.split_at(slash + 1)) {
        Some((folder, "")) => (Some(folder), "**".into()),
        Some((folder, rest)) => (Some(folder), format!("./{rest}")),
        None => (None, pattern.into()),
    }
}
