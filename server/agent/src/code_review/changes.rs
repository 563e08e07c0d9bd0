//! The files that differ in a range, and their texts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pinion_workspace::disk::FileError;
use pinion_workspace::entry::Entry;
use pinion_workspace::syntax::Language;
use pinion_workspace::view::View;
use pinion_workspace::{text, truncate};

use super::Repository;
use super::range::{End, Range};
use super::repository::{MAX_FILE_BYTES, Objects};
use crate::error::Result;
use pinion_config::permission::Policy;

const ABSENT: &str = "000000";
const LINK: &str = "120000";
const SUBMODULE: &str = "160000";
const LOCK_FILES: [&str; 12] = [
    "Cargo.lock",
    "Gemfile.lock",
    "Pipfile.lock",
    "bun.lock",
    "composer.lock",
    "flake.lock",
    "go.sum",
    "package-lock.json",
    "pnpm-lock.yaml",
    "poetry.lock",
    "uv.lock",
    "yarn.lock",
];

/// A file that git says may differ.
pub(super) struct Listed {
    pub path: PathBuf,
    /// Differs after a rename.
    pub old_path: PathBuf,
    old: Side,
    new: Side,
}

struct Side {
    mode: String,
    /// `None` where the file is read from the workspace.
    object: Option<String>,
}

/// A text file's change. Both texts have `\n` line ends, since git may convert them on the way to
/// the disk.
pub(super) struct Change {
    pub path: PathBuf,
    /// Its name, and what happened to it.
    pub heading: String,
    pub old: String,
    pub new: String,
}

pub(super) enum Loaded {
    Text(Change),
    Same,
    /// Why there is no text to show.
    Skipped(String),
}

pub(super) fn list(repository: &Repository, range: &Range, view: &View) -> Result<Vec<Listed>> {
    let options = ["--raw", "-z", "--no-abbrev", "--find-renames", "--ignore-submodules=dirty"];
    let (command, ends): (&[&str], &[&str]) = match &range.new {
        End::Commit(new) => (&["diff-tree", "-r"], &[range.old.as_str(), new.as_str()]),
        End::Staged => (&["diff-index", "--cached"], &[range.old.as_str()]),
        End::Working | End::Tracked => (&["diff-index"], &[range.old.as_str()]),
    };
    let raw = repository.read(&[command, &options[..], ends, &["--"][..]].concat())?;
    let is_in_workspace = matches!(range.new, End::Working | End::Tracked);
    let mut fields = raw.split('\0');
    let mut files = BTreeMap::new();
    while let (Some(summary), Some(old_name)) = (fields.next(), fields.next()) {
        let words: Vec<&str> = summary.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_object, new_object, status] = words[..] else { break };
        let name =
            if status.starts_with('R') { fields.next().unwrap_or(old_name) } else { old_name };
        let old = Side { mode: old_mode.into(), object: Some(old_object.into()) };
        let new = Side {
            mode: new_mode.into(),
            object: if is_in_workspace { None } else { Some(new_object.into()) },
        };
        let path = repository.path_of(name);
        files.insert(
            path.clone(),
            Listed { path, old_path: repository.path_of(old_name), old, new },
        );
    }
    if range.new == End::Working {
        add_unknown_to_git(repository, range, view, &mut files)?;
    }
    Ok(files.into_values().collect())
}

/// Adds untracked files, and those that differ only in the editor.
fn add_unknown_to_git(
    repository: &Repository,
    range: &Range,
    view: &View,
    files: &mut BTreeMap<PathBuf, Listed>,
) -> Result<()> {
    let listed = |path: &Path, old_mode: &str, object: Option<String>, new_mode: &str| Listed {
        path: path.into(),
        old_path: path.into(),
        old: Side { mode: old_mode.into(), object },
        new: Side { mode: new_mode.into(), object: None },
    };
    for name in repository
        .read(&["ls-files", "-z", "--others", "--exclude-standard"])?
        .split_terminator('\0')
    {
        let path = repository.path_of(name.trim_end_matches('/'));
        files.entry(path.clone()).or_insert_with(|| listed(&path, ABSENT, None, "100644"));
    }
    for (path, _) in
        view.documents().dirty().into_iter().filter(|(path, _)| path.starts_with(repository.top()))
    {
        let entry = repository.ask(&[
            "--literal-pathspecs",
            "ls-tree",
            &range.old,
            "--",
            &repository.name_of(&path),
        ]);
        let words: Vec<&str> = entry.as_deref().unwrap_or_default().split_whitespace().collect();
        if let [mode, "blob", object, ..] = words[..] {
            files
                .entry(path.clone())
                .or_insert_with(|| listed(&path, mode, Some(object.into()), mode));
        }
    }
    Ok(())
}

impl Listed {
    /// Why the model is not to see it. A denied file stays denied under a new name.
    pub fn withheld(&self, policy: &Policy, view: &View) -> Option<&'static str> {
        if !view.roots().contains(&self.path) {
            Some("it is outside the workspace")
        } else if !policy.may_show(&self.path) || !policy.may_show(&self.old_path) {
            Some("reading it is denied")
        } else {
            LOCK_FILES.iter().any(|name| self.path.ends_with(name)).then_some("it is a lock file")
        }
    }

    pub fn load(&self, objects: &mut Objects, view: &View) -> Result<Loaded> {
        if self.old.mode == SUBMODULE || self.new.mode == SUBMODULE {
            return Ok(Loaded::Skipped("it is a submodule".into()));
        }
        let old = self.old.bytes(&self.old_path, objects, view)?;
        let new = match self.new.bytes(&self.path, objects, view)? {
            Ok(new) => new,
            Err(cause) => return Ok(Loaded::Skipped(cause)),
        };
        let remark = self.remark(view);
        if remark.is_none() && old.as_ref() == Ok(&new) {
            return Ok(Loaded::Same);
        }
        let decode =
            |bytes: &[u8]| Some(text::lines::with_lf(&self.decode(bytes, view)?).into_owned());
        let Some(new) = decode(&new) else {
            return Ok(Loaded::Skipped("it is a binary file".into()));
        };
        // Text that takes the place of something unreadable is all new.
        let old = old.ok().and_then(|old| decode(&old)).unwrap_or_default();
        let name = view.roots().display(&self.path).replace(char::is_control, "?");
        let heading = match remark {
            Some(remark) => format!("{name} ({remark})"),
            None if old == new => {
                return Ok(Loaded::Skipped("only its line ends or encoding changed".into()));
            }
            None => name,
        };
        Ok(Loaded::Text(Change { path: self.path.clone(), heading, old, new }))
    }

    /// The file's text at the end of the range.
    pub fn new_text(&self, objects: &mut Objects, view: &View) -> Result<Option<String>> {
        if [ABSENT, LINK, SUBMODULE].contains(&self.new.mode.as_str()) {
            return Ok(None);
        }
        let bytes = self.new.bytes(&self.path, objects, view)?;
        Ok(bytes.ok().and_then(|bytes| self.decode(&bytes, view)))
    }

    /// Control characters in a comment make a source file look binary, and it still runs.
    fn decode(&self, bytes: &[u8], view: &View) -> Option<String> {
        view.roots()
            .raw_file(&self.path, bytes)
            .decode()
            .map(|decoded| decoded.into_text())
            .or_else(|| {
                let is_unprintable =
                    |character: char| character.is_control() && !character.is_whitespace();
                Language::of(&self.path)
                    .map(|_| String::from_utf8_lossy(bytes).replace(is_unprintable, "\u{fffd}"))
            })
    }

    fn remark(&self, view: &View) -> Option<String> {
        match (self.old.mode.as_str(), self.new.mode.as_str()) {
            (_, ABSENT) => Some("deleted".into()),
            (_, LINK) => Some("a symbolic link".into()),
            (ABSENT, _) => Some("new".into()),
            _ if self.old_path != self.path => {
                Some(format!("renamed from {:?}", view.roots().display(&self.old_path)))
            }
            (old, new) if old != new => Some(format!("mode {old} became {new}")),
            _ => None,
        }
    }
}

impl Side {
    /// The inner error says why this one file can't be read.
    fn bytes(
        &self,
        path: &Path,
        objects: &mut Objects,
        view: &View,
    ) -> Result<Result<Vec<u8>, String>> {
        let too_large = || format!("it is larger than {}", truncate::size(MAX_FILE_BYTES));
        Ok(match &self.object {
            _ if self.mode == ABSENT => Ok(Vec::new()),
            Some(object) => objects.read(object)?.ok_or_else(too_large),
            None => match view.entry(path) {
                Ok(Entry::File { bytes, .. }) if bytes.len() as u64 <= MAX_FILE_BYTES => {
                    Ok(bytes.to_vec())
                }
                Ok(Entry::File { .. }) | Err(FileError::TooLarge(_)) => Err(too_large()),
                Ok(Entry::Link(target)) => Ok(target.into_os_string().into_encoded_bytes()),
                Ok(Entry::Absent) => Err("it can't be found by its name".into()),
                Err(error) => Err(format!("it {error}")),
            },
        })
    }
}
