//! The language server's transport: what a careless or dying client sends must not end it, and its
//! end must.

use crate::support::lsp::Editor;
use crate::support::*;

fn frame(body: &[u8]) -> Vec<u8> {
    [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

#[test]
fn malformed_frames_are_passed_over() {
    let project = Project::new(&[("a.txt", "")]);
    let mut editor = Editor::with_panel(&project);
    editor.open("a.txt");
    let junk: [&[u8]; 5] = [
        b"{not json",
        b"[]",
        b"{\"id\":{},\"method\":1}",
        b"\xff\xfe",
        b"{\"id\":77,\"result\":1}",
    ];
    junk.iter().for_each(|body| editor.send_raw(&frame(body)));
    editor.send_raw(b"stray text\r\nContent-Length: lots\r\n\r\n");
    editor.send_raw(&frame(b"{\"id\":5,\"method\":7}"));
    assert!(editor.wait_for("an error", |message| message["id"] == 5)["error"].is_object());

    // Half a surrogate pair, as an editor sends for a moment while an emoji is deleted.
    let change = json!({ "textDocument": { "uri": editor.uri("a.txt"), "version": 2 }, "contentChanges": [{ "text": "a HALF b" }] });
    let message = json!({ "jsonrpc": "2.0", "method": "textDocument/didChange", "params": change });
    editor.send_raw(&frame(message.to_string().replace("HALF", "\\ud83d").as_bytes()));
    project.model.push(read("a.txt"));
    let id = editor.begin();
    editor.turn(&id, "go");
    assert_has(&project.results()[0], "a \u{fffd} b");
    assert_has(
        &editor.try_request("pinion/turn/prompt", json!({ "text": 1 })).unwrap_err(),
        "text",
    );
}

#[test]
fn a_late_answer_to_a_cancelled_request_does_no_harm() {
    let project = Project::new(&[]);
    let mut editor = Editor::with_panel(&project);
    let id = editor.begin();
    editor.holds_requests = true;
    editor.prompt(&id, "go");
    let unanswered = editor.wait_for_method("pinion/editor/diagnostics");
    editor.request("pinion/turn/cancel", json!({ "conversation": id }));
    assert_eq!(editor.turn_end()["status"], "interrupted");
    editor.holds_requests = false;
    editor.respond(&unanswered, json!({ "diagnostics": [] }));
    assert_eq!(editor.turn(&id, "again")["status"], "done");
}

#[test]
fn the_server_ends_on_exit_and_when_its_input_closes() {
    for says_exit in [true, false] {
        let project = Project::new(&[]);
        project.model.push(hang(say("Never finished")));
        let mut editor = Editor::with_panel(&project);
        let id = editor.begin();
        editor.prompt(&id, "go");
        editor.wait_for_event("text", |event| event["type"] == "textDelta");
        if says_exit {
            editor.request("shutdown", Value::Null);
            editor.notify("exit", Value::Null);
        } else {
            editor.close_input();
        }
        wait_until("the server's end", || editor.server.try_wait().unwrap().is_some());
        assert_eq!(editor.server.wait().unwrap().code(), Some(0));
    }
}

#[test]
fn a_broken_config_is_reported_and_mending_it_needs_no_restart() {
    let project = Project::new(&[]);
    std::fs::write(project.home.join("config.json"), "{\n  \"approve\": ,\n}").unwrap();
    let mut editor = Editor::with_panel(&project);
    assert_has(
        &editor.try_request("pinion/conversation/open", json!({})).unwrap_err(),
        "config.json",
    );
    project.configure(json!({}));
    let id = editor.begin();
    assert_eq!(editor.turn(&id, "go")["status"], "done");
}

#[test]
fn lsp_mode_counts_characters_unless_it_offers_an_encoding() {
    let project = Project::new(&[]);
    let offer = json!({ "general": { "positionEncodings": ["utf-16"] } });
    for (name, capabilities, expected) in
        [("emacs", json!({}), "utf-32"), ("emacs", offer, "utf-16"), ("Eglot", json!({}), "utf-16")]
    {
        let editor = Editor::start_as(&project, name, capabilities, Value::Null);
        assert_eq!(editor.initialized["capabilities"]["positionEncoding"], expected, "{name}");
    }
}
