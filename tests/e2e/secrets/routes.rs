//! Each way by which a file's text can leave Pinion.

use super::{PASSWORD, TOKEN, all_output, assert_no_part};
use crate::support::lsp::Editor;
use crate::support::*;

const ALL: &[&str] = &["--approve", "all"];
const KEY_LINE: &str = "Hu6Bk0Ne4Ty7Qa9Dz2MxLr5Jc8Pv1Gs3Wd6Fn0Xb4Ko7Yt2Ei9Uq5Am8Rz1Cw3Vh";

#[test]
fn proposals_exports_reviews_and_commit_messages_hold_no_secret() {
    // The diff's context has the end of the key, and not its start.
    let code = format!(
        "key = \"\"\"-----BEGIN PRIVATE KEY-----\n{}-----END PRIVATE KEY-----\"\"\"\n\
         name = 'old'\ntoken = '{TOKEN}'\nurl = 'https://me:{PASSWORD}@a.test'\n",
        format!("{KEY_LINE}\n").repeat(5)
    );
    let project = Project::new(&[("a.py", &code), (".gitignore", ".env\n")]);
    project.write(".env", format!("TOKEN={TOKEN}"));
    project.git(&["init"]);
    project.git(&["add", "."]);
    project.git(&["commit", "-m", &format!("Use {TOKEN}")]);
    project.model.extend([edit("a.py", "old", "new"), say(format!("It is {TOKEN}."))]);
    let id = project.run(&[], []).exits(3).result()["conversation"].clone();

    let listing = project.pinion(&["proposal"]).exits(0);
    assert_has(&listing.stderr, "don't apply it as a patch");
    let mut routes = vec![("proposal", listing.stdout)];
    routes.push(("proposal --json", project.pinion(&["proposal", "--json"]).exits(0).stdout));
    let export = Editor::with_panel(&project)
        .request("pinion/conversation/export", json!({ "conversation": id }));
    routes.push(("export", export.to_string()));
    project.pinion(&["proposal", "accept"]).exits(0);
    assert_eq!(project.read("a.py"), code.replace("old", "new"));
    project.git(&["add", "."]);
    for (command, exit) in [("review", 0), ("commit", 3)] {
        project.pinion(&[command]).exits(exit);
        routes.push((command, project.model.last().text()));
    }
    for (route, text) in routes {
        assert_has(&text, "[masked]");
        for secret in [TOKEN, PASSWORD, KEY_LINE] {
            assert_no_part(&text, secret, route);
        }
    }
}

fn deny(folder: &str) -> Value {
    json!({ "tools": { "fileSystem": { "deny": [folder] } } })
}

#[test]
fn the_lines_of_large_denied_files_are_masked_or_else_programs_ask() {
    let project = Project::new(&[("show.sh", "echo rows; tail -n 1 data/a.csv")]);
    project.configure(deny("data"));
    let filler = format!("{}\n", "0,".repeat(2000)).repeat(17_000);
    project.write("data/a.csv", format!("{filler}4711,Ann Example,diabetes\n"));
    let grow = |name| {
        let file = std::fs::File::options().append(true).create(true).open(project.path(name));
        file.unwrap().set_len(2 << 30).unwrap();
    };
    grow("data/weights.bin");
    project.run(ALL, [shell("sh show.sh")]).exits(0);
    assert_has(&project.results()[0], "rows\n[masked]");

    grow("data/a.csv");
    let run = project.run(ALL, [shell("sh show.sh")]).exits(3);
    assert_has(&(run.stdout + &run.stderr), "too much text to mask");
    assert_lacks(&project.results()[0], "rows");
}

#[test]
fn from_a_subfolder_a_program_cannot_print_the_repositorys_other_secrets() {
    let project = Project::new(&[
        (".pinion/config.json", &deny("private").to_string()),
        ("private/plan.txt", "the launch is on Friday\n"),
        ("api/.env", &format!("TOKEN={TOKEN}\n")),
        ("web/show.sh", "cat ../private/plan.txt ../api/.env"),
    ]);
    project.git(&["init"]);
    project.model.extend([shell("sh show.sh")]);
    project.pinion(&["-C", "web", "run", "--approve", "all", "Go."]).exits(0);
    assert_has(&project.results()[0], "[masked]\nTOKEN=[masked]");
}

#[test]
fn a_value_that_a_command_writes_to_an_env_file_is_masked_in_its_result() {
    let (start, end) = TOKEN.split_at(5);
    let script = format!("printf 'TOKEN=%s%s\\n' {start} {end} > .env.local; cat .env.local");
    let project = Project::new(&[("pull.sh", &script)]);
    project.model.extend([shell("sh pull.sh")]);
    project.pinion(&["run", "--approve", "all", "Go."]).exits(0);
    assert_has(&project.results()[0], "TOKEN=[masked]");
}

#[test]
fn a_script_cannot_write_a_mask_over_a_secret_in_an_ignored_file() {
    let original = format!("token = '{TOKEN}'\n");
    for name in ["local.py", "local/a.py"] {
        let rewrite = format!("echo \"token = '[masked]'\" > {name}");
        for turns in
            [vec![shell(&rewrite)], vec![read(name), shell(&format!("rm {name}")), shell(&rewrite)]]
        {
            let project = Project::new(&[(name, &original), (".gitignore", "local*\n")]);
            project.write(".env", format!("TOKEN={TOKEN}"));
            project.git(&["init"]);
            let run = project.run(ALL, turns).exits(0);
            assert_eq!(project.read(name), original);
            assert_has(&project.results().pop().unwrap(), "a mask in place of a secret");
            assert_no_part(&all_output(&project, &run), TOKEN, name);
        }
    }
}
