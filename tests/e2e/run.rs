//! `pinion run`: its output, its exit codes, and what happens when things go wrong.

use crate::support::*;

#[test]
fn the_answer_goes_to_stdout_and_piped_input_joins_the_prompt() {
    let project = Project::new(&[]);
    project.model.push(say("It adds a line.\u{1b}[2J"));
    let run = project.pinion_with_input(&["run", "explain"], b"+ a new line\n").exits(0);
    assert_eq!(run.stdout, "It adds a line.\u{fffd}[2J\n");
    assert_has(project.model.last().user_texts().last().unwrap(), "explain\n\n+ a new line");
}

#[test]
fn json_ends_with_a_result_and_a_conversation_can_be_resumed() {
    let project = Project::new(&[]);
    let first = project.run(&[], [say("Forty-two.").usage(100, 7)]).exits(0);
    assert!(first.events().iter().all(|event| event["type"].is_string()));
    let result = first.result();
    assert_eq!(
        (&result["status"], &result["text"], &result["changed"]),
        (&json!("done"), &json!("Forty-two."), &json!([]))
    );
    assert_eq!(
        (&result["usage"]["inputTokens"], &result["usage"]["outputTokens"]),
        (&json!(100), &json!(7))
    );

    let id = result["conversation"].as_str().unwrap();
    for flags in [&["--resume", id][..], &["--continue"]] {
        assert_eq!(project.run(flags, []).exits(0).result()["conversation"], id);
        assert_has(&project.model.last().text(), "Forty-two.");
    }
}

#[test]
fn wrong_usage_exits_2_and_names_the_flag() {
    let project = Project::new(&[]);
    let cases: [(&[&str], &str); 7] = [
        (&["run"], "no prompt"),
        (&["run", "--approve", "most", "x"], "--approve"),
        (&["run", "--max-cost", "NaN", "x"], "--max-cost"),
        (&["run", "--resume", "../x", "x"], "--resume"),
        (&["run", "--continue", "x"], "--continue"),
        (&["run", "--add-dir", "nowhere", "x"], "--add-dir"),
        (&["run", "-C", "nowhere", "x"], "-C"),
    ];
    for (arguments, named) in cases {
        assert_has(&project.pinion(arguments).exits(2).stderr, named);
    }
    assert!(project.model.requests().is_empty());
}

#[test]
fn json_ends_with_a_result_however_wrong_the_command_line_is() {
    let project = Project::new(&[]);
    let cases: [(&[&str], &str); 8] = [
        (&["run", "--json", "-C", "nowhere", "x"], "-C"),
        (&["-C", "nowhere", "--json"], "-C"),
        (&["--json", "run", "x"], "after the command"),
        (&["run", "--max-turns", "0", "--json", "x"], "--max-turns"),
        (&["run", "--what", "--json", "x"], "--what"),
        (&["fix", "--json"], "FILE:LINE"),
        (&["fix", "--json", "a.ts"], "FILE:LINE"),
        (&["tasks", "run", "--json", "--shard", "3/2", "tasks.json"], "--shard"),
    ];
    for (arguments, named) in cases {
        let run = project.pinion(arguments).exits(2);
        assert_eq!(
            (run.events().len(), &run.result()["status"]),
            (1, &json!("failed")),
            "{arguments:?}"
        );
        assert_has(run.result()["error"].as_str().unwrap(), named);
    }
    // These print a value of another shape, or no JSON.
    for arguments in [
        &["tasks", "list", "--json", "--what"][..],
        &["models", "--json", "-C", "nowhere"],
        &["run", "x", "--", "--json"],
    ] {
        assert_eq!(project.pinion(arguments).exits(2).stdout, "", "{arguments:?}");
    }
}

#[test]
fn json_holds_no_character_that_a_terminal_obeys_or_that_ends_a_line() {
    let text = "a\u{9b}2J\u{85}b\u{2028}é";
    let run = Project::new(&[]).run(&[], [say(text)]).exits(0);
    assert!(!run.stdout.contains(['\u{9b}', '\u{85}', '\u{2028}']));
    assert_eq!(run.result()["text"], text);
}

#[test]
fn a_long_list_of_changed_files_is_cut() {
    let project = Project::new(&[]);
    project.model.push(calls((10..35).map(|number| write(&format!("f{number}"), "x\n"))));
    let run = project.pinion(&["run", "--approve", "edits", "Go."]).exits(0);
    assert_has(&run.stderr, "f28, f29 and 5 more\n");
}
