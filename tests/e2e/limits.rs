//! Work on any input is bounded, and an answer that a limit cut short says so.

use crate::support::*;

const ALL: &[&str] = &["--approve", "all"];

fn with_excess(arguments: &[&str]) -> Project {
    let project = Project::new(&[]);
    let mut args = vec![json!(fixture("plugins/excess.cjs"))];
    args.extend(arguments.iter().map(|argument| json!(argument)));
    project.configure(json!({ "mcpServers": { "big": { "command": "node", "args": args } } }));
    project
}

fn call_ok() -> Turn {
    call("use_tool", json!({ "name": "mcp__big__ok" }))
}

#[test]
fn a_server_that_floods_is_named_and_left_out() {
    for (flood, at, what) in [
        ("pings", "initialize", "requests"),
        ("pings", "tools/list", "requests"),
        ("pings", "tools/call", "requests"),
        ("noise", "tools/list", "output"),
        ("logs", "tools/call", ""),
    ] {
        let project = with_excess(&[flood, at]);
        let run = project.run(ALL, [call_ok(), call("list_dir", json!({}))]).exits(0);
        let results = project.results();
        assert_lacks(&results[0], "it ran");
        assert_has(&run.stderr, &format!("`big` is not available: it sent a flood of {what}"));
    }
}

#[test]
fn a_list_without_end_is_given_up() {
    let project = with_excess(&["pages"]);
    let run = project.run(ALL, [call_ok()]).exits(0);
    assert_has(&run.stderr, "`big` is not available: its list of tools is longer than 1000 pages");
}

#[test]
fn a_server_that_offers_too_much_is_used_in_part() {
    for (excess, warning) in [
        (
            "schema",
            "`big` is used in part: tools with a schema over 64 KB are left out (mcp__big__huge)",
        ),
        (
            "tools",
            "`big` is used in part: of its 2501 tools, all after the first 2000 are left out",
        ),
        ("schemas", ""),
        ("references", ""),
    ] {
        let project = with_excess(&[excess]);
        let run = project.run(ALL, [call_ok()]).exits(0);
        assert_has(&project.results()[0], "it ran");
        assert_has(&run.stderr, warning);
        assert!(project.model.last().size() < 100_000, "{excess}");
    }
}

#[test]
fn a_large_source_file_is_searched_or_named() {
    let padding = |bytes: usize| format!("// {}\n", "x".repeat(96)).repeat(bytes / 100);
    let project = Project::new(&[
        ("large.rs", &(padding(1_200_000) + "fn in_large() {}\n")),
        ("vast.rs", &(padding(2_200_000) + "fn in_vast() {}\n")),
    ]);
    let symbol = |name: &str| call("symbols", json!({ "name": name }));
    let pattern = json!({ "pattern": "fn in_vast() {}", "language": "rust" });
    project.run(&[], [symbol("in_large"), symbol("in_vast"), call("ast_grep", pattern)]).exits(0);
    let results = project.results();
    assert_has(&results[0], "large.rs:12001: fn in_large()");
    assert_lacks(&results[0], "Incomplete");
    for result in &results[1..] {
        assert_has(result, "too large, deep or slow to parse: vast.rs");
    }
}
