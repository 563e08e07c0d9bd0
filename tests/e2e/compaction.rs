//! Long conversations: every request fits, and what matters survives word for word.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

const WINDOW: usize = 16_000;
const REQUEST: &str = "Survey the files. Never touch the otters.";

/// A small window, `files` large files, and a model that plays `step(n)` and answers summary calls
/// with `summary`.
fn project(
    files: usize,
    summary: Turn,
    step: impl Fn(usize) -> Turn + Send + Sync + 'static,
) -> Project {
    let mut project = Project::new(&[("AGENTS.md", "Rule: indent with tabs.\n")]);
    project.set_env("PINION_CONTEXT_WINDOW", WINDOW);
    for file in 0..files {
        project.write(
            &format!("{file}.txt"),
            format!("the text of file {file}, over and over\n").repeat(260),
        );
    }
    let steps = AtomicUsize::new(0);
    project.model.otherwise(respond(move |request| {
        if request.tools().is_empty() {
            summary.clone()
        } else {
            step(steps.fetch_add(1, Ordering::SeqCst))
        }
    }));
    project
}

fn compactions(run: &Run) -> usize {
    run.stderr.matches("Compacted the conversation").count()
}

#[test]
fn three_hundred_steps_fit_a_small_window_and_keep_the_rules_the_request_and_the_task_list() {
    let failing = status(400, json!({ "error": { "message": "no" } }));
    for (summary, steps) in [(say("Nothing."), 300), (failing, 100)] {
        let project = project(30, summary, move |step| match step {
            0 => call(
                "todo_write",
                json!({ "todos": [{ "text": "Count the voles", "status": "pending" }] }),
            ),
            _ if step < steps => call(
                "read_file",
                json!({ "path": format!("{}.txt", step % 30), "start_line": 1 + step / 30 }),
            ),
            _ => say("Surveyed."),
        });
        let run = project.pinion(&["run", "--max-turns", "400", REQUEST]).exits(0);
        assert_eq!((run.stdout.as_str(), project.model.refusals()), ("Surveyed.\n", Vec::new()));
        let requests = project.model.requests();
        assert!(requests.iter().all(|request| request.size() / 4 <= WINDOW));
        assert!(
            requests.iter().any(|request| request.tools().is_empty()),
            "nothing was summarised"
        );

        let steps: Vec<_> = requests.iter().filter(|request| !request.tools().is_empty()).collect();
        for request in &steps[1..] {
            let text = request.user_texts().join("\n");
            [REQUEST, "Rule: indent with tabs.", "- [ ] Count the voles"]
                .iter()
                .for_each(|part| assert_has(&text, part));
        }
        let messages = |request: &Request| request.body()["messages"].as_array().unwrap().clone();
        let breaks = steps
            .windows(2)
            .filter(|pair| !messages(pair[1]).starts_with(&messages(pair[0])))
            .count();
        assert_eq!(breaks, compactions(&run));
    }
}

#[test]
fn reading_the_same_large_files_after_every_summary_is_stopped() {
    let project =
        project(5, say("Read them."), |_| calls((0..5).map(|file| read(&format!("{file}.txt")))));
    let run = project.pinion(&["run", REQUEST]).exits(1);
    assert_has(&run.stderr, "no progress");
    assert!(project.model.requests().iter().all(|request| request.size() / 4 <= WINDOW));
}

#[test]
fn a_final_answer_over_the_threshold_stays_final() {
    let project = project(0, say("Unused."), |_| say("Final.").usage(15_000, 10));
    assert_eq!(project.pinion(&["run", REQUEST]).exits(0).stdout, "Final.\n");
    assert_eq!(project.model.requests().len(), 1);
}

#[test]
fn an_overflow_that_the_provider_reports_is_recovered_from() {
    let project = project(2, say("Read two."), |step| match step {
        0 | 1 => read(&format!("{step}.txt")),
        2 => status(
            400,
            json!({ "error": { "code": "context_length_exceeded", "message": "Too long." } }),
        ),
        _ => say("Recovered."),
    });
    assert_eq!(project.pinion(&["run", REQUEST]).exits(0).stdout, "Recovered.\n");
    assert!(project.model.last().size() < project.model.requests()[2].size());
    assert_has(&project.model.last().text(), REQUEST);
}

#[test]
fn an_overflow_of_a_short_conversation_costs_neither_the_request_nor_the_last_result() {
    for overflows_at in [0, 1] {
        let project = project(0, say("Nothing."), move |step| match step {
            _ if step == overflows_at => status(
                400,
                json!({ "error": { "code": "context_length_exceeded", "message": "Too long." } }),
            ),
            0 | 1 => read("AGENTS.md"),
            _ => say("Recovered."),
        });
        let run = project.pinion(&["run", REQUEST]).exits(0);
        assert_eq!(compactions(&run), 1);
        assert_has(&project.model.last().text(), REQUEST);
        assert_has(&project.results()[0], "indent with tabs");
    }
}

#[test]
fn a_message_larger_than_the_window_is_refused_before_it_is_sent() {
    let project = project(0, say("Unused."), |_| say("Fine."));
    project.pinion(&["run", "A short one."]).exits(0);
    let run = project
        .pinion_with_input(&["run", "--continue"], "word ".repeat(40_000).as_bytes())
        .exits(1);
    assert_has(&run.stderr, "Send less");
    assert_eq!(
        project.pinion(&["run", "--continue", "Another short one."]).exits(0).stdout,
        "Fine.\n"
    );
    assert!(project.model.requests().iter().all(|request| request.size() / 4 <= WINDOW));
}

#[test]
fn a_step_larger_than_the_window_is_cut_and_the_turn_goes_on() {
    let words = "thinking aloud, ".repeat(5_000);
    let fields: serde_json::Map<_, _> =
        (0..8_000).map(|field| (format!("field{field}"), json!(field))).collect();
    for large in [
        calls([say(&words), read("0.txt")]),
        call("read_file", json!({ "path": words.split(' ').collect::<Vec<_>>() })),
        call("read_file", fields.into()),
    ] {
        let project =
            project(
                1,
                say("Began."),
                move |step| if step == 0 { large.clone() } else { say("Surveyed.") },
            );
        assert_eq!(project.pinion(&["run", REQUEST]).exits(0).stdout, "Surveyed.\n");
        assert!(project.model.requests().iter().all(|request| request.size() / 4 <= WINDOW));
        assert_has(&project.model.last().text(), REQUEST);
    }
}

#[test]
fn a_long_request_survives_whole() {
    let request: Vec<_> =
        (0..450).map(|rule| format!("Requirement {rule} must be met too.")).collect();
    let request = request.join(" ");
    let project = project(20, say("Read some."), |step| match step {
        0..20 => calls([say("Hm. ".repeat(600)), read(&format!("{step}.txt"))]),
        _ => say("Surveyed."),
    });
    project.pinion(&["run", &request]).exits(0);
    let (summaries, steps): (Vec<_>, Vec<_>) =
        project.model.requests().into_iter().partition(|it| it.tools().is_empty());
    assert!(summaries.len() >= 3);
    assert!(steps.iter().all(|step| step.text().contains(&request) && step.size() / 4 <= WINDOW));
}
