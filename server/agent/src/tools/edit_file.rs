//! `edit_file`: replacing a piece of a file.

use pinion_protocol::Access;
use pinion_workspace::text::{self, EditError};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Prepared, ToolEnv, ToolError, edit_batch, files, register};

#[derive(Deserialize, JsonSchema)]
struct EditFile {
    #[serde(alias = "file_path")]
    path: String,
    #[serde(alias = "old_string")]
    old_text: String,
    #[serde(alias = "new_string")]
    new_text: String,
    replace_all: Option<bool>,
}

register!(EditFile);

impl BuiltIn for EditFile {
    const NAME: &'static str = "edit_file";
    const DESCRIPTION: &'static str = "Replace old_text with new_text in a file. Copy old_text exactly, without line \
        numbers, and just enough of it to be unique unless replace_all. Encoding and line ends are kept for you. Not \
        for new files.";
    const ACCESS: Access = Access::Write;

    fn is_offered(env: &ToolEnv) -> bool {
        !env.model.prefers_apply_patch
    }

    fn prepare(self, env: &ToolEnv) -> Result<Prepared, ToolError> {
        let path = files::resolve(env, &self.path)?;
        Ok(edit_batch::editing(
            env.display(path.real()),
            files::edit_effects(&path),
            move |batch| {
                let path = path.real();
                let all = self.replace_all.unwrap_or(false);
                let (lines, reindented) = batch.update(path, |file| {
                    let replace = |old: &str, new: &str| text::replace(file, old, new, all);
                    let edited = match replace(&self.old_text, &self.new_text) {
                        Err(error @ EditError::NoMatch { .. }) => replace(
                            &without_numbers(&self.old_text),
                            &without_numbers(&self.new_text),
                        )
                        .or(Err(error)),
                        edited => edited,
                    };
                    edited.map(|edited| (edited.bytes, (edited.lines, edited.reindented)))
                })?;
                let place = match lines[..] {
                    [line] => format!("at line {line}"),
                    _ => format!("in {} places", lines.len()),
                };
                Ok(format!(
                    "Edited {} {place}{}.",
                    batch.name(path),
                    edit_batch::reindent_note(reindented)
                ))
            },
        ))
    }
}

/// Drops the line numbers that a model copied from `read_file`.
fn without_numbers(text: &str) -> String {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let bare = |line| {
        str::split_once(line, '|')
            .filter(|(number, _)| is_number(number))
            .map_or(line, |(_, rest)| rest)
    };
    text.split_inclusive('\n').map(bare).collect()
}
