//! Patches and edits whose work could grow with the square of their length.

use std::path::Path;

use super::patch::{self, Action, PatchError};
use super::{EditError, RawFile, replace};

fn file(text: &str) -> RawFile<'_> {
    RawFile { path: Path::new("a.txt"), bytes: text.as_bytes(), configured: None }
}

#[test]
fn a_long_run_of_blank_lines_is_read() {
    let blanks = "\n".repeat(200_000);
    let text = format!("*** Begin Patch\n*** Add File: a\n{blanks}+end\n{blanks}*** End Patch");
    assert!(patch::parse(&text).unwrap()[0].action == Action::Add(blanks + "end\n"));
}

#[test]
fn a_search_among_like_lines_is_given_up() {
    let line = "x".repeat(2000) + "\n";
    let text = line.repeat(3000);
    let old = line.repeat(1000) + "other\n";
    assert_eq!(replace(file(&text), &old, "new", false).err(), Some(EditError::TooRepetitive));

    let removed: String = old.lines().map(|line| format!("-{line}\n")).collect();
    let update = format!("*** Begin Patch\n*** Update File: a\n{removed}*** End Patch");
    let Action::Update { chunks, .. } = patch::parse(&update).unwrap().remove(0).action else {
        panic!("it is an update");
    };
    let error = PatchError::Chunk { number: 1, error: EditError::TooRepetitive };
    assert_eq!(patch::apply(file(&text), &chunks), Err(error));
}
