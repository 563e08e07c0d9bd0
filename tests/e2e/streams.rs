//! What a process may be started with: pipes that are closed, full or silent, signals, and a home
//! that is no use.

use std::io::{PipeReader, Write};
use std::os::fd::AsRawFd;
use std::process::{Child, Stdio};

use crate::support::*;

/// Every command that ends by itself.
const COMMANDS: [&[&str]; 24] = [
    &["--help"],
    &["run", "Go."],
    &["run", "--json", "Go."],
    &["fix", "a.ts:1"],
    &["review"],
    &["commit"],
    &["tasks", "run", "tasks.json"],
    &["tasks", "list"],
    &["history", "list"],
    &["history", "redo"],
    &["context", "total"],
    &["init"],
    &["init", "--editor", "helix"],
    &["models"],
    &["key", "list"],
    &["mcp", "logout", "none"],
    &["doctor"],
    &["lsp"],
    &["acp"],
    &["trust"],
    &["config"],
    &["config", "set", "approve", "ask"],
    &["config", "rules", "--clear"],
    &["completions"],
];

fn project() -> Project {
    let project = Project::new(&[("tasks.json", r#"{"tasks":[{"id":"a","prompt":"Go."}]}"#)]);
    project.git(&["init", "-q"]);
    project.git(&["commit", "-q", "--allow-empty", "-m", "Begin"]);
    project.write("a.ts", "export function total() {}\n");
    project.git(&["add", "a.ts"]);
    project
}

fn send(child: &Child, signal: i32) {
    // SAFETY: the process is this test's own, and has not been waited for.
    assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
}

fn unread_bytes(pipe: &PipeReader) -> i32 {
    let mut count = 0;
    // SAFETY: the pipe is open, and the call writes one `int`.
    assert_eq!(unsafe { libc::ioctl(pipe.as_raw_fd(), libc::FIONREAD, &mut count) }, 0);
    count
}

#[test]
fn closed_pipes_change_no_exit_code() {
    let mut project = project();
    project.set_env("PINION_LOG", "debug");
    for arguments in COMMANDS {
        let closed = || std::io::pipe().unwrap().1;
        let run =
            Run::of(project.command(arguments).stdout(closed()).stderr(closed()).spawn().unwrap());
        assert_eq!(run.code, project.pinion(arguments).code, "{arguments:?}");
    }
}

#[test]
fn a_home_that_cannot_be_made_is_passed_over_or_named() {
    let mut project = project();
    // A link to nowhere, because permissions don't stop root.
    std::os::unix::fs::symlink("missing/folder", project.beside("link")).unwrap();
    project.set_env("PINION_HOME", project.beside("link").display());
    // With no home there is no config, and so no server to name.
    for arguments in COMMANDS.into_iter().filter(|arguments| arguments[0] != "mcp") {
        let Run { code, stdout, stderr } = project.pinion(arguments);
        let says_what_to_do = format!("{stdout}{stderr}").contains("PINION_HOME");
        assert!(
            matches!(code, Some(0 | 3)) || (matches!(code, Some(1 | 2)) && says_what_to_do),
            "{arguments:?}: {code:?} {stderr}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_answer_that_is_lost_on_a_full_disk_is_a_failure() {
    let project = project();
    for arguments in [&["run", "Go."][..], &["review", "--format", "sarif"], &["config"]] {
        let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
        let run = Run::of(project.command(arguments).stdout(full).spawn().unwrap()).exits(1);
        assert_has(&run.stderr, "The output can't be written");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_slow_pipeline_is_waited_for_and_a_stdin_that_was_left_open_is_not() {
    let project = Project::new(&[]);
    let (left_open, _writer) = std::io::pipe().unwrap();
    let idle = project.command(&["run", "Go."]).stdin(left_open).spawn().unwrap();

    // The output comes only once Pinion has said what it does about the silence.
    let script = r#"{ until grep -qs 'stdin\|Waiting' ../told; do sleep 0.1; done; echo late output; } |
        "$0" run Explain. 2> ../told"#;
    let mut pipeline = project.program("sh");
    pipeline.args(["-c", script, env!("CARGO_BIN_EXE_pinion")]).stdout(Stdio::piped());
    Run::of(pipeline.spawn().unwrap()).exits(0);
    assert!(project.model.requests().iter().any(|it| it.text().contains("late output")));
    assert_has(&Run::of(idle).exits(0).stderr, "nothing came on stdin");
}

#[test]
fn an_interrupt_during_the_wait_for_input_gives_a_result() {
    let project = Project::new(&[]);
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"Half of a prompt").unwrap();
    let child =
        project.command(&["run", "--json"]).stdin(reader.try_clone().unwrap()).spawn().unwrap();
    wait_until("the input is read", || unread_bytes(&reader) == 0);
    send(&child, libc::SIGINT);
    assert_eq!(Run::of(child).exits(130).result()["status"], "interrupted");
    assert!(project.model.requests().is_empty());
}

#[test]
fn a_signal_ends_a_run_whose_output_nobody_reads() {
    for arguments in [&["run", "--json", "Go."][..], &["tasks", "run", "--json", "tasks.json"]] {
        let project = project();
        project
            .model
            .extend([calls([say("word ".repeat(40_000)), read("a.ts")]), hang(say("Half"))]);
        let (_unread, writer) = std::io::pipe().unwrap();
        let child = project.command(arguments).stdout(writer).spawn().unwrap();
        project.model.wait_for_requests(2);
        send(&child, libc::SIGTERM);
        Run::of(child).exits(130);
    }
}

#[test]
fn under_nohup_a_closing_terminal_stops_nothing() {
    let (project, gate) = (Project::new(&[]), Gate::new());
    project.model.extend([shell("sleep 0.2").after(&gate), say("Finished.")]);
    let mut nohup = project.program("nohup");
    nohup.args([env!("CARGO_BIN_EXE_pinion"), "run", "--approve", "all", "Go."]);
    let child = nohup.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    project.model.wait_for_requests(1);
    send(&child, libc::SIGHUP);
    gate.open();
    assert_eq!(Run::of(child).exits(0).stdout, "Finished.\n");
}
