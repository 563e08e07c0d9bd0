//! `files.encodings` decides how every route reads and writes a file.

use std::fs;

use crate::support::lsp::Editor;
use crate::support::*;

/// "я" and a line of code in Windows-1251. Alone, that one letter would be guessed wrongly.
const BEFORE: &[u8] = b"# \xff\nx = 1\n";
/// The same with "да" as the value.
const AFTER: &[u8] = b"# \xff\nx = \xe4\xe0\n";

fn project(label: &str) -> Project {
    let config = json!({ "files": { "encodings": { "legacy/**": label } } });
    let project = Project::new(&[(".pinion/config.json", &config.to_string())]);
    project.write("legacy/a.txt", BEFORE);
    project
}

#[test]
fn every_tool_reads_and_writes_the_configured_encoding() {
    let project = project("windows-1251");
    project.write("legacy/b.txt", BEFORE);
    project.write("legacy/c.txt", BEFORE);
    let patch = "*** Begin Patch\n*** Update File: legacy/c.txt\n # я\n-x = 1\n+x = да\n\
                 *** Add File: legacy/added.txt\n+# я\n+x = да\n*** End Patch";
    let turns = [
        calls([read("legacy/a.txt"), read("legacy/b.txt")]),
        call("grep", json!({ "pattern": "# я" })),
        edit("legacy/a.txt", "я\nx = 1", "я\nx = да"),
        write("legacy/b.txt", "# я\nx = да\n"),
        call("apply_patch", json!({ "patch": patch })),
        write("legacy/new.txt", "# я\nx = да\n"),
        write("other.txt", "я\n"),
        edit("legacy/a.txt", "да", "😀"),
    ];
    project.run(&["--approve", "edits"], turns).exits(0);
    let results = project.results();
    assert_has(&results[0], "# я");
    assert_has(&results[0], "Encoding: windows-1251");
    assert_has(&results[2], "legacy/a.txt:1:# я");
    assert_has(&results[8], "windows-1251, which can't hold");
    for name in ["a", "b", "c", "added", "new"] {
        assert_eq!(fs::read(project.path(&format!("legacy/{name}.txt"))).unwrap(), AFTER, "{name}");
    }
    assert_eq!(project.read("other.txt"), "я\n");
}

#[test]
fn a_file_that_may_be_misread_is_shown_with_the_cause_and_the_remedy() {
    let project = Project::new(&[]);
    project.write("stray.txt", b"d\xc3\xa9j\xc3\xa0 caf\xe9\n");
    project.write("unmarked.txt", b"a\0b\0\n\0");
    project.run(&[], [read("stray.txt"), read("unmarked.txt")]).exits(0);
    let results = project.results();
    assert_has(&results[0], "not valid UTF-8");
    assert_has(&results[1], "UTF-16");
    for result in results {
        assert_has(&result, "files.encodings");
    }
}

#[test]
fn a_pending_diff_shows_the_configured_encoding() {
    let project = project("windows-1251");
    project.model.extend([edit("legacy/a.txt", "x = 1", "x = да")]);
    assert_has(&project.pinion(&["run", "go"]).exits(3).stdout, " # я\n-x = 1\n+x = да\n");
}

#[test]
fn a_review_in_the_editor_follows_an_encoding_that_is_configured_meanwhile() {
    let project = project("koi8-r");
    let mut editor = Editor::with_panel(&project);
    let id = editor.begin();
    let config = json!({ "files": { "encodings": { "legacy/**": "windows-1251" } } });
    project.write(".pinion/config.json", config.to_string());
    project.model.extend([edit("legacy/a.txt", "x = 1", "x = да")]);
    editor.turn(&id, "go");
    let file = editor.snapshot(&id)["review"]["files"][0]["file"].take();
    let texts = editor.request("pinion/review/read", json!({ "conversation": id, "file": file }));
    assert_eq!(texts, json!({ "before": "# я\nx = 1\n", "after": "# я\nx = да\n" }));
    editor.decide_all(&id, "accept");
    assert_eq!(fs::read(project.path("legacy/a.txt")).unwrap(), AFTER);
}

#[test]
fn a_code_review_reads_the_configured_encoding() {
    let project = project("windows-1251");
    project.git(&["init", "-q"]);
    project.git(&["add", "."]);
    project.git(&["commit", "-qm", "base"]);
    project.git(&["switch", "-qc", "topic"]);
    project.write("legacy/a.txt", AFTER);
    project.git(&["commit", "-qam", "work"]);
    project.pinion(&["review", "--diff", "main...HEAD"]).exits(0);
    let request = project.model.last().text();
    assert_has(&request, "# я");
    assert_has(&request, "x = да");
}

#[test]
fn an_edit_that_depends_on_a_guess_is_refused_with_the_key_to_set() {
    let project = Project::new(&[]);
    project.write("a.txt", BEFORE);
    project.run(&["--approve", "edits"], [edit("a.txt", "x = 1", "x = да")]).exits(0);
    assert_has(&project.results()[0], "`files.encodings`");
    assert_eq!(fs::read(project.path("a.txt")).unwrap(), BEFORE);
}

#[test]
fn an_unknown_label_is_an_error_that_names_it() {
    let error = project("cyrilic").pinion(&["run", "go"]).exits(2).stderr;
    assert_has(&error, "`files.encodings`: unknown encoding `cyrilic` for `legacy/**`");
}
