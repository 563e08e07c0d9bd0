//! The config, ignore files and rules of a range's base, which the change can't have written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use pinion_workspace::{text, walk};

use super::Repository;
use super::repository::Objects;
use crate::error::Result;
use crate::prompt::rules;
use pinion_config::CONFIG_FILE;

/// `.gitignore` is not among them: to git it says nothing about a file that is tracked.
const IGNORE_FILES: [&str; 2] = [walk::IGNORE_FILE, ".ignore"];

pub(super) struct Base {
    texts: BTreeMap<PathBuf, String>,
    /// The nearest to any file comes first.
    ignores: Vec<(Gitignore, &'static str)>,
}

impl Base {
    pub fn read(repository: &Repository, commit: &str, objects: &mut Objects) -> Result<Base> {
        let mut texts = BTreeMap::new();
        for entry in repository.read(&["ls-tree", "-r", "-z", commit])?.split('\0') {
            let Some((about, name)) = entry.split_once('\t') else { continue };
            let is_named = |known: &&str| Path::new(name).ends_with(known);
            if about.starts_with("100")
                && [CONFIG_FILE].iter().chain(&IGNORE_FILES).chain(&rules::NAMES).any(is_named)
            {
                let bytes =
                    objects.read(about.rsplit(' ').next().unwrap_or_default())?.unwrap_or_default();
                texts.extend(
                    text::decode(&bytes).map(|text| (repository.path_of(name), text.into_text())),
                );
            }
        }
        let mut ignores: Vec<_> = texts
            .iter()
            .filter_map(|(path, text)| {
                let name = IGNORE_FILES.into_iter().find(|name| path.ends_with(name))?;
                Some((matcher(path.parent()?, text.lines()), name))
            })
            .collect();
        ignores.sort_by_key(|(matcher, _)| matcher.path().iter().count());
        ignores.reverse();
        Ok(Base { texts, ignores })
    }

    /// The text that stands in for the workspace's config. `None` where that is an untracked file,
    /// the user's own.
    pub fn config(&self, repository: &Repository, root: &Path) -> Option<String> {
        let path = root.join(CONFIG_FILE);
        self.texts.get(&path).cloned().or_else(|| {
            // The change could also have made the folder a link, or spelt it in another case.
            let folder =
                format!(":(icase,literal){}", repository.name_of(path.parent().unwrap_or(root)));
            let tracked = repository.ask(&["ls-files", "--", &folder]);
            if tracked.is_some_and(|tracked| tracked.is_empty()) {
                None
            } else {
                Some(String::new())
            }
        })
    }

    /// The name of the ignore file that lists a path.
    pub fn ignoring(&self, path: &Path) -> Option<&'static str> {
        let mut verdicts = self
            .ignores
            .iter()
            .filter(|(matcher, _)| path.starts_with(matcher.path()))
            .map(|(matcher, name)| (matcher.matched_path_or_any_parents(path, false), *name));
        verdicts
            .find(|(verdict, _)| !verdict.is_none())
            .filter(|(verdict, _)| verdict.is_ignore())
            .map(|(_, name)| name)
    }

    /// The files of rules that hold for a path, with their texts.
    pub fn rules_for<'a>(
        &'a self,
        path: &'a Path,
    ) -> impl Iterator<Item = (&'a PathBuf, &'a String)> {
        let in_folder = |folder: &Path| {
            rules::NAMES.iter().find_map(|name| self.texts.get_key_value(&folder.join(name)))
        };
        path.ancestors().skip(1).filter_map(in_folder)
    }
}

/// Patterns in the syntax of `.gitignore`. As in git, one that is invalid matches nothing.
pub(super) fn matcher<'a>(folder: &Path, patterns: impl Iterator<Item = &'a str>) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for pattern in patterns {
        builder.add_line(None, pattern).ok();
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
