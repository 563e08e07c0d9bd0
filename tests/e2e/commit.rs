//! `pinion commit`, and commit messages in the protocol.

use crate::support::lsp::Editor;
use crate::support::*;

const MESSAGE: &str = "feat(a): count to two";

fn staged() -> Project {
    let project = Project::new(&[("a.txt", "one\n"), ("b.txt", "one\n")]);
    project.git(&["init", "-q"]);
    project.git(&["config", "user.name", "Test"]);
    project.git(&["config", "user.email", "test@example.invalid"]);
    project.git(&["add", "."]);
    project.git(&["commit", "-qm", "chore(all): begin"]);
    project.write("a.txt", "one\ntwo hunter2hunter2\n");
    project.write(".env", "TOKEN=hunter2hunter2\n");
    project.git(&["add", "."]);
    project.write("b.txt", "not staged\n");
    project.model.otherwise(say(format!("```\n{MESSAGE}\n```")));
    project
}

fn subject(project: &Project) -> String {
    project.git(&["log", "-1", "--format=%B"]).trim().into()
}

#[test]
fn the_message_follows_the_log_and_nothing_is_committed_unasked() {
    let project = staged();
    assert_eq!(project.pinion(&["commit"]).exits(3).stdout.trim(), MESSAGE);
    assert_eq!(subject(&project), "chore(all): begin");
    let request = project.model.last().text();
    assert_has(&request, "+two");
    assert_has(&request, "chore(all): begin");
    assert_lacks(&request, "not staged");
    assert_lacks(&request, "hunter2");
    assert_eq!(
        Editor::with_panel(&project).request("pinion/git/message", json!({}))["text"],
        MESSAGE
    );

    project.pinion(&["commit", "--yes"]).exits(0);
    assert_eq!(subject(&project), MESSAGE);
    assert_eq!(project.git(&["status", "--short"]), " M b.txt\n");
    assert_has(&project.pinion(&["commit", "--yes"]).exits(2).stderr, "git add");
}

#[cfg(unix)]
#[test]
fn a_terminal_is_asked_and_the_users_hooks_run() {
    let project = staged();
    let hook = project.path(".git/hooks/pre-commit");
    project.install(&hook, "echo the hook says no; exit 1");
    assert_has(&project.pinion(&["commit", "--yes"]).exits(1).stderr, "the hook says no");
    std::fs::remove_file(hook).unwrap();
    for (keys, expected) in [("\rn\r", "chore(all): begin"), ("y\r", MESSAGE)] {
        let mut terminal = pty::Terminal::start(project.command(&["commit"]), 80, 24);
        terminal.wait_for("Commit with this message?");
        terminal.press(keys);
        assert_eq!(terminal.exit_code(), 0);
        assert_eq!(subject(&project), expected);
    }
}
