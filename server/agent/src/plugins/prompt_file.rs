//! Markdown files with front matter, as skills and commands are written, and the folders that hold
//! them.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use pinion_workspace::text::lines::with_lf;
use pinion_workspace::truncate;
use pinion_workspace::view::View;

use pinion_config::home::{Home, user_dir};
use pinion_config::permission::Policy;

use crate::session::instruction_file::{self, Owner};
use crate::session::{FolderAbove, Workspace};

/// Of each kind.
const MAX_FILES: usize = 200;
const MAX_FILE_BYTES: u64 = 256 << 10;
const DESCRIPTION_BYTES: usize = 1_024;

pub(crate) struct PromptFile {
    pub name: String,
    pub path: PathBuf,
    pub description: String,
    pub body: String,
    /// False where the author keeps it for the user to invoke.
    pub is_for_model: bool,
}

/// Where prompt files are looked for, and which may be read.
pub(crate) struct PromptFileLoader {
    view: View,
    above: Vec<FolderAbove>,
    policy: Policy,
    home: Home,
    unusable: Mutex<Vec<Unusable>>,
}

pub(super) struct Folder {
    pub path: PathBuf,
    owner: Owner,
}

/// A file or folder that is there, and was left out.
pub(super) struct Unusable {
    /// The skill or command that it would have been, if it is one.
    pub name: Option<String>,
    pub message: String,
}

impl PromptFileLoader {
    /// It reads without the proposal, since an edit that the user has not accepted gives no orders.
    pub fn new(workspace: &Workspace, policy: Policy, home: Home) -> PromptFileLoader {
        let above = workspace.folders_above();
        PromptFileLoader { view: workspace.view(), above, policy, home, unusable: Mutex::default() }
    }

    /// The folders for `skills` or `commands`. Of two files with one name, that in the earlier
    /// folder counts.
    pub(super) fn folders(&self, kind: &str) -> Vec<Folder> {
        let roots = self.view.roots().all().into_iter().map(|root| (root, Owner::Workspace));
        let above = self.above.iter().rev();
        let above = above.map(|it| (it.path.clone(), Owner::Repository(it.repository.clone())));
        let mut folders = Vec::new();
        for (folder, owner) in roots.chain(above) {
            let paths = [".agents", ".pinion", ".claude"].map(|tool| folder.join(tool).join(kind));
            folders.extend(paths.map(|path| Folder { path, owner: owner.clone() }));
        }
        let in_home = user_dir()
            .into_iter()
            .flat_map(|home| [".agents", ".claude"].map(|tool| home.join(tool)));
        let own = [self.home.config_dir().to_owned()].into_iter().chain(in_home);
        folders.extend(own.map(|path| Folder { path: path.join(kind), owner: Owner::User }));
        folders
    }

    /// A folder's entries with their names, in order.
    pub(super) fn entries(&self, folder: &Path) -> Vec<(String, PathBuf)> {
        let mut paths = instruction_file::entries(folder).unwrap_or_else(|why| {
            self.leave_out(None, folder, &why);
            Vec::new()
        });
        if let Some(first) = paths.get(MAX_FILES) {
            self.leave_out(
                None,
                first,
                &format!(
                    "is past the first {MAX_FILES} entries of its folder, as are any after it"
                ),
            );
            paths.truncate(MAX_FILES);
        }
        let named = |path: PathBuf| {
            (path.file_name().unwrap_or_default().to_string_lossy().into_owned(), path)
        };
        paths.into_iter().map(named).collect()
    }

    /// Adds a file to `files`, unless its name is taken.
    pub(super) fn add(
        &self,
        files: &mut Vec<PromptFile>,
        folder: &Folder,
        name: &str,
        path: PathBuf,
    ) {
        let name = name.replace(char::is_whitespace, "-");
        if files.iter().any(|known| known.name == name) {
            return;
        }
        let text = if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES) {
            Err(format!("is over the limit of {}", truncate::size(MAX_FILE_BYTES)))
        } else {
            instruction_file::read(&self.view, &self.policy, &path, &folder.owner)
        };
        match text {
            Ok(None) => {}
            Ok(Some(text)) if files.len() < MAX_FILES => files.push(parse(&name, path, &text)),
            Ok(Some(_)) => {
                let why =
                    format!("has more than fits in the limit of {MAX_FILES} files of its kind");
                self.leave_out(Some(name), &folder.path, &why);
            }
            Err(why) => self.leave_out(Some(name), &path, &why),
        }
    }

    /// What was left out of all that has been loaded.
    pub(super) fn take_unusable(&self) -> Vec<Unusable> {
        std::mem::take(&mut self.unusable.lock())
    }

    fn leave_out(&self, name: Option<String>, path: &Path, why: &str) {
        let message = instruction_file::not_used(&self.view.roots().display(path), why);
        self.unusable.lock().push(Unusable { name, message });
    }
}

fn parse(name: &str, path: PathBuf, text: &str) -> PromptFile {
    let text = with_lf(text);
    let lines: Vec<&str> = text.trim_start_matches('\u{feff}').trim_start().lines().collect();
    let is_rule = |line: &&str| line.trim_end() == "---";
    let (head, body) = match lines.split_first() {
        Some((first, rest)) if is_rule(first) => match rest.iter().position(is_rule) {
            Some(end) => (&rest[..end], &rest[end + 1..]),
            None => (&[][..], &lines[..]),
        },
        _ => (&[][..], &lines[..]),
    };
    let first_line = || {
        body.iter().map(|line| line.trim_matches(['#', ' ', '\t'])).find(|line| !line.is_empty())
    };
    let description =
        field(head, "description").or_else(|| first_line().map(str::to_owned)).unwrap_or_default();
    PromptFile {
        name: name.into(),
        path,
        description: truncate::shorten(&description, DESCRIPTION_BYTES).into(),
        body: body.join("\n").trim().to_owned(),
        is_for_model: field(head, "disable-model-invocation").is_none_or(|value| !is_true(&value)),
    }
}

/// One top-level value, on one line. A YAML parser would refuse the unquoted colons that these
/// files are full of.
fn field(head: &[&str], key: &str) -> Option<String> {
    let mut lines = head.iter();
    let first =
        lines.find_map(|line| line.strip_prefix(key)?.trim_start().strip_prefix(':'))?.trim();
    let opens_block = first.starts_with(['>', '|']) && first.len() <= 3;
    let more = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t'])).copied();
    let words: Vec<&str> = (!opens_block)
        .then_some(first)
        .into_iter()
        .chain(more)
        .flat_map(str::split_whitespace)
        .collect();
    let value = words.join(" ");
    let single = value
        .strip_prefix('\'')
        .and_then(|rest| rest.strip_suffix('\''))
        .map(|text| text.replace("''", "'"));
    let value = single.or_else(|| serde_json::from_str::<String>(&value).ok()).unwrap_or(value);
    Some(value).filter(|value| !value.is_empty())
}

/// As YAML spells it, perhaps with a comment after it.
fn is_true(value: &str) -> bool {
    value
        .split([' ', '#'])
        .next()
        .is_some_and(|word| matches!(word.to_lowercase().as_str(), "true" | "yes" | "on"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_is_read_as_people_write_it() {
        let cases = [
            ("---\ndescription: Use when: it rains\n---\nBody", "Use when: it rains", "Body"),
            (
                "\u{feff}---\r\ndescription: \"A \\\"b\\\"\"\r\n---\r\n\r\nBody\r\n",
                "A \"b\"",
                "Body",
            ),
            ("---\ndescription: >-\n  One\n  two\nname: x\n---\nBody", "One two", "Body"),
            ("---\ndescription: 'It''s'\n---", "It's", ""),
            ("---\rdescription: Old Mac\r---\rBody", "Old Mac", "Body"),
            ("# Title\nBody", "Title", "# Title\nBody"),
            ("---\nnever closed", "---", "---\nnever closed"),
            ("", "", ""),
        ];
        for (text, description, body) in cases {
            let file = parse("a", PathBuf::new(), text);
            assert_eq!(
                (file.description.as_str(), file.body.as_str()),
                (description, body),
                "{text:?}"
            );
        }
    }

    #[test]
    fn a_file_is_kept_from_the_model_by_any_spelling_of_true() {
        for (value, is_for_model) in
            [("True", false), ("yes", false), ("true # deploys", false), ("false", true)]
        {
            let file =
                parse("a", PathBuf::new(), &format!("---\ndisable-model-invocation: {value}\n---"));
            assert_eq!(file.is_for_model, is_for_model, "{value}");
        }
    }
}
