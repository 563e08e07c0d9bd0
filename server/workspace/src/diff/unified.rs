//! Changes as a git-style patch.

use std::borrow::Cow;
use std::path::Path;

use super::lines::{self, Edit};
use crate::entry::{Entry, FileChange};
use crate::paths::Roots;
use crate::text::{self, Charset};

const CONTEXT: usize = 3;

/// A diff to read: other encodings are decoded, and binary files are only named. `git apply` takes
/// it for UTF-8 files.
pub fn unified(changes: &[FileChange], roots: &Roots) -> String {
    let readable = write(changes, &|path| roots.display(path), &|path, bytes| {
        let decoded = text::decode_as(bytes, roots.charset_of(path))?;
        // UTF-8 keeps its byte-order mark, which `git apply` needs to find.
        if decoded.charset() == Charset::Utf8 {
            return Some(Cow::Borrowed(bytes));
        }
        Some(Cow::Owned(decoded.into_text().into_bytes()))
    });
    String::from_utf8_lossy(&readable).into_owned()
}

/// A diff of the raw bytes, which `git apply` takes for files of every encoding, binary ones
/// included. `name` gives a path as the patch should spell it.
pub fn patch(changes: &[FileChange], name: &dyn Fn(&Path) -> String) -> Vec<u8> {
    write(changes, name, &|_, bytes| Some(Cow::Borrowed(bytes)))
}

/// What to show of a file's bytes; `None` to call it binary.
type Show<'a> = &'a dyn for<'b> Fn(&Path, &'b [u8]) -> Option<Cow<'b, [u8]>>;

fn write(changes: &[FileChange], name: &dyn Fn(&Path) -> String, show: Show) -> Vec<u8> {
    let mut out = Vec::new();
    for FileChange { path, before, after } in changes {
        let name = name(path);
        match (before, after) {
            (Entry::File { .. }, Entry::Link(_)) | (Entry::Link(_), Entry::File { .. }) => {
                write_file(&mut out, path, &name, before, &Entry::Absent, show);
                write_file(&mut out, path, &name, &Entry::Absent, after, show);
            }
            _ => write_file(&mut out, path, &name, before, after, show),
        }
    }
    out
}

fn write_file(
    out: &mut Vec<u8>,
    path: &Path,
    name: &str,
    before: &Entry,
    after: &Entry,
    show: Show,
) {
    let ((old_mode, old), (new_mode, new)) = (as_git_sees(before), as_git_sees(after));
    let modes = match (old_mode, new_mode) {
        (None, Some(mode)) => format!("new file mode {mode}\n"),
        (Some(mode), None) => format!("deleted file mode {mode}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
        _ if old == new => return,
        _ => String::new(),
    };
    let a = quote(&format!("a/{name}"));
    let b = quote(&format!("b/{name}"));
    out.extend(format!("diff --git {a} {b}\n{modes}").bytes());
    if old == new {
        return;
    }
    let a = old_mode.map_or("/dev/null", |_| &a);
    let b = new_mode.map_or("/dev/null", |_| &b);
    let (Some(old), Some(new)) = (show(path, old), show(path, new)) else {
        return out.extend(format!("Binary files {a} and {b} differ\n").bytes());
    };
    // A tab tells `patch` where a name with spaces ends.
    let end = |name: &str| if name.contains(' ') { "\t" } else { "" };
    out.extend(format!("--- {a}{}\n+++ {b}{}\n", end(a), end(b)).bytes());
    let old: Vec<_> = old.split_inclusive(|byte| *byte == b'\n').collect();
    let new: Vec<_> = new.split_inclusive(|byte| *byte == b'\n').collect();
    for group in lines::edits(&old, &new).chunk_by(|a, b| b.old.start - a.old.end <= 2 * CONTEXT) {
        write_hunk(out, group, &old, &new);
    }
}

fn write_hunk(out: &mut Vec<u8>, edits: &[Edit], old: &[&[u8]], new: &[&[u8]]) {
    let (Some(first), Some(last)) = (edits.first(), edits.last()) else { return };
    let lead = first.old.start.min(CONTEXT);
    let trail = (old.len() - last.old.end).min(CONTEXT);
    let span = |start: usize, end: usize| {
        let count = end + trail + lead - start;
        format!("{},{count}", start - lead + usize::from(count > 0))
    };
    let old_span = span(first.old.start, last.old.end);
    let new_span = span(first.new.start, last.new.end);
    out.extend(format!("@@ -{old_span} +{new_span} @@\n").bytes());
    let mut write_lines = |sign: u8, lines: &[&[u8]]| {
        for line in lines {
            out.push(sign);
            out.extend_from_slice(line);
            if !line.ends_with(b"\n") {
                out.extend_from_slice(b"\n\\ No newline at end of file\n");
            }
        }
    };
    let mut at = first.old.start - lead;
    for edit in edits {
        write_lines(b' ', &old[at..edit.old.start]);
        write_lines(b'-', &old[edit.old.clone()]);
        write_lines(b'+', &new[edit.new.clone()]);
        at = edit.old.end;
    }
    write_lines(b' ', &old[at..at + trail]);
}

fn as_git_sees(entry: &Entry) -> (Option<&'static str>, &[u8]) {
    match entry {
        Entry::Absent => (None, &[]),
        Entry::Link(target) => (Some("120000"), target.as_os_str().as_encoded_bytes()),
        Entry::File { bytes, mode } => {
            (Some(if mode & 0o100 == 0 { "100644" } else { "100755" }), bytes)
        }
    }
}

fn quote(name: &str) -> String {
    let is_special = |c: char| c.is_control() || matches!(c, '"' | '\\');
    if !name.contains(is_special) {
        return name.to_owned();
    }
    let escape = |c: char| match c.to_string() {
        text if is_special(c) => text.bytes().map(|byte| format!("\\{byte:03o}")).collect(),
        text => text,
    };
    format!("\"{}\"", name.chars().map(escape).collect::<String>())
}
