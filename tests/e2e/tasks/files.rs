//! Task files as people type and save them.

use crate::support::*;

#[test]
fn a_wrong_file_is_refused_with_its_line_and_key_before_anything_runs() {
    let good = r#"{"id": "good", "prompt": "Go."}"#;
    let cases = [
        (
            r#"{"id": "a", "prompt": "x", "dependsOn": ["a"]}"#,
            "tasks.json:3: `tasks.1.dependsOn`: the tasks form a cycle (a -> a)",
        ),
        (
            r#"{"id": "a", "prompt": "x", "dependsOn": ["b"]}, {"id": "b", "prompt": "x", "dependsOn": ["good", "a"]}"#,
            "(a -> b -> a)",
        ),
        (
            r#"{"id": "a", "prompt": "x", "dependsOn": ["goood"]}"#,
            r#"unknown id "goood"; the nearest known one is "good""#,
        ),
        (good, "tasks.json:3: `tasks.1.id`: two tasks have"),
        (r#"{"id": "a"}"#, "tasks.json:3: `tasks.1`: missing field `prompt`"),
        (r#"{"id": "a", "prompt": " "}"#, "empty prompt"),
        (r#"{"id": "", "prompt": "x"}"#, "an id is one line"),
        (r#"{"id": "a", "prompt": "x", "type": "poem"}"#, "`tasks.1.type`: unknown value `poem`"),
        (r#"{"id": "a", "prompt": "x", "timeout": 0}"#, "`tasks.1.timeout`"),
        (r#"{"id": "a", "prompt": "x", "priority": "high"}"#, "expected a whole number"),
        (r#"{"id": "a" "prompt": "x"}"#, "not valid JSON at line 3"),
    ];
    let project = Project::new(&[]);
    for (task, message) in cases {
        project.write("tasks.json", format!("{{\"tasks\": [\n{good},\n{task}\n]}}"));
        assert_has(&project.pinion(&["tasks", "run", "tasks.json"]).exits(2).stderr, message);
    }
    assert_has(&project.pinion(&["tasks", "run", "none.json"]).exits(2).stderr, "no such file");
    assert!(project.model.requests().is_empty());
}

#[test]
fn comments_marks_and_utf_16_are_fine_and_an_unknown_key_is_a_warning() {
    let text = "\u{feff}// Today\r\n{\"tasks\": [{\"id\": \"é/1\", \"prompt\": \"Café\", \"type\": \"code-generation\", \"depends_on\": [],},],}";
    for bytes in
        [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        let project = Project::new(&[]);
        project.write("tasks.json", bytes);
        assert_has(&project.pinion(&["tasks", "run", "tasks.json"]).exits(0).stderr, "`dependsOn`");
        assert_has(&project.model.last().text(), "Café");
    }
}
