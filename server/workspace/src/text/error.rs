//! Why an edit is refused, in words that tell the model what to try next.

pub(super) const MAX_EDIT_LINES: usize = 1_000_000;
/// How many places of an ambiguous match are listed.
pub(super) const LISTED_PLACES: usize = 20;
pub(super) const MAX_PLACES: usize = 100_000;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("It is a binary file, and only text can be edited.")]
    Binary,
    #[error(
        "The edit is too large: the limits are {MAX_EDIT_LINES} lines, {MAX_PLACES} places and 32 MB. Use a command."
    )]
    TooLarge,
    #[error(
        "The search for the old text was given up, because so much of the file nearly matches it. \
         Quote fewer lines, starting with a rare one, and make fewer edits at once."
    )]
    TooRepetitive,
    #[error(
        "The old text is empty. Quote the lines to replace, or a line next to the place for the new ones."
    )]
    EmptyOld,
    #[error("The old text was not found. {}", match .nearest {
        Some(lines) => format!("Copy it exactly. The nearest lines are:{lines}"),
        None => "Read the file and copy it exactly.".into(),
    })]
    NoMatch { nearest: Option<String> },
    #[error("The old text occurs more than once, at lines {}. Quote more of the lines around the one you mean.", list(.lines))]
    Several { lines: Vec<usize> },
    #[error(
        "The file is in {charset}, which can't hold {character:?} (U+{:04X}). Use an escape or another character, or \
         ask the user to convert the file or, if that encoding is wrong, to set `files.encodings`.", u32::from(*.character)
    )]
    Unencodable { character: char, charset: &'static str },
    #[error(
        "The file is not UTF-8, and {charset} is only a guess, so {character:?} might be written \
         wrongly. Use an escape or ASCII, or ask the user to name the file's encoding in `files.encodings`."
    )]
    UnsureEncoding { character: char, charset: &'static str },
    #[error(
        "The file has bytes that are not valid {0}, shown as U+FFFD, and this edit would change or copy them. Edit \
         the text beside them, or replace them with the characters that were meant."
    )]
    Undecodable(&'static str),
    #[error(
        "The new text drops {dropped} lines behind the placeholder `{comment}`, which would be written as it is. Give \
         the whole text, or edit only the lines that change. To remove them, leave the comment out."
    )]
    Elided { comment: String, dropped: usize },
    #[error(
        "The new text has line numbers from a read, as in `{line}`, which would be written as they are. Give the \
         text without them."
    )]
    Numbered { line: String },
}

fn list(lines: &[usize]) -> String {
    let numbers: Vec<_> = lines.iter().take(LISTED_PLACES).map(usize::to_string).collect();
    numbers.join(", ") + if lines.len() > LISTED_PLACES { " and more" } else { "" }
}
