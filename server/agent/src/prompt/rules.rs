//! Standing instructions: the user's own, the project's, those of the folders being worked in, and
//! the memory.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pinion_protocol::Level;
use pinion_workspace::rank::Focus;
use pinion_workspace::stamp::Stamp;
use pinion_workspace::view::View;
use pinion_workspace::{ignore_file, truncate};

use super::PromptContext;
use super::section::ReminderSection;
use crate::session::instruction_file::{self, Owner};
use crate::tools::{MAX_RULES_BYTES, MEMORY_FILE};

/// In any folder, the first of these that has text.
pub(crate) const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
/// What other tools read, at a root or above it. Each is a file, or a folder of Markdown files.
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
    if let Some(text) = reader.text(&user_wide, &context.env.display(&user_wide), &Owner::User) {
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
    for above in context.workspace.folders_above() {
        let owner = Owner::Repository(above.repository);
        sections.extend(reader.of_root(&Folder { path: above.path, name: above.name, owner }));
    }
    for root in context.env.roots().all() {
        sections.extend(reader.of_root(&reader.folder(root)));
    }
    for path in folders_at_work(context, focus) {
        let folder = reader.folder(path);
        if let Some((name, text)) = reader.of_folder(&folder) {
            let heading = format!("Rules for the files under {}/, from {name}", folder.name);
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

struct Folder {
    path: PathBuf,
    name: String,
    owner: Owner,
}

impl Folder {
    fn name_of(&self, file: &str) -> String {
        if self.name == "." { file.into() } else { format!("{}/{file}", self.name) }
    }
}

impl Reader<'_> {
    fn folder(&self, path: PathBuf) -> Folder {
        Folder { name: self.context.env.display(&path), path, owner: Owner::Workspace }
    }

    /// The rules and the memory of a root, or of a folder above one.
    fn of_root(&self, folder: &Folder) -> Vec<ReminderSection> {
        let mut files: Vec<_> = self.of_folder(folder).into_iter().collect();
        for file in OTHER_TOOLS.iter().flat_map(|name| self.files_at(folder, name)) {
            if let Some((name, text)) = self.file(folder, &file)
                && files.iter().all(|(_, known)| *known != text)
            {
                files.push((name, text));
            }
        }
        let mut sections = Vec::new();
        for (name, text) in files {
            sections.push(self.section(&name, &format!("The project's rules, from {name}"), &text));
        }
        if let Some((name, text)) = self.file(folder, MEMORY_FILE) {
            let heading = format!("Notes kept from earlier work, in {name}");
            sections.push(self.section(&name, &heading, &text));
        }
        sections
    }

    /// Also names the folder's ignore files if they don't work, since no search has a way to.
    fn of_folder(&self, folder: &Folder) -> Option<(String, String)> {
        for file in ignore_file::NAMES {
            let path = folder.path.join(file);
            let Ok(metadata) = path.symlink_metadata() else { continue };
            // Parsing takes too long to do for each step.
            let version = format!("{} {}", path.display(), Stamp::from(&metadata).digest());
            if self.context.conversation.is_first_time(&version)
                && let Some(why) = ignore_file::problem(&path)
            {
                self.warn(format!(
                    "{} {why}. Until you mend that, searches show what it should hide.",
                    folder.name_of(file)
                ));
            }
        }
        NAMES.iter().find_map(|name| self.file(folder, name))
    }

    /// `file` itself, or the Markdown files in it if it is a folder.
    fn files_at(&self, folder: &Folder, file: &str) -> Vec<String> {
        let path = folder.path.join(file);
        if !path.is_dir() {
            return vec![file.into()];
        }
        let entries = instruction_file::entries(&path).unwrap_or_else(|why| {
            self.warn(instruction_file::not_used(&folder.name_of(file), &why));
            Vec::new()
        });
        let names = entries.iter().filter_map(|path| path.file_name()?.to_str());
        let mut files: Vec<String> = names
            .filter(|name| name.ends_with(".md"))
            .map(|name| format!("{file}/{name}"))
            .collect();
        if let Some(first) = files.get(MAX_FILES_IN_FOLDER) {
            let why = format!(
                "is past the first {MAX_FILES_IN_FOLDER} files of its folder, as are any after it"
            );
            self.warn(instruction_file::not_used(&folder.name_of(first), &why));
            files.truncate(MAX_FILES_IN_FOLDER);
        }
        files
    }

    /// A file's name and text.
    fn file(&self, folder: &Folder, file: &str) -> Option<(String, String)> {
        let name = folder.name_of(file);
        let text = self.text(&folder.path.join(file), &name, &folder.owner)?;
        Some((name, text))
    }

    fn text(&self, path: &Path, name: &str, owner: &Owner) -> Option<String> {
        match instruction_file::read(&self.view, &self.context.env.policy, path, owner) {
            Ok(text) => text.filter(|text| !text.trim().is_empty()),
            Err(why) => {
                self.warn(instruction_file::not_used(name, &why));
                None
            }
        }
    }

    fn section(&self, name: &str, heading: &str, text: &str) -> ReminderSection {
        let text = &self.context.env.mask(text);
        let limit = MAX_RULES_BYTES.min(self.context.env.output_limit());
        let shown = truncate::head(text, limit);
        let mut cut = "";
        if shown.len() < text.len() {
            cut = "\n[The rest is cut for length.]";
            let limit = truncate::size(limit as u64);
            self.warn(format!("The model gets only the first {limit} of {name}. Shorten it, or move parts into skills."));
        }
        ReminderSection::new(
            format!("{SECTION}{name}"),
            format!("{heading} (replacing any earlier version):\n{}{cut}", shown.trim_end()),
        )
    }

    fn warn(&self, text: String) {
        if self.context.conversation.is_first_time(&text) {
            self.context.conversation.notice(Level::Warning, text, &[]);
        }
    }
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
            told.filter(|folder| folder.is_inside())
                .map(|folder| folder.real().to_owned())
                .filter(|it| !context.env.roots().all().contains(it)),
        );
    });
    folders
}
