//! The runner against real shells. Pipes and prompts order the steps, never the clock.

use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio_util::sync::CancellationToken;

use super::*;
use crate::sandbox::Policy;

crate::helper_for_tests!();

/// Leaves a process in a session of its own whose parent has gone. It holds a lock for as long as
/// it lives.
#[cfg(target_os = "linux")]
const ESCAPE: &str =
    "exec 9>lock; flock 9; (setsid sh -c 'trap \"\" TERM; exec sleep 600' &); echo escaped";

fn spec(command: &str, folder: &Path) -> Spec {
    Spec::shell(&Shell::choose(Some("bash")), command, folder)
}

/// Without the sandbox and with it.
fn both_ways(command: &str, folder: &Path) -> [Spec; 2] {
    let policy = Policy { roots: vec![folder.into()], ..Policy::default() };
    [None, Some(policy)].map(|sandbox| Spec { sandbox, ..spec(command, folder) })
}

async fn run(runner: &Runner, spec: Spec) -> Outcome {
    runner.run(spec, &mut |_| {}, &CancellationToken::new()).await.unwrap()
}

async fn read_until(job: &Job, mut seen: String, wanted: &str) {
    while !seen.contains(wanted) {
        let was_running = job.is_running();
        job.settle(Duration::from_secs(1)).await;
        seen += &job.read(1000).output();
        assert!(was_running || seen.contains(wanted), "ended with {seen:?}");
    }
}

#[cfg(target_os = "linux")]
fn is_locked(folder: &Path) -> bool {
    std::fs::File::open(folder.join("lock")).unwrap().try_lock_shared().is_err()
}

#[tokio::test]
async fn reports_how_a_command_ended_and_what_it_printed() {
    let (folder, runner) = (tempfile::tempdir().unwrap(), Runner::new());
    let cases = [
        ("echo out; echo err >&2; exit 3", End::Exited(3), "out\n[stderr]\nerr"),
        ("echo before; kill -9 $$", End::Signalled(9), "before"),
        ("cat; read line; echo no input", End::Exited(0), "no input"),
        ("(: </dev/tty) 2>/dev/null || echo no terminal", End::Exited(0), "no terminal"),
        ("echo $GIT_PAGER $GIT_TERMINAL_PROMPT", End::Exited(0), "cat 0"),
        ("yes | head -1; echo ${PIPESTATUS[0]}", End::Exited(0), "y\n141"),
        ("echo a >/dev/stderr", End::Exited(0), "[stderr]\na"),
        ("mkdir -p d; touch a; ln -f a d/a && echo linked", End::Exited(0), "linked"),
        ("-x 2>/dev/null", End::Exited(127), ""),
    ];
    for (command, end, output) in cases {
        for spec in both_ways(command, folder.path()) {
            let outcome = run(&runner, spec).await;
            assert_eq!(
                (outcome.end, outcome.output().as_str(), outcome.id),
                (end, output, None),
                "{command}"
            );
        }
    }
}

#[tokio::test]
async fn passes_input_and_changes_the_environment() {
    let base = spec("echo $ADDED ${HOME-unset}; wc -c | tr -d ' '", Path::new("/"));
    let (env, env_remove) = (vec![("ADDED".into(), "yes".into())], vec!["HOME".into()]);
    let outcome =
        run(&Runner::new(), Spec { env, env_remove, stdin: vec![b'x'; 300_000], ..base }).await;
    assert_eq!(outcome.output(), "yes unset\n300000");
}

#[tokio::test]
async fn says_why_a_command_cannot_start() {
    let cases = [
        (spec("true", Path::new("/no/such/folder")), "/no/such/folder is gone"),
        (spec("true", Path::new("/dev/null")), "not a folder"),
        (Spec::program("no-such-program", ["x"], "/"), "no-such-program: No such file"),
        (spec(&"x".repeat(3_000_000), Path::new("/")), "too long"),
        (spec("echo \0", Path::new("/")), "nul byte"),
    ];
    for (spec, expected) in cases {
        let error = Runner::new()
            .run(spec, &mut |_| {}, &CancellationToken::new())
            .await
            .unwrap_err()
            .to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn cuts_long_output_and_keeps_it_for_paging() {
    let runner = Runner::new();
    let outcome = run(&runner, spec("seq 200000; echo problem >&2", Path::new("/"))).await;
    let output = outcome.output();
    assert!(output.starts_with("1\n2\n") && output.ends_with("200000\n[stderr]\nproblem"));
    assert!(output.contains("bytes omitted") && output.len() < DEFAULT_OUTPUT_BYTES + 100);

    let page = runner.job(outcome.id.unwrap()).unwrap().page(
        Stream::Stdout,
        outcome.stdout.omitted.start,
        100,
    );
    let last_shown: u32 = outcome.stdout.head.lines().last().unwrap().parse().unwrap();
    assert_eq!(page.text.lines().next().unwrap(), (last_shown + 1).to_string());
}

#[tokio::test]
async fn a_timeout_ends_the_command() {
    let timeout = Duration::from_millis(50);
    let outcome = run(&Runner::new(), Spec { timeout, ..spec("sleep 600", Path::new("/")) }).await;
    assert_eq!((outcome.end, outcome.has_survivors), (End::TimedOut(timeout), false));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn cancelling_ends_processes_that_left_the_tree() {
    let folder = tempfile::tempdir().unwrap();
    for spec in both_ways(&format!("{ESCAPE}; sleep 600"), folder.path()) {
        let (runner, cancel) = (Runner::new(), CancellationToken::new());
        let outcome = runner.run(spec, &mut |_| cancel.cancel(), &cancel).await.unwrap();
        assert_eq!((outcome.end, outcome.stdout.head.as_str()), (End::Cancelled, "escaped\n"));
        assert!(!is_locked(folder.path()));
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn survivors_run_on_until_shutdown() {
    let folder = tempfile::tempdir().unwrap();
    for spec in both_ways(ESCAPE, folder.path()) {
        let runner = Runner::new();
        let outcome = run(&runner, spec).await;
        assert!(outcome.succeeded() && outcome.has_survivors && is_locked(folder.path()));
        runner.shutdown().await;
        assert!(!is_locked(folder.path()) && runner.running().is_empty());
    }
}

#[tokio::test]
async fn a_running_command_moves_to_the_background_and_takes_input() {
    let runner = Runner::new();
    assert!(!runner.move_to_background());
    let asking = Spec {
        pty: true,
        ..spec("test -t 0 && read -p 'name? ' name; echo hello $name", Path::new("/"))
    };
    let mut on_output = |_: &str| {
        runner.move_to_background();
    };
    let outcome = runner.run(asking, &mut on_output, &CancellationToken::new()).await.unwrap();
    assert_eq!(outcome.end, End::Background);

    let job = runner.job(outcome.id.unwrap()).unwrap();
    job.write(b"Ada\n").await.unwrap();
    read_until(&job, outcome.output(), "hello Ada").await;
}

#[tokio::test]
async fn control_d_ends_a_background_commands_input() {
    let runner = Runner::new();
    let outcome =
        run(&runner, Spec { background: true, ..spec("echo ready; sort", Path::new("/")) }).await;
    let job = runner.job(outcome.id.unwrap()).unwrap();
    job.write(b"b\na\n\x04").await.unwrap();
    read_until(&job, String::new(), "a\nb").await;
    assert!(matches!(job.write(b"more").await, Err(Error::NotReading)));
}

#[tokio::test]
async fn a_child_talks_on_its_streams_and_ends_when_dropped() {
    let runner = Runner::new();
    let mut child = runner.spawn(&spec("sleep 600 & cat; exit 4", Path::new("/"))).await.unwrap();
    let (mut stdin, mut stdout) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    stdin.write_all(b"ping\n").await.unwrap();
    let mut line = String::new();
    stdout.read_line(&mut line).await.unwrap();
    assert_eq!(line, "ping\n");
    drop(stdin);
    assert_eq!(child.wait().await, End::Exited(4));

    // The pipe ends only when `sleep`, which holds it too, has gone.
    drop(child);
    assert_eq!(stdout.read_to_string(&mut line).await.unwrap(), 0);
}
