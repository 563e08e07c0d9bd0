//! What Pinion says of a fix once it is accepted.

use crate::support::lsp::Editor;
use crate::support::*;

const SOURCE: &str = "function one() {\n  return a;\n}\n\nfunction two() {\n  return b;\n}\n";
const A: Problem = (1, "a is unknown");
const B: Problem = (5, "b is unknown");

/// A line and a message.
type Problem = (u32, &'static str);

fn problems(editor: &Editor, problems: &[Problem]) -> Vec<Value> {
    let file = editor.file("a.ts");
    let problem = |(line, message): &Problem| json!({ "file": file, "line": line, "severity": "error", "message": message });
    problems.iter().map(problem).collect()
}

/// Proposes a fix of `a` for the `targeted` problems, while the editor shows those in `before`.
fn propose(project: &Project, before: &[Problem], targeted: &[Problem]) -> (Editor, String) {
    project.model.extend([edit("a.ts", "return a;", "return 1;"), say("Fixed.")]);
    project.model.otherwise(say("I can't."));
    let mut editor = Editor::with_panel(project);
    editor.open("a.ts");
    editor.diagnostics = problems(&editor, before);
    let action = json!({
        "action": if targeted.len() > 1 { "fixAll" } else { "fix" },
        "file": editor.file("a.ts"),
        "lines": { "first": 1, "last": 1 },
        "diagnostics": problems(&editor, targeted),
    });
    let id = editor.act(action);
    (editor, id)
}

fn report(editor: &mut Editor) -> String {
    let is_report = |event: &Value| {
        let text = event["item"]["text"].as_str().unwrap_or_default();
        event["item"]["kind"] == "notice" && (text.contains("problem") || text.contains("fix"))
    };
    editor.wait_for_event("the report", is_report)["item"]["text"].as_str().unwrap().into()
}

#[test]
fn the_report_is_true_and_a_failed_fix_is_tried_again() {
    let new = (1, "1 is not a string");
    let beside = (1, "unreachable");
    let twin = (5, A.1);
    let cases: [[&[Problem]; 3]; 9] = [
        // Before, targeted and after.
        [&[A, B], &[A], &[B]],
        [&[A, twin], &[A], &[twin]],
        [&[A, B], &[A, B], &[]],
        [&[A, beside], &[A], &[beside]],
        [&[A], &[A], &[(5, "one() is not a string")]],
        [&[], &[A], &[]],
        [&[A, twin], &[A], &[A, twin]],
        [&[A], &[A], &[new]],
        [&[A, B], &[A, B], &[B]],
    ];
    let reports = [
        "The problem is gone.",
        "The problem is gone.",
        "The 2 problems are gone.",
        "The problem is gone. These lines still have 1 other problem.",
        "The problem is gone. The file has 1 new error elsewhere.",
        "The fix is applied but not checked: the editor does not report this problem.",
        "The problem is still there, so Pinion tries again.",
        "The fix left 1 new problem, so Pinion tries again.",
        "1 of the 2 problems is still there, so Pinion tries again.",
    ];
    for ([before, targeted, after], expected) in cases.into_iter().zip(reports) {
        let project = Project::new(&[("a.ts", SOURCE)]);
        let (mut editor, id) = propose(&project, before, targeted);
        editor.diagnostics = problems(&editor, after);
        editor.decide_all(&id, "accept");
        assert_eq!(report(&mut editor), expected);
        if expected.ends_with("tries again.") {
            editor.turn_end();
            assert_has(&project.model.last().user_texts().pop().unwrap(), after[0].1);
        }
    }
}

#[test]
fn a_file_that_nothing_has_checked_is_not_called_fixed() {
    for is_closed in [true, false] {
        let project = Project::new(&[("a.ts", SOURCE)]);
        let (mut editor, id) = propose(&project, &[A], &[A]);
        editor.diagnostics.clear();
        if is_closed {
            let document = json!({ "textDocument": { "uri": editor.uri("a.ts") } });
            editor.notify("textDocument/didClose", document);
        } else {
            editor.unchecked = vec![editor.file("a.ts")];
        }
        editor.decide_all(&id, "accept");
        assert_eq!(
            report(&mut editor),
            "The fix is applied but not checked: the editor has not looked at the new text."
        );
    }
}
