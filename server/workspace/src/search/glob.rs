//! Finding files by their names.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use parking_lot::Mutex;

use super::{First, Scope, SearchError, Source, brief, check_length, join_within_budget};

const MAX_PATHS: usize = 200;
const MAX_BRACES: usize = 32;
const MAX_SUGGESTIONS: usize = 3;
/// A look for a mistyped name gives up after this many files.
const MAX_COMPARED_NAMES: usize = 50_000;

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
        let max_depth =
            (!is_negated && !pattern.contains("**")).then(|| pattern.split('/').count());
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

/// The matching paths, one a line.
pub fn glob(scope: Scope, pattern: &Glob) -> String {
    let found = Mutex::new(First::new(MAX_PATHS));
    scope.each_file(Some(pattern), || {
        |path: &Path, _: Source| {
            if (scope.may_show)(path) {
                found.lock().insert(path.to_path_buf(), ());
            }
        }
    });
    let found = found.into_inner();
    match join_within_budget(found.kept.keys().map(|path| scope.view.roots().display(path))) {
        (_, 0) => {
            "No files match. Ignored folders are searched only if the pattern starts with them."
                .into()
        }
        (text, shown) if shown < found.total => {
            format!("{text}\n[{shown} of {} files. Narrow the pattern.]", found.total)
        }
        (text, _) => text,
    }
}

/// The files that may have been meant by a path that does not exist, likeliest first.
pub fn similar_names(scope: Scope, missing: &Path) -> Vec<PathBuf> {
    let lower =
        |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().to_lowercase();
    let (name, stem, whole) =
        (lower(missing.file_name()), lower(missing.file_stem()), missing.to_string_lossy());
    let enough = scope.cancel.child_token();
    let state = Mutex::new((First::new(MAX_SUGGESTIONS), 0));
    Scope { cancel: &enough, ..scope }.each_file(None, || {
        |path: &Path, _: Source| {
            let other = lower(path.file_name());
            let is_comparable = other.len().abs_diff(name.len()) <= 2;
            let typos = is_comparable
                .then(|| strsim::osa_distance(&name, &other))
                .filter(|it| it * 4 <= name.len().min(8));
            let distance = typos
                .or_else(|| (lower(path.file_stem()) == stem).then_some(2))
                .filter(|_| (scope.may_show)(path));
            let (best, compared) = &mut *state.lock();
            if let Some(distance) = distance {
                best.insert(
                    (
                        distance,
                        strsim::levenshtein(&whole, &path.to_string_lossy()),
                        path.to_path_buf(),
                    ),
                    (),
                );
            }
            *compared += 1;
            if *compared == MAX_COMPARED_NAMES {
                enough.cancel();
            }
        }
    });
    state.into_inner().0.kept.into_keys().map(|(_, _, path)| path).collect()
}
