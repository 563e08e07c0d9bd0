//! What a killed command or the user's own shell changed in the shadow is never written.

use super::*;

const SPOIL: &str = "mkdir -p dist hollow; echo half | tee a.txt data/a data/b dist/a.js";

fn proposing_project(setting: Setting) -> Project {
    setting.project(&[(".gitignore", "data\ndist\n")])
}

fn propose(chat: &mut Chat) {
    let fill = script("mkdir data dist; echo whole | tee data/a dist/a.js");
    chat.turn([write("a.txt", "whole\n"), shell(&fill)]);
}

#[test]
fn what_a_killed_command_had_begun_to_change_is_dropped() {
    for setting in settings() {
        let project = proposing_project(setting);
        user_runs(&project, "mkfifo ../gate");
        let line = format!("{SPOIL}; cat '{}'", project.beside("gate").display());
        project.write("spoil.sh", line);
        project
            .configure(json!({ "tools": { "terminal": { "allowedCommands": ["sh spoil.sh"] } } }));
        let mut chat = Chat::begin(&project);
        propose(&mut chat);
        let seen = chat.editor.snapshot(&chat.id)["seq"].as_u64();
        chat.start([shell("sh spoil.sh")]);
        // The editor answers the server's requests only while it waits for something.
        chat.editor.wait_for_event("the call", |event| {
            event["seq"].as_u64() > seen && event["item"]["kind"] == "tool"
        });
        let gate = std::fs::File::create(project.beside("gate")).unwrap();
        chat.restart();
        drop(gate);

        assert_has(&chat.decide_file("data", "accept").unwrap_err(), "has not ended");
        let shell = ["proposal", "shell", "--", "sh", "-c", "cat a.txt; ls"];
        assert_eq!(project.pinion(&shell).exits(0).stdout, "whole\na.txt\nspoil.sh\n");
        project.pinion(&["proposal", "accept"]).exits(0);
        assert_eq!(user_runs(&project, "cat a.txt; ls"), "whole\na.txt\nspoil.sh\n");
    }
}

#[test]
fn what_the_users_shell_changed_is_not_accepted() {
    for setting in settings() {
        let project = proposing_project(setting);
        propose(&mut Chat::begin(&project));
        project.pinion(&["proposal", "shell", "--", "sh", "-ec", SPOIL]).exits(0);
        project.pinion(&["proposal", "accept"]).exits(0);
        assert_eq!(user_runs(&project, "cat a.txt data/*"), "whole\nwhole\n");
        assert_eq!(user_runs(&project, "grep -rl half . || true"), "");
    }
}
