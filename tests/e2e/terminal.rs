//! The chat, and `pinion run`, in a real pseudo-terminal.

use crate::support::pty::Terminal;
use crate::support::*;

const CTRL_C: &str = "\x03";
const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";
const READY: &str = "Ask, or say";
const LINES: &str = "one\n2\n3\n4\n5\n6\n7\n8\nnine\n";

/// A shell around Pinion says afterwards whether the terminal's settings are as they were.
fn start_as(project: &Project, invocation: &str, arguments: &[&str], columns: u16) -> Terminal {
    let script = format!(
        r#"was=$(stty -g); {invocation}; code=$?; [ "$was" = "$(stty -g)" ] && echo "restored, exit $code.""#
    );
    let mut shell = project.program("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_pinion")]).args(arguments);
    Terminal::start(shell, columns, 100)
}

fn start(project: &Project, arguments: &[&str]) -> Terminal {
    start_as(project, r#""$0" "$@""#, arguments, 80)
}

#[track_caller]
fn answer(terminal: &mut Terminal, shown: &str, keys: &str) -> String {
    let screen = terminal.wait_for(shown);
    terminal.press(keys);
    screen
}

#[track_caller]
fn assert_leaves(terminal: &Terminal, code: u32) -> String {
    let screen = terminal.wait_for("restored, exit");
    assert_has(&screen, &format!("restored, exit {code}."));
    let parser = terminal.parser.lock();
    assert!(!parser.screen().hide_cursor() && !parser.screen().bracketed_paste());
    screen
}

fn two_edits() -> [Turn; 3] {
    [
        read("a.txt"),
        calls([edit("a.txt", "one", "ONE"), edit("a.txt", "nine", "NINE")]),
        say("Edited."),
    ]
}

fn has_colour(terminal: &Terminal) -> bool {
    let parser = terminal.parser.lock();
    let cells = (0..100).flat_map(|row| (0..40).map(move |column| (row, column)));
    cells
        .filter_map(|(row, column)| parser.screen().cell(row, column))
        .any(|it| it.fgcolor() != vt100::Color::Default)
}

#[test]
fn run_asks_about_a_command_and_reviews_by_hunk() {
    let project = Project::new(&[("a.txt", LINES)]);
    project.model.push(in_place("touch made"));
    project.model.extend(two_edits());
    let mut terminal = start_as(&project, r#""$0" "$@" > ../answer"#, &["run", "Do it."], 80);
    assert_has(&answer(&mut terminal, "Run this command?", "y\r"), "touch made");
    assert_has(&answer(&mut terminal, "Accept all 2", "y\r"), "1 + ONE");
    assert!(has_colour(&terminal));
    answer(&mut terminal, "9 + NINE", "n\r");
    assert_leaves(&terminal, 0);
    assert_eq!(project.read("a.txt"), LINES.replace("one", "ONE"));
    assert!(project.exists("made"));
    assert_eq!(project.read("../answer"), "Edited.\n");
}

#[test]
fn a_rejection_is_taken_back_and_a_conflict_is_redone() {
    let project = Project::new(&[("a.txt", LINES)]);
    project.model.extend(two_edits());
    let mut terminal = start(&project, &[]);
    answer(&mut terminal, READY, "Go.\r");
    answer(&mut terminal, "Reject all 2", "d\r");
    project.write("a.txt", LINES.replace("nine", "mine"));
    answer(&mut terminal, "/restore takes that back.", "/restore\r");
    answer(&mut terminal, "wait for review again", "/review\r");
    terminal.wait_until("the hunk again", |screen| screen.matches("1 + ONE").count() == 2);
    terminal.press("y\r");
    project.model.push(edit("a.txt", "mine", "MINE"));
    assert_has(&answer(&mut terminal, "Redo on my version", "r\r"), "9 + NINE");
    answer(&mut terminal, "9 + MINE", "y\r");
    let accepted = LINES.replace("one", "ONE").replace("nine", "MINE");
    wait_until("the acceptance", || project.read("a.txt") == accepted);
}

#[test]
fn keys_typed_before_a_question_never_answer_it() {
    let (project, gate) = (Project::new(&[]), Gate::new());
    project.model.push(in_place("touch made").after(&gate));
    let mut terminal = start(&project, &[]);
    answer(&mut terminal, READY, "Go.\r");
    project.model.wait_for_requests(1);
    terminal.press("y\ry");
    terminal.wait_for("queued: y");
    gate.open();
    // Neither Enter alone nor one stray letter is an answer.
    answer(&mut terminal, "Run this command?", "\rz\r\x7fuse make\r");
    terminal.wait_for("done");
    assert!(!project.exists("made"));
    assert_has(&project.results()[0], "They said: use make");
    assert_eq!(project.model.last().user_texts().last().unwrap(), "y");
    terminal.wait_until("the draft is back", |screen| screen.contains("─\n› y\n─"));
}

#[test]
fn markdown_wraps_at_40_columns_with_no_colour_and_no_escape_codes() {
    let mut project = Project::new(&[]);
    project.set_env("NO_COLOR", 1);
    project
        .model
        .push(say("# Cause\n\n- The **loop** in `main` reads one item past the end.\n\nBye\u{1b}[2J\u{1b}[31m."));
    let mut terminal = start_as(&project, r#""$0""#, &[], 40);
    answer(&mut terminal, READY, "Why?\r");
    // The emulator leaves out the replacement characters.
    let screen = terminal.wait_for("Bye[2J[31m.");
    assert_has(&screen, "Cause\n\n• The loop in `main` reads one item\n  past the end.");
    assert!(!has_colour(&terminal));
    terminal.press("A message that is being typed wraps between words");
    answer(&mut terminal, "\n  between words", "\x15\x04");
    assert_leaves(&terminal, 0);
}

#[test]
fn input_takes_lines_pastes_completions_and_history() {
    let project = Project::new(&[("src/parser.rs", "// the parser\n")]);
    let mut terminal = start(&project, &[]);
    answer(&mut terminal, READY, "a\\\rb\x1b\r\x1b[200~c\r\nd\x1b[201~ wrong\x17@src/pars\t\r");
    answer(&mut terminal, "done", "/co");
    assert_has(&project.model.last().text(), "// the parser");
    assert_has(project.model.last().user_texts().last().unwrap(), "a\nb\nc\nd @src/parser.rs");
    answer(&mut terminal, "/compact", "s\t\r");
    answer(&mut terminal, "tokens in", "/quit\r");
    assert_leaves(&terminal, 0);

    let mut terminal = start(&project, &[]);
    answer(&mut terminal, READY, &UP.repeat(3));
    terminal.wait_for("d @src/parser.rs");
}

#[test]
fn one_ctrl_c_stops_the_turn_and_another_leaves() {
    let project = Project::new(&[]);
    project.model.extend([hang(say("Half of a".repeat(2))), hang(say("Half of b".repeat(2)))]);
    let mut terminal = start(&project, &[]);
    answer(&mut terminal, READY, "Go.\r");
    answer(&mut terminal, "Half of a", CTRL_C);
    project.model.wait_for_hang_up();
    answer(&mut terminal, "Stopped.", CTRL_C);
    assert_has(&assert_leaves(&terminal, 130), "pinion --resume");

    let mut terminal = start(&project, &["run", "Go."]);
    answer(&mut terminal, "Half of b", CTRL_C);
    assert_leaves(&terminal, 130);
}

#[test]
fn a_signal_restores_the_terminal() {
    let project = Project::new(&[]);
    let terminal = start_as(&project, r#"sh -c 'echo $$ > ../pid; exec "$0"' "$0""#, &[], 80);
    terminal.wait_for(READY);
    // SAFETY: the process is this test's own, and is still running.
    unsafe { libc::kill(project.read("../pid").trim().parse().unwrap(), libc::SIGTERM) };
    assert_leaves(&terminal, 130);
}

#[test]
fn a_conversation_and_its_pending_edits_go_on_in_another_front_end() {
    let project = Project::new(&[("a.txt", LINES)]);
    project.run(&[], two_edits()).exits(3);
    let mut terminal = start(&project, &[]);
    answer(&mut terminal, READY, "/resume\r");
    assert_has(&answer(&mut terminal, "which conversation?", &format!("{DOWN}\r")), "Do the job.");
    assert_has(&answer(&mut terminal, "Accept all 2", "a\r"), "Edited.");
    answer(&mut terminal, READY, "Said in the chat.\r");
    terminal
        .wait_until("the turn's end", |screen| screen.contains("done") && screen.contains(READY));
    assert_has(&project.read("a.txt"), "NINE");
    terminal.press("/undo\r");
    answer(&mut terminal, "Restored", "\x04");
    assert_leaves(&terminal, 0);
    assert_eq!(project.read("a.txt"), LINES);

    project.run(&["--continue"], []).exits(0);
    assert_has(&project.model.last().text(), "Said in the chat.");
}

#[test]
fn a_plan_is_edited_then_run_and_a_written_hunk_is_undone() {
    let mut project = Project::new(&[("a.txt", LINES)]);
    let editor = project.beside("editor");
    project.install(&editor, r#"printf '\n2. Shout twice.\n' >> "$2""#);
    project.set_env("EDITOR", format!("'{}' --wait", editor.display()));
    project.model.push(say("1. Shout."));
    project.model.extend(two_edits());
    let mut terminal = start(&project, &[]);
    answer(&mut terminal, READY, "/plan Be loud.\r");
    answer(&mut terminal, "Edit the plan", "e\r");
    answer(&mut terminal, "2. Shout twice.", "w\r");
    answer(&mut terminal, "1 file written", "/review\r");
    assert_has(&project.model.last().text(), "Shout twice.");
    answer(&mut terminal, "Undo all 2", "n\r");
    terminal.wait_until("the second hunk", |screen| {
        screen.contains("Decide later") && !screen.contains("Undo all 2")
    });
    terminal.press("y\r");
    terminal.wait_for("→ Keep");
    assert_eq!(project.read("a.txt"), LINES.replace("nine", "NINE"));
}

#[test]
fn ctrl_b_moves_a_command_to_the_background() {
    let project = Project::new(&[]);
    project.model.push(shell("echo serving $((8000 + 80)); sleep 600"));
    let mut terminal = start(&project, &["run", "--approve", "all", "Serve."]);
    answer(&mut terminal, "serving 8080", "\x02");
    assert_leaves(&terminal, 0);
    assert_has(&project.results()[0], "background");
}

#[test]
fn a_first_run_asks_for_trust_and_points_to_init() {
    let mut project = Project::new(&[(".pinion/config.json", r#"{"approve": "all"}"#)]);
    project.model.env().into_iter().for_each(|(name, _)| project.unset_env(name));
    project.configure(json!({ "model": "nowhere/nothing" }));
    let mut terminal = start(&project, &[]);
    terminal.wait_for("run `pinion init`");
    assert_has(&answer(&mut terminal, "Trust this workspace?", "y\r"), r#"approve: "all""#);
    answer(&mut terminal, READY, "\x04");
    assert_leaves(&terminal, 0);
    assert_has(&project.pinion(&["config"]).exits(0).stdout, r#""approve": "all""#);
}

#[test]
fn with_no_terminal_bare_pinion_runs_what_is_piped_in() {
    let project = Project::new(&[]);
    assert_eq!(project.pinion_with_input(&[], b"Go.").exits(0).stdout, "done\n");
    assert_has(&project.pinion(&["--plan", "run", "Go."]).exits(2).stderr, "after the command");
}

#[test]
fn the_flags_hold_for_a_turn_that_a_slash_command_starts() {
    let project = Project::new(&[]);
    project.model.extend([say("1. Write it."), write("a.txt", "a\n")]);
    let mut terminal = start(&project, &["--verify", "test -f a.txt"]);
    answer(&mut terminal, READY, "/plan Make a file.\r");
    answer(&mut terminal, "Edit the plan", "w\r");
    terminal.wait_for("Verified.");
}

#[test]
fn a_question_stays_in_view_in_a_small_window() {
    let project = Project::new(&[("a.txt", LINES)]);
    project.model.extend([edit("a.txt", "one", "ONE"), in_place("touch made")]);
    let mut terminal = Terminal::start(project.command(&["run", "Go."]), 40, 9);
    let screen = answer(&mut terminal, "Choose and press Enter", "a");
    assert_has(&screen, "? Apply the edits and run");
    assert_lacks(&screen, "commands that");
    terminal.wait_for("Always allow · commands that");
}
