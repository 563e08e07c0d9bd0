//! `web_fetch`, against pages on loopback.

use super::{ALL, Site, check_results};
use crate::support::lsp::Editor;
use crate::support::*;

fn fetch(url: &str) -> Turn {
    call("web_fetch", json!({ "url": url }))
}

#[test]
fn pages_arrive_as_bounded_text() {
    let project = Project::new(&[]);
    let site = Site::of_pages(&project);
    let cases = [
        ("/moved", "# Tea \\& cake\n\n[Menu](/menu)"),
        ("/away", "# Tea \\& cake"),
        ("/latin", "café"),
        ("/deep", "at the bottom"),
        ("/binary", "is not text"),
        ("/loop", "more than 10 times"),
        ("/file", "no web address"),
        ("/gone", "404 Not Found.\nNo such page"),
        ("/endless", "Only the first 5"),
    ];
    project.run(ALL, [calls(cases.map(|(path, _)| fetch(&site.url(path))))]).exits(0);
    check_results(&project, &cases.map(|(_, expected)| expected));
    assert_lacks(&project.results()[0], "textContent");
    assert_has(&project.results()[8], "\"offset\"");
}

#[test]
fn a_host_is_approved_once_and_a_redirect_is_judged_again() {
    let project = Project::new(&[]);
    let site = Site::of_pages(&project);
    project
        .run(&["--approve", "edits"], [fetch(&site.url("/page")), fetch("file:///made-up")])
        .exits(3);
    check_results(&project, &["approval", "no web address"]);

    project.model.extend([fetch(&site.url("/page")), fetch(&site.url("/away"))]);
    let mut editor = Editor::with_panel(&project);
    let conversation = editor.begin();
    editor.prompt(&conversation, "Read.");
    let question = editor.question();
    assert_eq!(question["reason"], "This connects to 127.0.0.1.");
    editor.answer(&conversation, &question, "conversation");
    editor.turn_end();
    check_results(&project, &["Tea \\& cake", "needs its own approval"]);
}
