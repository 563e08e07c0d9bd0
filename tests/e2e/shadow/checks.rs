//! The commands in a review's header, and running them again.

use super::*;

impl Chat<'_> {
    fn header(&mut self) -> Vec<String> {
        let review = self.review();
        let checks = review["checks"].as_array().into_iter().flatten();
        checks.map(|check| check["command"].as_str().unwrap().into()).collect()
    }

    fn check_again(&mut self) {
        self.editor.request("pinion/review/check", json!({ "conversation": self.id }));
        self.finish();
    }
}

#[test]
fn a_command_that_runs_no_code_on_the_proposal_is_no_check() {
    for setting in kinds() {
        let project = setting.project(&[("a.txt", "a\n"), ("test.sh", "true\n")]);
        let mut chat = Chat::begin(&project);
        chat.turn([
            write("b.txt", "b\n"),
            shell("sh test.sh"),
            shell("rm -rf dist"),
            shell("mkdir -p docs && touch a.txt"),
            shell("git stash -u && sh test.sh && git stash pop"),
        ]);
        assert_eq!(chat.header(), ["sh test.sh"]);
    }
}

#[test]
fn running_the_checks_again_brings_back_nothing_that_was_rejected() {
    for setting in kinds() {
        let project = setting.project(&[
            (".gitignore", "data\n"),
            ("generate.sh", "echo made > made.txt\n"),
            ("test.sh", "mkdir -p data; echo row > data/rows\n"),
        ]);
        let mut chat = Chat::begin(&project);
        let generate = || shell("sh generate.sh");
        chat.turn([write("a.txt", "a\n"), generate(), generate(), shell("sh test.sh")]);
        assert_eq!(chat.header(), ["sh generate.sh", "sh test.sh"]);
        chat.decide_file("made.txt", "reject").unwrap();
        chat.decide_file("data", "reject").unwrap();
        chat.check_again();
        assert_eq!(chat.listed(), ["a.txt"]);
        let check = json!({ "command": "sh test.sh", "passed": true, "isCurrent": true });
        assert_eq!(chat.review()["checks"], json!([check]));
        assert_eq!(chat.result["verification"]["state"], "not-checked");
    }
}

#[test]
fn a_command_that_nobody_approved_is_still_narrow_when_it_runs_again() {
    for setting in isolated_settings() {
        let project = setting.project(&[
            (".gitignore", ".env\n"),
            (".env", "TOKEN=not-for-the-model\n"),
            ("test.sh", "! grep -q TOKEN .env\n"),
        ]);
        let mut chat = Chat::begin(&project);
        chat.turn([write("a.txt", "a\n"), shell("sh test.sh")]);
        chat.restart();
        chat.check_again();
        assert!(chat.asked.is_empty());
        assert_eq!(chat.result["verification"]["state"], "verified");
    }
}
