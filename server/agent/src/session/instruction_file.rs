//! Reading a file that instructs the model: rules, the memory, a skill or a command.

use std::path::{Path, PathBuf};

use pinion_config::permission::Policy;
use pinion_workspace::disk::FileError;
use pinion_workspace::view::View;

/// Whose file it is, which says where a link may lead.
#[derive(Clone)]
pub(crate) enum Owner {
    /// Anywhere.
    User,
    /// To what the model may read in the workspace.
    Workspace,
    /// To any file in this folder that is not denied.
    Repository(PathBuf),
}

/// `None` if there is no such file. The error says why it is not used, and follows the file's name.
pub(crate) fn read(
    view: &View,
    policy: &Policy,
    path: &Path,
    owner: &Owner,
) -> Result<Option<String>, String> {
    if let Err(error) = path.symlink_metadata()
        && view.documents().get(path).is_none()
    {
        return match FileError::from(error) {
            FileError::NotFound => Ok(None),
            error => Err(error.to_string()),
        };
    }
    let file = view.roots().resolve_path(path).map_err(|_| "is a loop of links")?;
    let (is_inside, place) = match owner {
        Owner::User => (true, ""),
        Owner::Workspace => (file.is_inside(), "workspace"),
        Owner::Repository(top) => (file.real().starts_with(top), "repository"),
    };
    if !is_inside {
        return Err(format!("is a link that leads out of the {place}"));
    }
    if !matches!(owner, Owner::User)
        && let Some(why) = policy.denial(&file)
    {
        return Err(format!("is denied: {why}"));
    }
    match view.text(file.real()) {
        Ok(text) => Ok(Some(text)),
        Err(FileError::NotFound) if path.is_symlink() => {
            Err("is a link to a file that does not exist".into())
        }
        Err(FileError::NotFound) => Ok(None),
        Err(FileError::Binary) => Err("is not text: it holds a NUL byte. Save it as UTF-8".into()),
        Err(error) => Err(error.to_string()),
    }
}

/// A folder's entries, in order. There are none if it is missing, or is a file.
pub(crate) fn entries(folder: &Path) -> Result<Vec<PathBuf>, String> {
    match folder.read_dir().map_err(FileError::from) {
        Ok(entries) => {
            let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
            paths.sort();
            Ok(paths)
        }
        Err(FileError::NotFound) => Ok(Vec::new()),
        Err(error) => Err(error.to_string()),
    }
}

/// What the user is told of a file that can't be used.
pub(crate) fn not_used(name: &str, why: &str) -> String {
    format!("{name} {why}. It is not used until you mend that.")
}
