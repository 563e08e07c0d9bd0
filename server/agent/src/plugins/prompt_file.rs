//! Markdown files with front matter, as skills and commands are written, and the folders that hold
//! them.

use std::path::{Path, PathBuf};

use pinion_workspace::paths::real_path;
use pinion_workspace::text::lines::with_lf;
use pinion_workspace::truncate;
use pinion_workspace::view::View;

use pinion_config::home::{Home, user_dir};
use pinion_config::permission::Policy;

/// Of each kind.
pub(super) const MAX_FILES: usize = 200;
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
    policy: Policy,
    home: Home,
}

pub(super) struct Folder {
    pub path: PathBuf,
    /// The user's own files may be links to anywhere. A workspace's must stay where the model may
    /// read.
    pub is_users: bool,
}

impl PromptFileLoader {
    pub fn new(view: View, policy: Policy, home: Home) -> PromptFileLoader {
        PromptFileLoader { view, policy, home }
    }

    /// The folders for `skills` or `commands`. Of two files with one name, that in the earlier
    /// folder counts.
    pub(super) fn folders(&self, kind: &str) -> Vec<Folder> {
        let mut folders = Vec::new();
        for root in self.view.roots().all().iter() {
            let paths = [".agents", ".pinion", ".claude"].map(|tool| root.join(tool).join(kind));
            folders.extend(paths.map(|path| Folder { path, is_users: false }));
        }
        let in_home = user_dir()
            .into_iter()
            .flat_map(|home| [".agents", ".claude"].map(|tool| home.join(tool)));
        let own = [self.home.config_dir().to_owned()].into_iter().chain(in_home);
        folders.extend(own.map(|path| Folder { path: path.join(kind), is_users: true }));
        folders
    }

    pub(super) fn read(&self, folder: &Folder, name: &str, path: PathBuf) -> Option<PromptFile> {
        let real = real_path(&path);
        if real.metadata().ok()?.len() > MAX_FILE_BYTES {
            return None;
        }
        let may_read =
            folder.is_users || (self.view.roots().contains(&real) && self.policy.may_show(&real));
        if !may_read {
            return None;
        }
        Some(parse(name, path, &self.view.text(&real).ok()?))
    }
}

/// A folder's entries with their names, in order.
pub(super) fn entries(folder: &Path) -> Vec<(String, PathBuf)> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut entries: Vec<_> = entries
        .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())))
        .collect();
    entries.sort();
    entries.truncate(MAX_FILES);
    entries
}

/// Adds a file unless its name is taken or the list is full.
pub(super) fn keep(files: &mut Vec<PromptFile>, file: Option<PromptFile>) {
    let Some(file) = file else { return };
    if files.len() < MAX_FILES && files.iter().all(|known| known.name != file.name) {
        files.push(file);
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
        name: name.replace(char::is_whitespace, "-"),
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
