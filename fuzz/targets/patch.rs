//! Patches. An input is a patch, then a form feed, then the file to apply it to.

#![no_main]

use std::path::Path;

use pinion_workspace::text::patch::{self, Action, Chunk, PatchError};
use pinion_workspace::text::{EditError, RawFile, lines};

fn apply(bytes: &[u8], chunks: &[Chunk]) -> Result<Vec<u8>, PatchError> {
    patch::apply(RawFile { path: Path::new("a.txt"), bytes, configured: None }, chunks)
}

fn filled_lines(text: &str) -> Vec<&str> {
    let lines = lines::split(text.trim_start_matches('\u{feff}')).map(|line| line.body.trim());
    lines.filter(|line| !line.is_empty()).collect()
}

/// Whatever a patch says, it loses no more lines than it has `-` lines, and invents none.
fn check_any_patch(text: &str, file: &[u8]) {
    let sections = match patch::parse(text) {
        Ok(sections) => sections,
        Err(PatchError::Line { number, .. }) => {
            return assert!((1..=lines::split(text).count()).contains(&number));
        }
        Err(_) => return,
    };
    let marked = |mark| lines::split(text).filter(|line| line.body.starts_with(mark)).count();
    for section in sections {
        let Action::Update { chunks, .. } = section.action else { continue };
        let Ok(patched) = apply(file, &chunks) else { continue };
        let Ok(before) = str::from_utf8(file) else { continue };
        // UTF-16 without a mark can be valid UTF-8 too.
        if before.contains(['\0', '\u{1b}', '\u{feff}']) || text.contains('\u{feff}') {
            continue;
        }
        let after = String::from_utf8(patched).expect("a UTF-8 file stays one");
        let (before, after) = (filled_lines(before), filled_lines(&after));
        assert!(after.len() + marked('-') >= before.len(), "lines were lost: {after:?}");
        assert!(after.len() <= before.len() + marked('+'), "lines were invented: {after:?}");
        for line in after {
            assert!(before.contains(&line) || text.contains(line), "{line:?} came from nowhere");
        }
    }
}

/// Reads the text as one chunk that spans a whole file. Applied to its old side, it gives its new
/// side, but for indentation, which is fitted to the file.
fn check_round_trip(text: &str, line_end: &str) {
    if text.contains(['\0', '\u{1b}', '\u{feff}']) || text.contains("***") {
        return;
    }
    let (mut old, mut new, mut chunk) = (String::new(), String::new(), String::new());
    for line in lines::split(text) {
        let (mark, body) = match line.body.split_at_checked(1) {
            Some((mark @ ("+" | "-"), body)) => (mark, body),
            _ => (" ", line.body),
        };
        if mark != "+" {
            old.extend([body, line_end]);
        }
        if mark != "-" {
            new.extend([body, line_end]);
        }
        chunk.extend([mark, body, "\n"]);
    }
    if chunk.is_empty() {
        return;
    }
    let text = format!("*** Begin Patch\n*** Update File: a.txt\n{chunk}*** End Patch");
    let sections = patch::parse(&text).expect("a well-formed patch parses");
    let Action::Update { chunks, .. } = &sections[0].action else { panic!("{sections:?}") };
    match apply(old.as_bytes(), chunks) {
        Ok(patched) => {
            let patched = String::from_utf8(patched).expect("a UTF-8 file stays one");
            let unindented = |text| -> Vec<&str> {
                lines::split(text).map(|line| line.body.trim_start()).collect()
            };
            assert_eq!(unindented(&patched), unindented(&new));
            let keeps_line_ends = lines::split(&patched).all(|line| line.end == line_end);
            assert!(old.is_empty() || keeps_line_ends, "{patched:?} has other line ends");
        }
        Err(PatchError::File(EditError::Binary))
        | Err(PatchError::Chunk { error: EditError::Elided { .. }, .. }) => {}
        Err(error) => panic!("a patch that fits is refused: {error}"),
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut halves = input.splitn(2, |byte| *byte == b'\x0c');
    let Some(Ok(text)) = halves.next().map(str::from_utf8) else { return };
    match halves.next() {
        Some(file) => check_any_patch(text, file),
        None => check_round_trip(text, ["\n", "\r\n"][input.len() % 2]),
    }
});
