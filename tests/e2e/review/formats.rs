//! Each stored form of a review opens whole.

use std::fs;

use super::LINES;
use crate::support::*;

/// Puts a fixture's conversation and store in place, with this project's root in their paths.
fn project_with(name: &str) -> Project {
    let project = Project::new(&[("a.txt", LINES), ("old.txt", "moved\n")]);
    project.run(&[], []).exits(0);
    let state = fs::read_dir(project.home.join("workspaces")).unwrap().next().unwrap().unwrap();
    let root = json!(project.path("").to_str().unwrap()).to_string();
    let fixture = fixture("formats").join(name);
    for folder in ["conversations", "store", "store/blobs"] {
        fs::create_dir_all(state.path().join(folder)).unwrap();
        let entries = fs::read_dir(fixture.join(folder)).unwrap().flatten();
        for entry in entries.filter(|entry| entry.path().is_file()) {
            let text = fs::read_to_string(entry.path()).unwrap();
            let text = text.replace("ROOT/", root.trim_matches('"'));
            fs::write(state.path().join(folder).join(entry.file_name()), text).unwrap();
        }
    }
    project
}

#[test]
fn a_review_of_format_1_opens_whole_and_keeps_its_conflicts() {
    let project = project_with("review-v1");
    project.write("a.txt", LINES.replace("five", "mine"));
    project.pinion(&["proposal", "accept"]).exits(1);
    assert_eq!(project.read("a.txt"), "ONE\ntwo\nthree\nfour\nmine\n");
    assert!(project.read("new.txt") == "moved\n" && !project.exists("old.txt"));

    project.write("a.txt", LINES.replace("one", "ONE"));
    project.pinion(&["proposal", "accept"]).exits(0);
    assert_eq!(project.read("a.txt"), "ONE\ntwo\nthree\nfour\nFIVE\n");
}

#[test]
fn a_review_of_format_2_opens_whole() {
    let project = project_with("review-v2");
    assert_has(&project.pinion(&["proposal", "restore"]).exits(0).stdout, "new.txt");
    project.run(&["--resume", "old"], []).exits(3);
    assert_has(&project.model.last().text(), "-ONE\n+Uno\n");
    project.pinion(&["proposal", "accept"]).exits(0);
    assert_eq!(project.read("a.txt"), "Uno\ntwo\nthree\nfour\nFIVE\n");
    assert_eq!(project.read("new.txt"), "moved\n");
}

#[test]
fn a_review_of_a_newer_format_is_left_alone() {
    let project = project_with("review-v2");
    let state = fs::read_dir(project.home.join("workspaces")).unwrap().next().unwrap().unwrap();
    let log = state.path().join("conversations/old.jsonl");
    let newer = fs::read_to_string(&log).unwrap().replace("\"version\":2", "\"version\":3");
    fs::write(&log, &newer).unwrap();
    let refused = project.pinion(&["proposal", "reject", "--resume", "old"]).exits(1);
    assert_has(&refused.stderr, "Update Pinion");
    assert_eq!(fs::read_to_string(&log).unwrap(), newer);
}
