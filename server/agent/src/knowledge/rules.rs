//! Standing instructions: the user's own, the project's, those of the folders being worked in, and the memory.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pinion_workspace::truncate;
use pinion_workspace::view::View;

use crate::context::briefing::Topic;
use crate::turn::Scope;

pub(crate) const MEMORY_FILE: &str = ".agents/memory/MEMORY.md";
pub(crate) const MAX_FILE_BYTES: usize = 32 << 10;
/// In any folder, the first of these that has text.
pub(crate) const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
/// What other tools read, at a root only. Each is a file, or a folder of Markdown files.
pub(crate) const OTHER_TOOLS: [&str; 2] = [".clinerules", ".github/copilot-instructions.md"];
const MAX_FILES_IN_FOLDER: usize = 16;
const TOPIC: &str = "rules ";

/// One topic for each file, the most general first, and a word on each that the model was given and is now gone.
pub(crate) fn topics(scope: &Scope) -> Vec<Topic> {
    // Without the proposal: an edit that the user has not accepted gives no orders.
    let reader = Reader { scope, view: scope.turn.workspace.view() };
    let mut topics = Vec::new();
    let user_wide = scope.turn.engine.home.config_dir().join(NAMES[0]);
    if let Some(text) = reader.text(&user_wide) {
        topics.push(reader.topic("your AGENTS.md", "The user's own rules, for every project", &text));
    }
    if scope.turn.engine.config.is_for_review() {
        // A review is given the rules of its base, which the change can't have written.
        return topics;
    }
    for root in scope.roots().all() {
        let others = OTHER_TOOLS.iter().flat_map(|name| files_at(root.join(name)));
        let mut files: Vec<_> = reader.of_folder(&root).into_iter().collect();
        for (name, text) in others.filter_map(|path| reader.shown(&path)) {
            if files.iter().all(|(_, known)| *known != text) {
                files.push((name, text));
            }
        }
        topics.extend(
            files.iter().map(|(name, text)| reader.topic(name, &format!("The project's rules, from {name}"), text)),
        );
        if let Some((name, text)) = reader.shown(&root.join(MEMORY_FILE)) {
            topics.push(reader.topic(&name, &format!("Notes kept from earlier work, in {name}"), &text));
        }
    }
    for folder in folders_at_work(scope) {
        if let Some((name, text)) = reader.of_folder(&folder) {
            let heading = format!("Rules for the files under {}/, from {name}", scope.display(&folder));
            topics.push(reader.topic(&name, &heading, &text));
        }
    }
    let gone: Vec<Topic> = scope.turn.conversation.read(|transcript| {
        let told = transcript.topics.keys().filter(|told| topics.iter().all(|topic| topic.name != **told));
        let retract =
            |told: &String| Some(Topic::new(told, format!("{} no longer applies.", told.strip_prefix(TOPIC)?)));
        told.filter_map(retract).collect()
    });
    topics.extend(gone);
    topics
}

struct Reader<'a> {
    scope: &'a Scope,
    view: View,
}

impl Reader<'_> {
    fn text(&self, path: &Path) -> Option<String> {
        self.view.text(path).ok().filter(|text| !text.trim().is_empty())
    }

    /// The name and text of a workspace's file, unless a link leads it out of the workspace or to a denied file.
    fn shown(&self, path: &Path) -> Option<(String, String)> {
        if !path.exists() && self.view.documents().get(path).is_none() {
            return None;
        }
        let file = self.scope.roots().resolve_path(path).ok()?;
        let is_allowed =
            file.is_inside() && self.scope.policy.may_show(path) && self.scope.policy.may_show(file.real());
        Some((self.scope.display(path), self.text(is_allowed.then_some(file.real())?)?))
    }

    fn of_folder(&self, folder: &Path) -> Option<(String, String)> {
        NAMES.iter().find_map(|name| self.shown(&folder.join(name)))
    }

    fn topic(&self, name: &str, heading: &str, text: &str) -> Topic {
        let shown = truncate::head(text, MAX_FILE_BYTES.min(self.scope.output_limit()));
        let cut = if shown.len() < text.len() { "\n[The rest is cut for length.]" } else { "" };
        Topic::new(
            format!("{TOPIC}{name}"),
            format!("{heading} (replacing any earlier version):\n{}{cut}", shown.trim_end()),
        )
    }
}

fn files_at(path: PathBuf) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else { return vec![path] };
    let files =
        entries.flatten().map(|entry| entry.path()).filter(|file| file.extension().is_some_and(|it| it == "md"));
    files.collect::<BTreeSet<_>>().into_iter().take(MAX_FILES_IN_FOLDER).collect()
}

/// The folders below a root that hold a file which the model has read or written, or that the user points at. Outer ones come first.
fn folders_at_work(scope: &Scope) -> BTreeSet<PathBuf> {
    let mut folders = BTreeSet::new();
    let focus = scope.turn.tally.lock().subject.as_ref().map(|subject| subject.focus.clone()).unwrap_or_default();
    scope.turn.conversation.read(|transcript| {
        for (file, root) in transcript
            .seen
            .keys()
            .chain(focus.iter().map(|(file, _)| file))
            .filter_map(|file| Some((file, scope.roots().root_of(file)?)))
        {
            let above = file.ancestors().skip(1).take_while(|folder| *folder != root && folder.starts_with(&root));
            // A dependency's rules are for its own authors.
            if !file.iter().any(|part| part == "node_modules" || part == "site-packages") {
                folders.extend(above.map(Path::to_owned));
            }
        }
        // Rules that the model has stay in force, and their changes keep reaching it.
        let told = transcript.topics.keys().filter_map(|topic| topic.strip_prefix(TOPIC)?.rsplit_once('/'));
        let told =
            told.filter(|(_, name)| NAMES.contains(name)).filter_map(|(folder, _)| scope.roots().resolve(folder).ok());
        folders.extend(told.map(|folder| folder.real().to_owned()).filter(|it| !scope.roots().all().contains(it)));
    });
    folders
}
