//! Lines that end in LF, CRLF or a bare CR, in any mix.

use std::borrow::Cow;
use std::hash::Hash;
use std::ops::Range;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffTag};

/// After this long a diff settles for larger changes, which are still right.
const DIFF_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// The byte offset in the text.
    pub start: usize,
    pub body: &'a str,
    /// Empty on a last line that has no line end.
    pub end: &'a str,
}

impl Line<'_> {
    pub fn body_end(&self) -> usize {
        self.start + self.body.len()
    }

    /// Where the next line starts.
    pub fn next_start(&self) -> usize {
        self.body_end() + self.end.len()
    }
}

/// The lines of a text. No empty line follows a final line end.
pub fn split(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = Some(&text[start..]).filter(|rest| !rest.is_empty())?;
        let (body, after) =
            rest.split_at(memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len()));
        let end = &after[..if after.starts_with("\r\n") { 2 } else { after.len().min(1) }];
        let line = Line { start, body, end };
        start = line.next_start();
        Some(line)
    })
}

/// The lines of a text, each with its line end.
pub fn whole(text: &str) -> Vec<&str> {
    split(text).map(|line| &text[line.start..line.next_start()]).collect()
}

/// The text with LF for every line end.
pub fn with_lf(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}

/// How often each line occurs.
pub(super) fn counts<'a>(lines: impl Iterator<Item = &'a str>) -> FxHashMap<&'a str, usize> {
    let mut counts = FxHashMap::default();
    for line in lines {
        *counts.entry(line).or_default() += 1;
    }
    counts
}

/// The runs of `old` that differ from `new`, each with the run that takes its place. No two touch.
pub(crate) fn changes<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<(Range<usize>, Range<usize>)> {
    let mut changes: Vec<(Range<usize>, Range<usize>)> = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    for step in similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        old,
        new,
        Some(Instant::now() + DIFF_TIME),
    ) {
        let (old_end, new_end) = (old_at + step.old_range().len(), new_at + step.new_range().len());
        match changes.last_mut() {
            _ if step.tag() == DiffTag::Equal => {}
            Some((old, new)) if old.end == old_at => (old.end, new.end) = (old_end, new_end),
            _ => changes.push((old_at..old_end, new_at..new_end)),
        }
        (old_at, new_at) = (old_end, new_end);
    }
    changes
}

/// How many bytes two texts share at the start, and then at the end, without splitting a character
/// or a CRLF.
pub(crate) fn shared_ends(a: &str, b: &str) -> (usize, usize) {
    let can_cut = |text: &str, at| {
        text.is_char_boundary(at) && !(text[..at].ends_with('\r') && text[at..].starts_with('\n'))
    };
    let mut prefix = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    while !(can_cut(a, prefix) && can_cut(b, prefix)) {
        prefix -= 1;
    }
    let mut suffix = a[prefix..]
        .bytes()
        .rev()
        .zip(b[prefix..].bytes().rev())
        .take_while(|(a, b)| a == b)
        .count();
    while !(can_cut(a, a.len() - suffix) && can_cut(b, b.len() - suffix)) {
        suffix -= 1;
    }
    (prefix, suffix)
}
