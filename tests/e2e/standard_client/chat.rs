//! The chat document and the diff document.

use super::*;

const HEADING: &str = "## Your message\n";

fn open_chat(project: &Project) -> (Editor, String) {
    let mut editor = start(project);
    editor.open("a.txt");
    editor.choose("a.txt", 0, "Open chat");
    let chat = editor.open_page();
    (editor, chat)
}

fn write_draft(editor: &mut Editor, chat: &str, text: &str) {
    editor.type_over(chat, &format!("\n{HEADING}"), &format!("\n{HEADING}{text}"));
}

fn send(editor: &mut Editor, chat: &str, text: &str) {
    write_draft(editor, chat, text);
    editor.choose(chat, 0, "Send");
    editor.wait_for_buffer(chat, |page| page.trim_end().ends_with(HEADING.trim_end()));
}

#[test]
fn a_reply_streams_in_above_what_the_user_is_typing() {
    let (project, gate) = (Project::new(&[("a.txt", "one\n")]), Gate::new());
    let reply = format!("It says\n{HEADING}\u{1b}[1mone {}", "and more ".repeat(50));
    project.model.extend([read("a.txt"), hang(say(reply)).after(&gate)]);
    let (mut editor, chat) = open_chat(&project);
    assert!(!std::path::Path::new(&chat).starts_with(&project.root));
    editor.execute("pinion.send").unwrap();
    editor.wait_for_message("Write your message under");

    send(&mut editor, &chat, "What is 😀 here?");
    editor.wait_for_text(&chat, "- `read_file` a.txt\n");
    write_draft(&mut editor, &chat, "next, é");
    gate.open();
    editor.wait_for_text(&chat, "[1mone");
    assert_has(editor.text(&chat), "What is 😀 here?\n\n*With a.txt*\n\n## Pinion\n");
    assert_lacks(editor.text(&chat), "\u{1b}");
    editor.execute("pinion.cancel").unwrap();
    editor.wait_for_text(&chat, "> Stopped.");
    assert!(
        editor.text(&chat).ends_with("> Stopped.\n\n## Your message\nnext, é\n"),
        "{}",
        editor.text(&chat)
    );
    assert_lacks(&project.model.last().text(), "chat.pinion");
}

#[test]
fn a_draft_is_kept_when_its_command_fails_or_its_heading_is_gone() {
    let project = Project::new(&[("a.txt", "")]);
    let (mut editor, chat) = open_chat(&project);
    write_draft(&mut editor, &chat, "/mode fast");
    editor.choose(&chat, 0, "Send");
    editor.wait_for_message("Give a mode");
    editor.type_over(&chat, &format!("{HEADING}/mode fast"), "Hello there");
    editor.choose(&chat, 0, "Send");
    editor.wait_for_text(&chat, "done");
    assert_has(editor.text(&chat), "## You\n\nHello there\n");
    assert_eq!(editor.text(&chat).rsplit_once(HEADING).unwrap().1.trim(), "");
}

#[test]
fn an_edit_that_the_editor_drops_is_sent_again() {
    let project = Project::new(&[("a.txt", "")]);
    let capabilities = json!({ "workspace": { "workspaceEdit": { "documentChanges": true } } });
    let mut editor = Editor::start(&project, capabilities, Value::Null);
    editor.execute("pinion.chat").unwrap();
    let chat = editor.open_page();
    write_draft(&mut editor, &chat, "Hello");
    editor.holds_requests = true;
    editor.execute("pinion.send").unwrap();
    editor.wait_for_method("workspace/applyEdit");
    editor.holds_requests = false;
    editor.wait_for_buffer(&chat, |page| page.ends_with(&format!("done\n\n{HEADING}\n")));
}

#[test]
fn mentions_and_commands_complete_in_the_draft() {
    for (typed, replaced_from, expected) in [("😀 see @a.t", 7, "@a.txt"), ("/und", 0, "/undo")] {
        let project = Project::new(&[("a.txt", "")]);
        let (mut editor, chat) = open_chat(&project);
        write_draft(&mut editor, &chat, typed);
        let position = json!({ "line": editor.text(&chat).lines().count() - 1, "character": typed.encode_utf16().count() });
        let place = json!({ "textDocument": { "uri": editor.uri(&chat) }, "position": position });
        let edit = editor.request("textDocument/completion", place)["items"][0]["textEdit"].take();
        assert_eq!(edit["newText"], expected);
        assert_eq!(edit["range"]["start"]["character"], replaced_from);
    }
}

#[test]
fn a_conversation_from_the_shell_goes_on_with_its_proposal() {
    let project = Project::new(&[("a.txt", "one\n")]);
    project.run(&[], [edit("a.txt", "one", "two"), say("Proposed.")]).exits(3);
    let (mut editor, chat) = open_chat(&project);
    editor.choose(&chat, 0, "Continue the latest");
    editor.wait_for_text(&chat, "Edits to a.txt wait");
    let showing = editor.wait_for_method("window/showDocument");
    editor.respond(&showing, json!({ "success": true }));
    editor.choose("a.txt", 0, "Apply all");
    editor.wait_for_text("a.txt", "two");
    send(&mut editor, &chat, "And now?");
    editor.wait_for_text(&chat, "done");
    assert_has(&project.model.last().text(), "Do the job.");
}

#[test]
fn hunks_are_decided_one_by_one_in_the_diff() {
    let project = Project::new(&[("a.txt", "1\n2\n3\n4\n5\n")]);
    project.model.extend([
        calls([edit("a.txt", "1", "one"), edit("a.txt", "5", "five"), write("b.txt", "new\n")]),
        say("Edited."),
    ]);
    let (mut editor, chat) = open_chat(&project);
    send(&mut editor, &chat, "Go");
    editor.answer_prompt("Show diff");
    let diff = editor.open_page();
    let expected = "--- a/a.txt\n+++ b/a.txt\n@@ -1,3 +1,3 @@\n-1\n+one\n 2\n 3\n@@ -4,2 +4,2 @@\n 4\n-5\n+five\n\
        --- /dev/null\n+++ b/b.txt\n@@ -0,0 +1,1 @@\n+new\n";
    assert_eq!(editor.text(&diff).split_once('\n').unwrap().1, expected);

    for (line, action) in [
        ("+one", "Reject this hunk"),
        ("+five", "Apply this hunk"),
        ("+new", "Apply the file b.txt"),
    ] {
        let number = editor.text(&diff).lines().position(|it| it == line).unwrap();
        editor.choose(&diff, number as u32, action);
        editor.wait_for_buffer(&diff, |text| !text.contains(line));
    }
    assert_eq!(editor.text("a.txt"), "1\n2\n3\n4\nfive\n");
    assert_eq!(project.read("b.txt"), "new\n");
    assert_has(editor.text(&diff), "Nothing is left");
}

#[test]
fn a_diff_that_the_user_typed_in_offers_no_hunk() {
    let project = Project::new(&[("a.txt", "1\n")]);
    project.model.push(edit("a.txt", "1", "one"));
    let (mut editor, chat) = open_chat(&project);
    send(&mut editor, &chat, "Go");
    editor.answer_prompt("Show diff");
    let diff = editor.open_page();
    editor.type_over(&diff, "@@ -", "\n\n@@ -");
    assert_lacks(&json!(editor.code_actions(&diff, 4, None)).to_string(), "this hunk");
}

#[test]
fn the_agents_question_is_answered_by_a_message() {
    let project = Project::new(&[("a.txt", "")]);
    project.model.push(call("ask_user", json!({ "question": "Which name?" })));
    let (mut editor, chat) = open_chat(&project);
    send(&mut editor, &chat, "Rename it");
    editor.wait_for_text(&chat, "**Which name?**");
    send(&mut editor, &chat, "Call it total");
    editor.wait_for_text(&chat, "done");
    assert_has(&project.model.last().text(), "Call it total");
}
