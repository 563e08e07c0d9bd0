//! The `apply_patch` format: reading a patch, and applying one file's chunks to its bytes.

use std::ops::Range;

use super::decoded::RawFile;
use super::edit::{differs_only_in_indentation, editable};
use super::error::{EditError, LISTED_PLACES};
use super::indent::{self, Style};
use super::matching::{self, Effort, Tolerance};
use super::splice::Splice;
use super::{elision, lines};
use crate::truncate;

const RUNGS: [Tolerance; 4] =
    [Tolerance::Exact, Tolerance::TrailingSpace, Tolerance::Indentation, Tolerance::Typography];

/// What a patch does to one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub path: String,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Add(String),
    Delete,
    Update { move_to: Option<String>, chunks: Vec<Chunk> },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chunk {
    /// Lines to find first, each after the one before.
    anchors: Vec<String>,
    old: Vec<String>,
    new: Vec<String>,
    at_end: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatchError {
    #[error(
        "The patch must start with a line `*** Begin Patch` and end with a line `*** End Patch`."
    )]
    Unmarked,
    #[error(
        "The patch names no file. Start one with `*** Add File: `, `*** Update File: ` or `*** Delete File: `."
    )]
    Empty,
    #[error("Line {number} of the patch, `{line}`, is not valid there: {expected}.")]
    Line { number: usize, line: String, expected: &'static str },
    #[error(
        "The update of {0} has no changed lines. Give chunks whose lines start with a space, `-` or `+`."
    )]
    NoChunks(String),
    #[error("Chunk {number}: {error}")]
    Chunk { number: usize, error: EditError },
    #[error(transparent)]
    File(#[from] EditError),
}

/// Reads a patch. Whatever stands around its first and last markers, such as a shell's
/// here-document, is ignored.
pub fn parse(patch: &str) -> Result<Vec<Section>, PatchError> {
    let lines: Vec<_> = lines::split(patch).map(|line| line.body).collect();
    let begin = lines.iter().position(|line| line.trim_end().ends_with("*** Begin Patch"));
    let end = lines.iter().rposition(|line| line.trim_start().starts_with("*** End Patch"));
    let (Some(begin), Some(end)) = (begin, end) else { return Err(PatchError::Unmarked) };
    let mut sections: Vec<Section> = Vec::new();
    // The first line from the current one on that is not blank. The end marker is one.
    let mut next_filled = begin;
    for (index, line) in lines.iter().enumerate().take(end).skip(begin + 1) {
        while next_filled < index || lines[next_filled].is_empty() {
            next_filled += 1;
        }
        let header =
            |marker| line.trim().strip_prefix(marker).map(|path: &str| path.trim().to_string());
        let started = header("*** Add File:")
            .map(|path| (path, Action::Add(String::new())))
            .or_else(|| Some((header("*** Delete File:")?, Action::Delete)))
            .or_else(|| {
                Some((
                    header("*** Update File:")?,
                    Action::Update { move_to: None, chunks: Vec::new() },
                ))
            });
        let read = match (started, sections.last_mut()) {
            (Some((path, action)), _) => {
                sections.push(Section { path, action });
                Ok(())
            }
            _ if line.is_empty() && lines[next_filled].starts_with("*** ") => Ok(()),
            (None, Some(section)) => section.action.read(line),
            (None, None) => {
                Err("expected `*** Add File: `, `*** Update File: ` or `*** Delete File: `")
            }
        };
        let shown = || truncate::shorten(line, 120).into();
        read.map_err(|expected| PatchError::Line { number: index + 1, line: shown(), expected })?;
    }
    let is_idle = |action: &Action| matches!(action, Action::Update { move_to: None, chunks } if chunks.iter().all(Chunk::is_empty));
    match sections.iter().find(|section| is_idle(&section.action)) {
        Some(section) => Err(PatchError::NoChunks(section.path.clone())),
        None if sections.is_empty() => Err(PatchError::Empty),
        None => Ok(sections),
    }
}

impl Action {
    /// Takes in one line of a section, or says what was expected.
    fn read(&mut self, line: &str) -> Result<(), &'static str> {
        match self {
            Action::Delete => return Err("a deleted file has no lines"),
            Action::Add(text) => {
                let body = line.strip_prefix('+').or(line.is_empty().then_some(""));
                text.extend([body.ok_or("each line of an added file starts with `+`")?, "\n"]);
            }
            Action::Update { move_to, chunks } => match line.trim().strip_prefix("*** Move to:") {
                Some(path) if chunks.is_empty() => *move_to = Some(path.trim().into()),
                _ => {
                    let mut chunk = chunks.pop().unwrap_or_default();
                    if line.starts_with("@@") && !chunk.is_empty() {
                        chunks.push(std::mem::take(&mut chunk));
                    }
                    chunk.read(line)?;
                    chunks.push(chunk);
                }
            },
        }
        Ok(())
    }
}

impl Chunk {
    fn is_empty(&self) -> bool {
        self.old.is_empty() && self.new.is_empty()
    }

    fn read(&mut self, line: &str) -> Result<(), &'static str> {
        if let Some(anchor) = line.strip_prefix("@@").map(str::trim) {
            // A unified diff's line numbers say nothing here.
            let anchor = match anchor.split_once("@@") {
                Some((numbers, rest)) if numbers.starts_with('-') => rest.trim(),
                _ => anchor,
            };
            if !anchor.is_empty() {
                self.anchors.push(anchor.into());
            }
            return Ok(());
        }
        match line.split_at_checked(1).unwrap_or((if line.is_empty() { " " } else { "" }, "")) {
            _ if line.trim() == "*** End of File" => self.at_end = true,
            ("-", body) => self.old.push(body.into()),
            ("+", body) => self.new.push(body.into()),
            (" ", body) => {
                self.old.push(body.into());
                self.new.push(body.into());
            }
            ("\\", " No newline at end of file") => {}
            _ => return Err("each line of a chunk starts with a space, `-` or `+`"),
        }
        Ok(())
    }

    /// The lines that the chunk replaces, at or after the line `from`. With `unique`, it must fit
    /// only one place.
    fn find(
        &self,
        text: &str,
        lines: &[&str],
        mut from: usize,
        unique: bool,
        effort: &Effort,
    ) -> Result<(Tolerance, Range<usize>), EditError> {
        let missing = |old: &str| EditError::NoMatch { nearest: matching::nearest(text, old) };
        let mut earliest = from;
        for anchor in &self.anchors {
            let is_anchor = |line: &&str| effort.is_same(Tolerance::Typography, line, anchor);
            let has_anchor =
                |line: &&str| effort.allows(line.len()) && line.contains(anchor.as_str());
            let whole = lines[from..].iter().position(is_anchor);
            let found = whole.or_else(|| lines[from..].iter().position(has_anchor));
            match found {
                Some(at) => (earliest, from) = (from + at, from + at + 1),
                // Chunks in one declaration often repeat its anchor.
                None if lines[..from].iter().any(has_anchor) => {}
                None => return Err(missing(anchor)),
            }
        }
        if self.old.is_empty() {
            let at = if self.anchors.is_empty() || self.at_end { lines.len() } else { from };
            return Ok((Tolerance::Exact, at..at));
        }
        let Some(last) = lines.len().checked_sub(self.old.len()) else {
            return Err(missing(&self.old.join("\n")));
        };
        for tolerance in RUNGS {
            let fits = |start: &usize| {
                self.old
                    .iter()
                    .zip(&lines[*start..])
                    .all(|(old, line)| effort.is_same(tolerance, line, old))
            };
            let starts =
                (if self.at_end { last.max(earliest) } else { earliest }..=last).filter(fits);
            match starts.take(if unique { LISTED_PLACES + 1 } else { 1 }).collect::<Vec<_>>()[..] {
                [] => {}
                [start] => return Ok((tolerance, start..start + self.old.len())),
                ref several => {
                    return Err(EditError::Several {
                        lines: several.iter().map(|at| at + 1).collect(),
                    });
                }
            }
        }
        Err(missing(&self.old.join("\n")))
    }
}

/// Applies the chunks of one update, top to bottom. The `path` only tells the file's language.
pub fn apply(raw: RawFile, chunks: &[Chunk]) -> Result<Vec<u8>, PatchError> {
    let file = editable(raw)?;
    let text = file.text();
    let (starts, lines): (Vec<_>, Vec<_>) =
        lines::split(text).map(|line| (line.start, line.body)).unzip();
    let start_of = |line: usize| starts.get(line).copied().unwrap_or(text.len());
    let style = Style::of_text(text);
    let (mut splices, mut appended, mut from) = (Vec::new(), String::new(), 0);
    let effort = Effort::default();
    for (index, chunk) in chunks.iter().enumerate().filter(|(_, chunk)| !chunk.is_empty()) {
        let failed = |error| PatchError::Chunk { number: index + 1, error };
        // Anchors, earlier chunks and twins all say which of several places is meant.
        let unique = index == 0
            && chunk.anchors.is_empty()
            && chunks[1..].iter().all(|other| other.old != chunk.old);
        let found = chunk.find(text, &lines, from, unique, &effort);
        let (tolerance, range) = effort.check().and(found).map_err(failed)?;
        let [old, new] = [&chunk.old, &chunk.new]
            .map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
        let fitted = matching::fit(tolerance, style, &old, &lines[range.clone()], &new);
        let fitted: String = fitted.into_iter().map(|line| line + "\n").collect();
        let bytes = start_of(range.start)..start_of(range.end);
        let actual = &text[bytes.clone()];
        elision::check_quoted(raw.path, actual, &fitted).map_err(failed)?;
        let fitted = match indent::restyle(raw.path, style, actual, &fitted) {
            Some(restyled) if !differs_only_in_indentation(actual, &fitted) => restyled,
            _ => fitted,
        };
        if range.start == lines.len() {
            appended += &fitted;
        } else {
            splices.push(Splice { range: bytes, text: fitted });
            from = range.end;
        }
    }
    let at_end = splices.pop_if(|splice| splice.range.end == text.len());
    splices.push(finish(text, at_end, &appended));
    Ok(file.splice(&splices)?)
}

/// The splice at the file's end, with the appended lines, leaving a missing last line end missing.
fn finish(text: &str, at_end: Option<Splice>, appended: &str) -> Splice {
    let is_open = !text.is_empty() && !text.ends_with(['\n', '\r']);
    let line_end = if is_open { "\n" } else { "" };
    let mut splice =
        at_end.unwrap_or(Splice { range: text.len()..text.len(), text: line_end.into() });
    splice.text += appended;
    if is_open {
        splice.text.pop();
    }
    splice
}
