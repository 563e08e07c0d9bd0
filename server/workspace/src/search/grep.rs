//! Finding lines by a regular expression, in files of any encoding.

use std::borrow::Cow;
use std::io::{ErrorKind, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, sinks};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::error::{SearchError, brief, check_length};
use super::index::{Lookup, Query, SearchIndex};
use super::ngram_filter::FilterBuilder;
use super::pattern::Glob;
use super::required::RequiredNgrams;
use super::results::{FirstResults, join_within_budget, note_unreadable};
use super::scope::{SearchScope, Source};
use crate::disk::FileError;
use crate::text::stream::{Piece, Pieces};
use crate::text::{Charset, lines};
use crate::view::Mask;
use crate::{disk, truncate};

const MAX_LINES: usize = 200;
const MAX_FILES: usize = 100;
/// When there are too many lines to show, each file that is shown still gets this many.
const MIN_LINES_PER_FILE: usize = 3;
const MAX_SHOWN_LINE_BYTES: usize = 240;
/// How much of a long line is masked on each side of the match.
const MASKED_BYTES: usize = 8 << 10;
const MAX_REGEX_BYTES: usize = 10 << 20;
/// Small enough to stay in the processor's cache between reading, checking and searching.
const PIECE_BYTES: usize = 64 << 10;

/// How much on each side of a cut in an enormous line is searched for a match across it.
const SEAM_BYTES: usize = 64 << 10;

/// The first matching lines of one file, and how many there are in all.
#[derive(Default)]
struct Hits {
    lines: Vec<(u64, String)>,
    total: usize,
    /// Whether the file was read to its end, or is known to be binary.
    is_whole: bool,
    is_unreadable: bool,
    /// The number of the last line that matched.
    last_line: u64,
    /// A line that was searched in pieces had no match.
    may_miss: bool,
}

impl Hits {
    /// An enormous line comes in several pieces, and counts once.
    fn add(&mut self, number: u64, shown: impl FnOnce() -> String) {
        if std::mem::replace(&mut self.last_line, number) != number {
            self.total += 1;
            if self.lines.len() < MAX_LINES {
                self.lines.push((number, shown()));
            }
        }
    }
}

/// The matching lines as `path:line:text`. Binary files and links are passed over. `mask` is
/// applied only to lines that are cut: the caller can mask the rest in the answer.
pub fn grep(
    scope: SearchScope,
    pattern: &str,
    filter: Option<&Glob>,
    index: &SearchIndex,
    mask: Mask,
) -> Result<String, SearchError> {
    check_length(pattern)?;
    let matcher = RegexMatcherBuilder::new()
        .multi_line(true)
        .crlf(true)
        .size_limit(MAX_REGEX_BYTES)
        .build(pattern);
    let matcher = matcher.map_err(|error| SearchError::Regex(brief(error)))?;
    let found = &Mutex::new((FirstResults::new(MAX_FILES), 0));
    let roots = scope.view.roots().outermost();
    // Outside the workspace lie files such as those of /proc, whose times say nothing of their
    // content.
    let is_inside =
        scope.starts.iter().all(|start| roots.iter().any(|root| start.starts_with(root)));
    let query = match RequiredNgrams::of(pattern) {
        Some(required) if is_inside => Some(index.begin(required)),
        _ => None,
    };
    let unreadable_files = &AtomicUsize::new(0);
    let in_doubt = &Mutex::new(Vec::new());
    let unreadable_folders = scope.each_file(filter, || {
        let (mut worker, query) = (Worker::new(&matcher, mask, scope.cancel), query.as_ref());
        move |path: &Path, source: Source| {
            let configured = scope.view.roots().charset_of(path);
            let hits = match source {
                Source::Disk => worker.search_file(path, configured, query),
                Source::Memory(bytes) => worker.search(bytes, configured, None),
                Source::Link => return,
            };
            if hits.is_unreadable && (scope.may_show)(path) {
                unreadable_files.fetch_add(1, Ordering::Relaxed);
            }
            if hits.may_miss && (scope.may_show)(path) {
                in_doubt.lock().push(scope.view.roots().display(path));
            }
            if hits.total > 0 && (scope.may_show)(path) {
                let (files, total) = &mut *found.lock();
                *total += hits.total;
                files.insert(path.to_path_buf(), hits);
            }
        }
    });
    if let Some(query) = query {
        let saw_all = filter.is_none() && roots.iter().all(|root| scope.starts.contains(root));
        query.end(saw_all && !scope.cancel.is_cancelled());
    }
    let (files, total) = &*found.lock();
    let unreadable = unreadable_folders + unreadable_files.load(Ordering::Relaxed);
    let answer = note_long_lines(render(scope, files, *total), &mut in_doubt.lock());
    Ok(note_unreadable(answer, unreadable))
}

fn note_long_lines(answer: String, names: &mut [String]) -> String {
    if names.is_empty() {
        return answer;
    }
    names.sort();
    format!(
        "{answer}\n[A line of over 4 MB is searched in pieces, so a match of over {} may be missed in {}.]",
        truncate::size(SEAM_BYTES as u64),
        truncate::listed(&*names, 5, String::clone)
    )
}

fn render(scope: SearchScope, files: &FirstResults<PathBuf, Hits>, total: usize) -> String {
    if total == 0 {
        return "No matches.".into();
    }
    // One noisy file must not crowd out the others.
    let shown_with =
        |each: usize| files.kept.values().map(|hits| hits.lines.len().min(each)).sum::<usize>();
    let each = (MIN_LINES_PER_FILE..=MAX_LINES)
        .rfind(|each| shown_with(*each) <= MAX_LINES)
        .unwrap_or(MIN_LINES_PER_FILE);
    let lines = files.kept.iter().flat_map(|(path, hits)| {
        let name = scope.view.roots().display(path);
        hits.lines.iter().take(each).map(move |(number, text)| format!("{name}:{number}:{text}"))
    });
    match join_within_budget(lines.take(MAX_LINES)) {
        (text, shown) if shown == total => text,
        (text, shown) => {
            format!(
                "{text}\n[{shown} of {total} matching lines in {} files. Narrow the pattern, path or glob.]",
                files.total
            )
        }
    }
}

/// What one thread needs, reused from file to file.
struct Worker<'a> {
    matcher: RegexMatcher,
    searcher: Searcher,
    pieces: Pieces,
    mask: Mask<'a>,
    cancel: &'a CancellationToken,
}

impl<'a> Worker<'a> {
    fn new(matcher: &RegexMatcher, mask: Mask<'a>, cancel: &'a CancellationToken) -> Worker<'a> {
        let searcher = SearcherBuilder::new()
            .line_terminator(LineTerminator::crlf())
            .bom_sniffing(false)
            .build();
        Worker {
            matcher: matcher.clone(),
            searcher,
            pieces: Pieces::new(PIECE_BYTES),
            mask,
            cancel,
        }
    }

    /// Opens the file only if its filter lets the pattern through, and makes the filter if there is
    /// none.
    fn search_file(
        &mut self,
        path: &Path,
        configured: Option<Charset>,
        query: Option<&Query>,
    ) -> Hits {
        let mut search = |builder: Option<&mut FilterBuilder>| match disk::open(path) {
            Ok(file) => self.search(file, configured, builder),
            Err(error) if error.kind() == ErrorKind::NotFound => Hits::default(),
            Err(_) => Hits { is_unreadable: true, ..Hits::default() },
        };
        let Some(query) = query else { return search(None) };
        match query.look_up(path, configured) {
            Lookup::CannotMatch => Hits::default(),
            Lookup::MayMatch => search(None),
            Lookup::Unknown { key, size } => {
                let mut builder = FilterBuilder::new(size);
                let hits = search(Some(&mut builder));
                if hits.is_whole {
                    query.learn(key, builder.finish());
                }
                hits
            }
        }
    }

    fn search(
        &mut self,
        source: impl Read,
        configured: Option<Charset>,
        mut builder: Option<&mut FilterBuilder>,
    ) -> Hits {
        let (mut hits, mut lines_before) = (Hits::default(), 0);
        // The end of the last piece, if that was cut in the middle of a line.
        let mut seam = String::new();
        let visit = |piece: Piece| {
            let text = without_bare_cr(piece.text);
            let cut = seam.len();
            let mut ends_cut_line = false;
            if cut > 0 {
                let line_end = text.find('\n');
                seam += &text
                    [..text.floor_char_boundary(SEAM_BYTES.min(line_end.unwrap_or(text.len())))];
                ends_cut_line = piece.is_last || line_end.is_some();
                if matches_across(&self.matcher, &seam, cut) {
                    hits.add(lines_before + 1, || shown_line(&seam, &self.matcher, self.mask));
                }
            }
            if let Some(builder) = &mut builder {
                builder.add(&seam);
                builder.add(&text);
            }
            let mut first_line_matched = hits.last_line == lines_before + 1;
            let sink = sinks::UTF8(|number, line| {
                first_line_matched |= number == 1;
                hits.add(lines_before + number, || shown_line(line, &self.matcher, self.mask));
                Ok(true)
            });
            let failed = self.searcher.search_slice(&self.matcher, text.as_bytes(), sink).is_err();
            hits.may_miss |= ends_cut_line && !first_line_matched;
            seam.clear();
            if !piece.is_last && !text.ends_with('\n') {
                seam += &text[text.ceil_char_boundary(text.len().saturating_sub(SEAM_BYTES))..];
            }
            hits.is_whole = piece.is_last;
            if failed || piece.is_last || self.cancel.is_cancelled() {
                return ControlFlow::Break(());
            }
            lines_before += memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64;
            ControlFlow::Continue(())
        };
        let outcome = self.pieces.each(source, configured, visit);
        hits.is_whole |= matches!(outcome, Err(FileError::Binary));
        hits.is_unreadable = !matches!(outcome, Ok(_) | Err(FileError::Binary));
        hits
    }
}

/// Other matches are found in the pieces, and here they could be anchored at the seam's own ends.
fn matches_across(matcher: &RegexMatcher, seam: &str, cut: usize) -> bool {
    let mut is_found = false;
    let searched = matcher.find_iter(seam.as_bytes(), |found| {
        is_found = found.start() < cut && cut < found.end();
        found.end() <= cut
    });
    searched.is_ok() && is_found
}

/// A long line is cut around its match, once it is masked.
fn shown_line(line: &str, matcher: &RegexMatcher, mask: Mask) -> String {
    let line = line.trim_end_matches(['\r', '\n']);
    if line.len() <= MAX_SHOWN_LINE_BYTES {
        return line.into();
    }
    let start_in = |text: &str| Some(matcher.find(text.as_bytes()).ok()??.start());
    // The rest of an enormous line is too far away to be shown, or to be part of a secret that is.
    let at = start_in(line).unwrap_or(0);
    let start = line.floor_char_boundary(at.saturating_sub(MASKED_BYTES));
    let near = &line[start..line.ceil_char_boundary(at + MASKED_BYTES)];
    let Cow::Owned(masked) = mask(near) else {
        return truncate::around(line, at, MAX_SHOWN_LINE_BYTES).into();
    };
    // A match inside a secret has gone with it.
    let same_start = near.bytes().zip(masked.bytes()).take_while(|(a, b)| a == b).count();
    truncate::around(&masked, start_in(&masked).unwrap_or(same_start), MAX_SHOWN_LINE_BYTES).into()
}

/// The searcher knows LF and CRLF, so only text with a bare CR needs a copy.
fn without_bare_cr(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let has_bare = memchr::memchr_iter(b'\r', bytes).any(|at| bytes.get(at + 1) != Some(&b'\n'));
    if has_bare { lines::with_lf(text) } else { text.into() }
}
