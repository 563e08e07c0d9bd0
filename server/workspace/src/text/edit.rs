//! The ways to edit a file: by old and new text, by lines, or whole. Each takes bytes and gives
//! bytes.

use std::ops::Range;
use std::path::Path;

use super::decoded::{Decoded, RawFile, without_mark};
use super::error::{EditError, LISTED_PLACES, MAX_EDIT_LINES, MAX_PLACES};
use super::indent::{self, Style, Translation};
use super::matching::{self, Tolerance};
use super::splice::Splice;
use super::{elision, line_numbers, lines, neighbours};
use crate::disk::MAX_FILE_BYTES;

#[derive(Debug, PartialEq, Eq)]
pub struct Edited {
    pub bytes: Vec<u8>,
    /// The line, counted from one, at which each replaced place started.
    pub lines: Vec<usize>,
    /// Whether the new text got other indentation than it was given with.
    pub reindented: bool,
}

/// Replaces `old`, which must occur once unless `all` is set.
pub fn replace(raw: RawFile, old: &str, new: &str, all: bool) -> Result<Edited, EditError> {
    let file = editable(raw)?;
    let text = file.text();
    let (old, new) =
        if text.contains('\u{feff}') { (old, new) } else { (without_mark(old), without_mark(new)) };
    if old.is_empty() {
        return if text.is_empty() { overwrite(raw, new) } else { Err(EditError::EmptyOld) };
    }
    let effort = matching::Effort::default();
    let found =
        matching::find(text, old, if all { MAX_PLACES } else { LISTED_PLACES } + 1, &effort);
    effort.check()?;
    let Some((tolerance, mut places)) = found else {
        return Err(EditError::NoMatch { nearest: matching::nearest(text, old) });
    };
    if places.len() > 1 && !all {
        return Err(EditError::Several { lines: line_numbers(text, &places) });
    } else if places.len() > MAX_PLACES
        || places.len().saturating_mul(new.len()) as u64 > MAX_FILE_BYTES
    {
        return Err(EditError::TooLarge);
    }
    places.dedup_by(|next, kept| next.start < kept.end);
    elision::check_quoted(raw.path, old, new)?;

    let style = Style::of_text(text);
    let mut reindented = false;
    let mut splices = Vec::new();
    for range in &places {
        let (text, changed) = fit_place(raw.path, text, style, tolerance, range, old, new);
        splices.push(Splice { range: range.clone(), text });
        reindented |= changed;
    }
    Ok(Edited { bytes: file.splice(&splices)?, lines: line_numbers(text, &places), reindented })
}

/// The text to put at one place, and whether it was re-indented.
fn fit_place(
    path: &Path,
    text: &str,
    style: Style,
    tolerance: Tolerance,
    place: &Range<usize>,
    old: &str,
    new: &str,
) -> (String, bool) {
    let [old_lf, actual_lf, new_lf] = [old, &text[place.clone()], new].map(lines::with_lf);
    let [old_lines, actual_lines, new_lines] =
        [&old_lf, &actual_lf, &new_lf].map(|it| it.split('\n').collect::<Vec<_>>());
    let before = &text[..place.start];
    let unindented = before.trim_end_matches([' ', '\t']);
    let missing = if unindented.is_empty() || unindented.ends_with(['\n', '\r']) {
        &before[unindented.len()..]
    } else {
        ""
    };

    let mut fitted = matching::fit(tolerance, style, &old_lines, &actual_lines, &new_lines);
    let mut reindented = tolerance >= Tolerance::Indentation;
    // One line that is quoted without its indentation matches exactly, yet the lines after it still
    // need indenting.
    if old_lines[1..].iter().all(|line| line.is_empty()) && indent::is_relative(missing, &new_lines)
    {
        let whole_line = [missing, actual_lines[0]].concat();
        let translation = Translation::new(style, &old_lines[..1], &[&whole_line], &new_lines);
        fitted.iter_mut().skip(1).for_each(|line| *line = translation.apply(line, 0));
        reindented = true;
    }
    let mut fitted = fitted.join("\n");
    // The old text's last line end matched the end of a file that has none.
    if actual_lines.len() < old_lines.len() && fitted.ends_with('\n') {
        fitted.pop();
    }
    // The mark keeps white space in the middle of a line from being taken for indentation.
    let mark = if before.is_empty() || before.ends_with(['\n', '\r']) { "" } else { "|" };
    match indent::restyle(path, style, &[mark, &actual_lf].concat(), &[mark, &fitted].concat()) {
        Some(restyled) if !reindented && !differs_only_in_indentation(&old_lf, &new_lf) => {
            (restyled[mark.len()..].into(), true)
        }
        _ if fitted == new_lf => (new.into(), false),
        _ => (fitted, reindented),
    }
}

/// Replaces whole lines, counted from zero. The new ones take the indentation of the first line
/// that they replace. Neighbouring lines that `new` repeats are not doubled.
pub fn replace_lines(raw: RawFile, range: Range<usize>, new: &str) -> Result<Vec<u8>, EditError> {
    let file = editable(raw)?;
    let text = file.text();
    let all: Vec<_> = lines::split(text).collect();
    let (above, rest) = all.split_at(range.start.min(all.len()));
    let (old, below) = rest.split_at(range.len().min(rest.len()));
    let (Some(first), Some(last)) = (old.first(), old.last()) else {
        return Err(EditError::EmptyOld);
    };
    let range = first.start..last.body_end();
    line_numbers::check(text, new)?;
    elision::check(raw.path, &text[range.clone()], new)?;

    let new: Vec<_> = lines::split(new).map(|line| line.body).collect();
    let mut new = neighbours::without_repeated(&new, above, old, below).to_vec();
    let style = Style::of_text(text);
    let is_placed = |line: &str| indent::of(line) == indent::of(first.body);
    // A model that starts at the declaration's first word often leaves the other lines where they
    // were.
    let lacks_only_first = new.len() > 1
        && new[1..].iter().all(|it| it.is_empty() || it.starts_with(indent::of(first.body)));
    let closes_in_place = new
        .last()
        .is_some_and(|line| is_placed(line) && line.trim_start().starts_with(['}', ')', ']']));
    let placed_first =
        [indent::of(first.body), new.first().map_or("", |line| line.trim_start())].concat();
    if lacks_only_first && closes_in_place {
        new[0] = &placed_first;
    }
    let fitted = match new.first() {
        Some(line) if !is_placed(line) => {
            let translation = Translation::new(style, &[line], &[first.body], &new);
            new.iter().map(|line| translation.apply(line, 0)).collect::<Vec<_>>().join("\n")
        }
        _ => indent::restyle(raw.path, style, &text[range.clone()], &new.join("\n"))
            .unwrap_or_else(|| new.join("\n")),
    };
    file.splice(&[Splice { range, text: fitted }])
}

/// Gives a file this whole text. Unchanged lines keep their bytes, and new ones take the file's
/// line ends.
pub fn rewrite(raw: RawFile, new: &str) -> Result<Vec<u8>, EditError> {
    let file = editable(raw)?;
    let new = if file.text().starts_with('\u{feff}') || raw.bytes.is_empty() {
        new
    } else {
        without_mark(new)
    };
    file.splice(&[Splice { range: 0..file.text().len(), text: new.into() }])
}

/// [`rewrite`] for text that a model wrote: it also takes the file's tabs or spaces, and may not
/// drop code silently.
pub fn overwrite(raw: RawFile, new: &str) -> Result<Edited, EditError> {
    let file = editable(raw)?;
    check_replacement(raw.path, file.text(), new)?;
    let mut restyled = indent::restyle(raw.path, Style::of_text(file.text()), file.text(), new);
    if restyled.is_some() && differs_only_in_indentation(file.text(), new) {
        restyled = None;
    }
    let bytes = rewrite(raw, restyled.as_deref().unwrap_or(new))?;
    Ok(Edited { bytes, lines: vec![1], reindented: restyled.is_some() })
}

/// Refuses a whole new text that has a read's line numbers, or a placeholder for some of `old`.
pub fn check_replacement(path: &Path, old: &str, new: &str) -> Result<(), EditError> {
    line_numbers::check(old, new)?;
    elision::check(path, old, new)
}

/// An edit that changes nothing else must mean to change the indentation.
pub(super) fn differs_only_in_indentation(old: &str, new: &str) -> bool {
    let bare = |text| lines::split(text).map(|line| line.body.trim_start());
    bare(old).eq(bare(new))
}

pub(super) fn editable(raw: RawFile<'_>) -> Result<Decoded<'_>, EditError> {
    let file = raw.decode().ok_or(EditError::Binary)?;
    let is_too_long =
        raw.bytes.len() > MAX_EDIT_LINES && lines::split(file.text()).nth(MAX_EDIT_LINES).is_some();
    if is_too_long { Err(EditError::TooLarge) } else { Ok(file) }
}

fn line_numbers(text: &str, places: &[Range<usize>]) -> Vec<usize> {
    let mut ended = lines::split(text).filter(|line| !line.end.is_empty()).peekable();
    let mut number = 1;
    let number_of = |place: &Range<usize>| {
        while ended.next_if(|line| line.next_start() <= place.start).is_some() {
            number += 1;
        }
        number
    };
    places.iter().map(number_of).collect()
}
