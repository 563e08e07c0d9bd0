//! Standing instructions: the user's own, the project's, those of the folders being worked in, and
//! the memory.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pinion_workspace::rank::Focus;
use pinion_workspace::truncate;
use pinion_workspace::view::View;

use super::PromptContext;
use super::section::ReminderSection;
use crate::tools::{MAX_RULES_BYTES, MEMORY_FILE};

/// In any folder, the first of these that has text.
pub(crate) const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
/// What other tools read, at a root only. Each is a file, or a folder of Markdown files.
pub(crate) const OTHER_TOOLS: [&str; 2] = [".clinerules", ".github/copilot-instructions.md"];
const MAX_FILES_IN_FOLDER: usize = 16;
const SECTION: &str = "rules ";

/// One section for each file, the most general first, and a retraction of each that the model was
/// sent and is now gone.
pub(crate) fn sections(context: PromptContext, focus: &Focus) -> Vec<ReminderSection> {
    // Without the proposal: an edit that the user has not accepted gives no orders.
    let reader = Reader { context, view: context.workspace.view() };
    let mut sections = Vec::new();
    let user_wide = context.home.config_dir().join(NAMES[0]);
    if let Some(text) = reader.text(&user_wide) {
        sections.push(reader.section(
            "your AGENTS.md",
            "The user's own rules, for every project",
            &text,
        ));
    }
    if context.is_code_review {
        // A review is given the rules of its base, which the change can't have written.
        return sections;
    }
    for root in context.env.roots().all() {
        let others = OTHER_TOOLS.iter().flat_map(|name| files_at(root.join(name)));
        let mut files: Vec<_> = reader.of_folder(&root).into_iter().collect();
        for (name, text) in others.filter_map(|path| reader.shown(&path)) {
            if files.iter().all(|(_, known)| *known != text) {
                files.push((name, text));
            }
        }
        sections.extend(files.iter().map(|(name, text)| {
            reader.section(name, &format!("The project's rules, from {name}"), text)
        }));
        if let Some((name, text)) = reader.shown(&root.join(MEMORY_FILE)) {
            sections.push(reader.section(
                &name,
                &format!("Notes kept from earlier work, in {name}"),
                &text,
            ));
        }
    }
    for folder in folders_at_work(context, focus) {
        if let Some((name, text)) = reader.of_folder(&folder) {
            let heading =
                format!("Rules for the files under {}/, from {name}", context.env.display(&folder));
            sections.push(reader.section(&name, &heading, &text));
        }
    }
    let gone: Vec<ReminderSection> = context.conversation.read(|transcript| {
        let told = transcript
            .sections
            .keys()
            .filter(|told| sections.iter().all(|section| section.name != **told));
        let retract = |told: &String| {
            Some(ReminderSection::new(
                told,
                format!("{} no longer applies.", told.strip_prefix(SECTION)?),
            ))
        };
        told.filter_map(retract).collect()
    });
    sections.extend(gone);
    sections
}

struct Reader<'a> {
    context: PromptContext<'a>,
    view: View,
}

impl Reader<'_> {
    fn text(&self, path: &Path) -> Option<String> {
        self.view.text(path).ok().filter(|text| !text.trim().is_empty())
    }

    /// The name and text of a workspace's file, unless a link leads it out of the workspace or to a
    /// denied file.
    fn shown(&self, path: &Path) -> Option<(String, String)> {
        if !path.exists() && self.view.documents().get(path).is_none() {
            return None;
        }
        let file = self.context.env.roots().resolve_path(path).ok()?;
        let is_allowed = file.is_inside()
            && self.context.env.policy.may_show(path)
            && self.context.env.policy.may_show(file.real());
        if !is_allowed {
            return None;
        }
        Some((self.context.env.display(path), self.text(file.real())?))
    }

    fn of_folder(&self, folder: &Path) -> Option<(String, String)> {
        NAMES.iter().find_map(|name| self.shown(&folder.join(name)))
    }

    fn section(&self, name: &str, heading: &str, text: &str) -> ReminderSection {
        let shown = truncate::head(text, MAX_RULES_BYTES.min(self.context.env.output_limit()));
        let cut = if shown.len() < text.len() { "\n[The rest is cut for length.]" } else { "" };
        ReminderSection::new(
            format!("{SECTION}{name}"),
            format!("{heading} (replacing any earlier version):\n{}{cut}", shown.trim_end()),
        )
    }
}

fn files_at(path: PathBuf) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else { return vec![path] };
    let files = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|file| file.extension().is_some_and(|it| it == "md"));
    files.collect::<BTreeSet<_>>().into_iter().take(MAX_FILES_IN_FOLDER).collect()
}

/// The folders below a root that hold a file which the model has read or written, or that the user
/// points at. Outer ones come first.
fn folders_at_work(context: PromptContext, focus: &Focus) -> BTreeSet<PathBuf> {
    let mut folders = BTreeSet::new();

    context.conversation.read(|transcript| {
        for file in transcript.seen.keys().chain(focus.iter().map(|(file, _)| file)) {
            let Some(root) = context.env.roots().root_of(file) else { continue };
            let above = file
                .ancestors()
                .skip(1)
                .take_while(|folder| *folder != root && folder.starts_with(&root));
            // A dependency's rules are for its own authors.
            if !file.iter().any(|part| part == "node_modules" || part == "site-packages") {
                folders.extend(above.map(Path::to_owned));
            }
        }
        // Rules that the model has stay in force, and their changes keep reaching it.
        let told = transcript
            .sections
            .keys()
            .filter_map(|section| section.strip_prefix(SECTION)?.rsplit_once('/'));
        let told = told
            .filter(|(_, name)| NAMES.contains(name))
            .filter_map(|(folder, _)| context.env.roots().resolve(folder).ok());
        folders.extend(
            told.map(|folder| folder.real().to_owned())
                .filter(|it| !context.env.roots().all().contains(it)),
        );
    });
    folders
}
