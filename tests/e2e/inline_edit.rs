//! Editing a selection by an instruction, and going on from its proposal.

use crate::support::lsp::Editor;
use crate::support::*;

const SOURCE: &str = "const far = 0;\n\nfunction greet(name: string) {\n  const word = 'héllo';\n  log(word, name);\n  return word;\n}\n";

fn block(code: &str) -> Turn {
    say(format!("```ts\n{code}\n```"))
}

fn start(project: &Project) -> Editor {
    let mut editor = Editor::with_panel(project);
    editor.open("a.ts");
    editor
}

/// With the columns that are selected on the line, or else with the cursor there.
fn edit_line(editor: &Editor, line: u32, columns: Option<(u32, u32)>) -> Value {
    json!({
        "action": "edit",
        "file": editor.file("a.ts"),
        "lines": { "first": line, "last": line },
        "selected": columns.map(|(start, end)| json!({ "start": start, "end": end })),
        "instruction": "Be formal",
    })
}

fn comment(editor: &mut Editor, id: &str, text: &str) {
    let file = editor.snapshot(id)["review"]["files"][0].take();
    let hunk = &file["hunks"][0]["id"];
    let params = json!({ "conversation": id, "file": file["file"], "hunk": hunk, "text": text });
    editor.request("pinion/review/comment", params);
    assert_eq!(editor.turn_end()["status"], "done");
}

#[test]
fn the_model_is_told_what_is_selected_and_only_that_is_replaced() {
    let wanted = SOURCE.replace("'héllo'", "'good day'");
    let function = wanted.split_once("\n\n").unwrap().1.trim_end();
    let cases = [
        ((0, 23), "const word = 'good day';"),
        ((0, 23), function),
        ((15, 22), "  const word = 'good day';"),
        ((15, 22), "'good day'"),
        ((15, 22), function),
    ];
    for (columns, reply) in cases {
        let project = Project::new(&[("a.ts", SOURCE)]);
        project.model.push(block(reply));
        let mut editor = start(&project);
        let id = editor.act(edit_line(&editor, 3, Some(columns)));
        let sent = project.model.last().user_texts().pop().unwrap();
        assert_has(&sent, "a.ts:4:\n```typescript\n  const word = 'héllo';\n```");
        assert_has(&sent, "function greet(name: string) {");
        assert_eq!(sent.contains("only this part:\n```\n'héllo'\n```"), columns.0 > 0, "{sent}");
        editor.decide_all(&id, "accept");
        assert_eq!(project.read("a.ts"), wanted, "{reply}");
    }
}

#[test]
fn with_no_selection_one_line_in_answer_does_not_replace_the_function() {
    let project = Project::new(&[("a.ts", SOURCE)]);
    project.model.push(block("const word = 'good day';"));
    let mut editor = start(&project);
    let id = editor.act(edit_line(&editor, 3, None));
    assert_has(&project.model.last().text(), "The cursor is on line 4.");
    editor.decide_all(&id, "accept");
    assert_eq!(project.read("a.ts"), SOURCE.replace("héllo", "good day"));
}

#[test]
fn a_block_in_answer_to_a_comment_updates_the_proposal() {
    for (window, restarts) in [(200_000, false), (200_000, true), (4096, false), (4096, true)] {
        let mut project = Project::new(&[("a.ts", SOURCE)]);
        project.set_env("PINION_CONTEXT_WINDOW", window);
        project.model.extend(
            ["good day", "greetings", "dear sir"]
                .map(|word| block(&format!("  const word = '{word}';"))),
        );
        let mut editor = start(&project);
        let id = editor.act(edit_line(&editor, 3, Some((0, 23))));
        if restarts {
            drop(editor);
            editor = start(&project);
        }
        editor.type_over("a.ts", "const far", "// typed meanwhile\nconst far");
        comment(&mut editor, &id, "One word");
        comment(&mut editor, &id, "Warmer");
        editor.decide_all(&id, "accept");
        let wanted = format!("// typed meanwhile\n{}", SOURCE.replace("héllo", "dear sir"));
        assert_eq!(editor.text("a.ts"), wanted, "{window}, {restarts}");
    }
}

#[test]
fn a_block_that_is_an_example_or_a_diff_changes_nothing() {
    let wanted = SOURCE.replace("héllo", "good day");
    let project = Project::new(&[("a.ts", SOURCE)]);
    let mut editor = start(&project);
    project.model.extend([
        block("  const word = 'good day';"),
        say("```diff\n-  const word = 'good day';\n+  const word = 'hi';\n```"),
        block("greet('you');"),
    ]);
    let id = editor.act(edit_line(&editor, 3, Some((0, 23))));
    comment(&mut editor, &id, "Shorter");
    editor.turn(&id, "How do I call it?");
    editor.decide_all(&id, "accept");
    assert_eq!(project.read("a.ts"), wanted);

    // This conversation has never asked for a block.
    project.model.extend([edit("a.ts", "far = 0", "far = 1"), say("Done."), block("use(far);")]);
    let id = editor.begin();
    editor.turn(&id, "Count from one");
    comment(&mut editor, &id, "Who uses it?");
    editor.decide_all(&id, "accept");
    assert_eq!(project.read("a.ts"), wanted.replace("far = 0", "far = 1"));
}

#[test]
fn an_action_in_a_conversation_works_on_its_proposed_text() {
    let project = Project::new(&[("a.ts", SOURCE)]);
    project.model.extend([
        edit("a.ts", "const far = 0;", "const far = 0;\nconst near = 1;"),
        say("Added."),
        block("const near = 2;"),
    ]);
    let mut editor = start(&project);
    let id = editor.begin();
    editor.turn(&id, "Add one");
    let mut action = edit_line(&editor, 1, Some((0, 15)));
    action["conversation"] = json!(id);
    editor.act(action);
    editor.decide_all(&id, "accept");
    assert_eq!(project.read("a.ts"), SOURCE.replace("= 0;", "= 0;\nconst near = 2;"));
}
