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
    assert_eq!((&result["usage"]["inputTokens"], &result["usage"]["outputTokens"]), (&json!(100), &json!(7)));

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
