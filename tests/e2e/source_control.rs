//! What an editor's Source Control view asks for: reviews of one repository among several, their
//! findings, and commit messages.

use crate::support::lsp::Editor;
use crate::support::*;

const OLD: &str = "function half(n: number) {\n  return n / 2;\n}\n";
const NEW: &str = "function half(n: number) {\n  return n / 0;\n}\n";

/// Makes a repository whose `a.ts` has an uncommitted fault.
fn repository(project: &Project, folder: &str) {
    let file = format!("{folder}/a.ts");
    project.write(&file, OLD);
    for command in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Begin"]] {
        project.git(&[&["-C", folder][..], command].concat());
    }
    project.write(&file, NEW);
}

fn found(path: &str) -> Turn {
    let finding = json!({ "file": path, "line": 2, "severity": "error", "message": "Zero." });
    say(json!({ "assessment": "It divides by zero.", "findings": [finding] }).to_string())
}

fn open_findings(editor: &mut Editor) -> Vec<Value> {
    editor.request("pinion/finding/list", json!({}))["findings"].as_array().unwrap().clone()
}

fn places(editor: &mut Editor) -> Vec<String> {
    let place =
        |finding: &Value| format!("{}:{}", finding["path"].as_str().unwrap(), finding["line"]);
    open_findings(editor).iter().map(place).collect()
}

#[test]
fn the_repository_that_is_named_is_reviewed_and_keeps_the_findings_of_the_others() {
    let project = Project::new(&[]);
    let mut editor = Editor::with_panel(&project);
    for folder in ["first", "second", "../beside"] {
        repository(&project, folder);
    }
    let beside = project.beside("beside");
    let outside = editor.try_request("pinion/git/review", json!({ "folder": beside }));
    assert_has(&outside.unwrap_err(), "not in this workspace");
    let added =
        json!({ "uri": lsp_types::Url::from_file_path(&beside).unwrap(), "name": "beside" });
    let event = json!({ "event": { "added": [added], "removed": [] } });
    editor.notify("workspace/didChangeWorkspaceFolders", event);

    for (folder, name) in [("second", "second"), ("../beside", "beside")] {
        project.model.push(found(&format!("{folder}/a.ts")));
        let report = editor.request("pinion/git/review", json!({ "folder": editor.file(folder) }));
        assert_eq!(report["repository"], name);
        assert_has(&project.model.last().text(), &format!("File: {folder}/a.ts"));
        assert_lacks(&project.model.last().text(), "File: first/a.ts");
    }
    assert_eq!(places(&mut editor), ["../beside/a.ts:1", "second/a.ts:1"]);
    let unnamed = editor.try_request("pinion/git/review", json!({})).unwrap_err();
    assert_has(&unnamed, "Choose a repository");
}

#[test]
fn a_finding_follows_its_line_and_survives_a_restart() {
    let (project, gate) = (Project::new(&[]), Gate::new());
    repository(&project, ".");
    project.model.push(found("a.ts").after(&gate));
    let mut editor = Editor::with_panel(&project);
    editor.open("a.ts");
    let request = editor.start_request("pinion/git/review", json!({}));
    project.model.wait_for_requests(1);
    editor.type_over("a.ts", "function", "// one\n// two\nfunction");
    assert!(places(&mut editor).is_empty());
    gate.open();
    let response = editor.wait_for("the review", |message| message["id"] == request);
    assert_eq!(response["result"]["findings"][0]["line"], 3);
    editor.wait_for_method("pinion/finding/changed");
    editor.type_over("a.ts", "// two\n", "");
    assert_eq!(places(&mut editor), ["a.ts:2"]);
    editor.save("a.ts");

    let mut editor = Editor::with_panel(&project);
    assert_eq!(places(&mut editor), ["a.ts:2"]);
    let finding = open_findings(&mut editor)[0]["id"].take();
    editor.request("pinion/finding/dismiss", json!({ "finding": finding }));
    assert!(places(&mut editor).is_empty());
}

#[test]
fn a_finding_lasts_until_its_fix_is_accepted() {
    let project = Project::new(&[]);
    repository(&project, ".");
    let fixed = || say(format!("```ts\n{OLD}```"));
    project.model.extend([
        found("a.ts"),
        status(401, "bad key"),
        say("Hm."),
        status(401, "bad key"),
    ]);
    project.model.extend([fixed(), edit("a.ts", "half", "part"), say("Renamed."), fixed()]);
    let mut editor = Editor::with_panel(&project);
    editor.open("a.ts");
    let finding = editor.request("pinion/git/review", json!({}))["findings"][0].take();
    editor.wait_for_method("pinion/finding/changed");
    let fix = json!({
        "action": "fix",
        "file": finding["file"],
        "lines": { "first": 1, "last": 1 },
        "diagnostics": [finding],
        "finding": finding["id"],
    });
    editor.try_request("pinion/git/review", json!({})).unwrap_err();
    editor.request("pinion/git/review", json!({}));
    editor.wait_for_method("pinion/finding/changed");
    editor.act(fix.clone());
    assert_eq!(places(&mut editor), ["a.ts:1"], "after two reviews and a fix that failed");

    let id = editor.act(fix.clone());
    editor.decide_all(&id, "reject");
    editor.turn(&id, "Rename it");
    editor.decide_all(&id, "accept");
    let id = editor.act(fix);
    assert_eq!(places(&mut editor), ["a.ts:1"], "after a rejected fix, and an edit that was none");

    editor.decide_all(&id, "accept");
    editor.wait_for_method("pinion/finding/changed");
    assert!(places(&mut editor).is_empty());
    editor.wait_for_event("the report", |event| {
        event["item"]["text"].as_str().is_some_and(|text| text.contains("not checked"))
    });
}

#[test]
fn a_review_that_is_cancelled_hangs_up_on_the_model() {
    let project = Project::new(&[]);
    repository(&project, ".");
    project.model.push(hang(found("a.ts")));
    let mut editor = Editor::with_panel(&project);
    let request = editor.start_request("pinion/git/review", json!({}));
    project.model.wait_for_requests(1);
    editor.notify("$/cancelRequest", json!({ "id": request }));
    let response = editor.wait_for("the response", |message| message["id"] == request);
    assert_eq!(response["error"]["code"], -32800);
    project.model.wait_for_hang_up();
    assert!(places(&mut editor).is_empty());
}

#[test]
fn stored_findings_of_format_1_are_read() {
    let project = Project::new(&[]);
    repository(&project, ".");
    project.model.push(found("a.ts"));
    let mut editor = Editor::with_panel(&project);
    editor.request("pinion/git/review", json!({}));
    let workspace = std::fs::read_dir(project.home.join("workspaces")).unwrap().next().unwrap();
    let stored = std::fs::read_to_string(fixture("formats/findings-v1.json")).unwrap();
    let stored = stored.replace("\"/project/a.ts\"", &json!(editor.file("a.ts")).to_string());
    std::fs::write(workspace.unwrap().path().join("findings.json"), stored).unwrap();
    assert_eq!(places(&mut editor), ["a.ts:1"]);
    assert_eq!(open_findings(&mut editor)[0]["suggestion"], "n / 2");
}

#[test]
fn with_nothing_staged_the_message_is_of_what_the_editor_would_commit() {
    let project = Project::new(&[]);
    repository(&project, "first");
    repository(&project, "second");
    project.write("second/new.txt", "untracked\n");
    project.model.otherwise(say("Divide by zero"));
    let mut editor = Editor::with_panel(&project);
    editor.open("second/a.ts");
    editor.type_over("second/a.ts", "half", "unsaved");
    let mut sent_for = |unstaged: &str| {
        let params = json!({ "folder": editor.file("second"), "unstaged": unstaged });
        editor.try_request("pinion/git/message", params).map(|_| project.model.last().text())
    };
    for unstaged in ["all", "tracked"] {
        let sent = sent_for(unstaged).unwrap();
        assert_has(&sent, "+  return n / 0;");
        assert_eq!(sent.contains("+untracked"), unstaged == "all");
        assert_lacks(&sent, "unsaved");
        assert_lacks(&sent, "first/");
    }
    project.git(&["-C", "second", "add", "new.txt"]);
    assert_lacks(&sent_for("all").unwrap(), "n / 0");
    project.git(&["-C", "second", "commit", "-qam", "All"]);
    assert_has(&sent_for("all").unwrap_err(), "second has no saved changes");
}
