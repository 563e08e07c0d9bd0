//! What the file tools share: resolving paths, searching, and explaining failures.

use std::path::{Path, PathBuf};

use pinion_workspace::entry::Entry;
use pinion_workspace::paths::ResolvedPath;
use pinion_workspace::search;
use pinion_workspace::view::FileError;

use super::{Call, ToolError};
use crate::turn::Scope;
use pinion_config::permission::Effect;

/// Resolves a path as it will be once the proposal has landed, which may have removed a link.
pub(super) fn resolve(scope: &Scope, written: &str) -> Result<ResolvedPath, ToolError> {
    let path = scope.roots().resolve(written)?;
    Ok(if scope.view.overlay().contains_key(path.named()) { scope.roots().link_itself(&path) } else { path })
}

/// Resolves the path of something to move or delete. If it is a link, that is the link and not its target.
pub(super) fn resolve_itself(scope: &Scope, written: &str) -> Result<ResolvedPath, ToolError> {
    Ok(scope.roots().link_itself(&scope.roots().resolve(written)?))
}

/// Resolves the path of a file to make.
pub(super) fn resolve_new(scope: &Scope, written: &str) -> Result<ResolvedPath, ToolError> {
    if written.ends_with(['/', '\\']) {
        return Err("That path names a folder. Give the whole path of the file; its folders are made for you.".into());
    }
    resolve(scope, written)
}

/// An edit shows the model parts of the file, so it needs leave to read as well.
pub(super) fn edit_effects(path: &ResolvedPath) -> Vec<Effect> {
    vec![Effect::Write(path.clone()), Effect::Read(path.clone())]
}

pub(super) fn with_search<T>(call: &Call, starts: &[PathBuf], search: impl FnOnce(search::Scope) -> T) -> T {
    let may_show = |path: &Path| call.policy.may_show(path);
    search(search::Scope { view: &call.view, starts, may_show: &may_show, cancel: &call.cancel })
}

/// Whether a path is on disk, or the proposal or a buffer puts something at or under it.
pub(super) fn exists(call: &Call, path: &Path) -> bool {
    path.exists() || call.view.upper_entries().iter().any(|(at, entry)| at.starts_with(path) && *entry != Entry::Absent)
}

pub(super) fn explain(call: &Call, path: &Path, error: FileError) -> ToolError {
    let advice = match error {
        FileError::NotFound => {
            let similar = with_search(call, &call.roots().outermost(), |scope| search::similar_names(scope, path));
            match similar.iter().map(|path| call.display(path)).collect::<Vec<_>>() {
                names if names.is_empty() => "Find it with glob or list_dir.".into(),
                names => format!("Did you mean {}?", names.join(" or ")),
            }
        }
        FileError::Folder => "Use list_dir to see it, and run_command to move or delete it.".into(),
        FileError::Special | FileError::TooLarge(_) | FileError::Binary => "Use run_command for it.".into(),
        FileError::Io(_) => "Check the path and its permissions.".to_string(),
    };
    format!("{} {error}. {advice}", call.display(path)).into()
}
