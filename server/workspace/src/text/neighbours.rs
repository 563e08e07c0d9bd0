//! A model that is asked for some lines often gives those around them too, such as a function's doc
//! comment.

use super::indent;
use super::lines::Line;

/// `new` without the blank lines at its ends, and without the lines that only repeat what is above
/// and below `old`.
pub(super) fn without_repeated<'a>(
    new: &'a [&'a str],
    above: &[Line],
    old: &[Line],
    below: &[Line],
) -> &'a [&'a str] {
    let mut new = without_blank_ends(new);
    let (Some(first), Some(last)) = (old.first(), old.last()) else { return new };
    let filled = |body: &&str| !body.trim().is_empty();

    // Where `new` starts as `old` does, any likeness to the lines above is chance.
    if new.first().is_some_and(|line| line.trim() != first.body.trim()) {
        let repeats_above = |count: &usize| {
            let theirs = above.iter().rev().map(|line| line.body).filter(filled).map(str::trim);
            let ours = new[..*count].iter().rev().copied().filter(filled).map(str::trim);
            starts_with(theirs, ours)
        };
        new = without_blank_ends(&new[(1..new.len()).rev().find(repeats_above).unwrap_or(0)..]);
    }
    // Only its indentation tells a closing bracket from the next one, so that must be as in the
    // file.
    if new.first().is_some_and(|line| indent::of(line) == indent::of(first.body)) {
        let repeats_below = |start: &usize| {
            let theirs = below.iter().map(|line| line.body).filter(filled).map(str::trim_end);
            let ours = new[*start..].iter().copied().filter(filled).map(str::trim_end);
            let is_own_end = new.last() == Some(&last.body) && !new[..*start].contains(&last.body);
            !is_own_end && starts_with(theirs, ours)
        };
        new = without_blank_ends(&new[..(1..new.len()).find(repeats_below).unwrap_or(new.len())]);
    }
    new
}

fn starts_with<'a>(
    mut whole: impl Iterator<Item = &'a str>,
    mut start: impl Iterator<Item = &'a str>,
) -> bool {
    start.all(|line| whole.next() == Some(line))
}

fn without_blank_ends<'a>(lines: &'a [&'a str]) -> &'a [&'a str] {
    let is_filled = |line: &&str| !line.trim().is_empty();
    match (lines.iter().position(is_filled), lines.iter().rposition(is_filled)) {
        (Some(first), Some(last)) => &lines[first..=last],
        _ => &[],
    }
}
