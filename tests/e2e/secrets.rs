//! Made-up secrets reach no request, log or output, and no mask is written over one.

mod kinds;
mod routes;

use std::fs;
use std::path::Path;

use crate::support::*;

const TOKEN: &str = "q7Zt4mXw9Kd2Rb8Vn3Lp";
const PASSWORD: &str = "Wj5hY8cF1sGe";

/// Everything that left the process: requests, stdout, stderr and stored conversations.
fn all_output(project: &Project, run: &Run) -> String {
    let mut text = format!("{}\n{}\n", run.stdout, run.stderr);
    for request in project.model.requests() {
        text += &request.body().to_string();
    }
    let mut logs = String::new();
    read_conversations(&project.home, &mut logs);
    assert!(!logs.is_empty(), "no conversation was stored");
    text + &logs
}

fn read_conversations(folder: &Path, text: &mut String) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            read_conversations(&path, text);
        } else if folder.ends_with("conversations") {
            *text += &fs::read_to_string(path).unwrap();
        }
    }
}

#[track_caller]
fn assert_no_part(text: &str, secret: &str, case: &str) {
    for start in 0..=secret.len() - 6 {
        if let Some(at) = text.find(&secret[start..start + 6]) {
            let around =
                text.floor_char_boundary(at.saturating_sub(200))..text.ceil_char_boundary(at + 80);
            panic!("{case}: part of {secret} is in: {}", &text[around]);
        }
    }
}

#[test]
fn secret_variables_are_withheld_from_unasked_commands_and_masked_in_the_others() {
    let mut project = Project::new(&[("length.sh", "echo ${#SERVICE_TOKEN}; env")]);
    project.set_env("DATABASE_URL", format!("postgres://app:{PASSWORD}@db/app"));
    project.set_env("SERVICE_TOKEN", TOKEN);
    project.set_env("GREETING", "hello");
    project.configure(json!({ "tools": { "terminal": { "allowedCommands": ["sh length.sh"] } } }));
    let turns = [shell("echo \"<$DATABASE_URL> $GREETING\""), shell("sh length.sh")];
    let run = project.run(&[], turns).exits(0);
    let results = project.results();
    assert_has(&results[0], "<> hello");
    assert_has(&results[0], "only approved commands get them: DATABASE_URL");
    for part in ["\n20\n", "DATABASE_URL=[masked]", "SERVICE_TOKEN=[masked]", "GREETING=hello"] {
        assert_has(&results[1], part);
    }
    let in_all = project.run(&["--approve", "all"], [shell("echo \"<$DATABASE_URL>\"")]).exits(0);
    assert_has(&project.results()[0], "<[masked]>");
    for secret in [TOKEN, PASSWORD] {
        assert_no_part(&(all_output(&project, &run) + &in_all.stdout), secret, "variables");
    }
}

#[test]
fn credentials_in_config_and_in_remotes_are_masked() {
    let project = Project::new(&[
        (".npmrc", &format!("registry=https://npm.test/\n//npm.test/:_authToken={TOKEN}\n")),
        ("a.log", &format!("sent {TOKEN} and {PASSWORD}\n")),
    ]);
    project.git(&["init"]);
    project.git(&["remote", "add", "origin", &format!("https://me:{PASSWORD}@git.test/a.git")]);
    project.run(&[], [read(".npmrc"), shell("git remote -v"), read("a.log")]).exits(0);
    let results = project.results();
    assert_eq!(results[0], "registry=https://npm.test/\n//npm.test/:_authToken=[masked]");
    assert_has(&results[1], "https://me:[masked]@git.test/a.git (fetch)");
    assert_eq!(results[2], "sent [masked] and [masked]");
}

#[test]
fn no_number_of_env_files_is_too_many() {
    let project = Project::new(&[]);
    let mut log = String::new();
    for number in 0..600 {
        project.write(
            &format!("packages/p{number}/config/.env"),
            format!("KEY=made-up-{number}-47x1y\n"),
        );
        log += &format!("made-up-{number}-47x1y\n");
    }
    let padding = "# padding\n".repeat(40_000);
    project.write("dist/.env", format!("{padding}TOKEN={TOKEN}\n"));
    project.write("a.log", log + TOKEN);
    project.run(&[], [shell("cat a.log")]).exits(0);
    assert_eq!(project.results()[0].matches("\n[masked]").count(), 601);
}

#[test]
fn the_env_file_at_the_repositorys_root_counts_in_a_subfolder() {
    let project = Project::new(&[(".env", &format!("TOKEN={TOKEN}")), ("web/a.log", TOKEN)]);
    project.git(&["init"]);
    project.model.extend([read("a.log")]);
    project.pinion(&["-C", "web", "run", "Read it."]).exits(0);
    assert_eq!(project.results(), ["[masked]"]);
}

#[test]
fn a_mask_is_not_written_by_way_of_a_deletion_or_a_move() {
    let original = format!("name = 'old'\ntoken = '{TOKEN}'\n");
    let copy = "name = 'new'\ntoken = '[masked]'\n";
    let delete = || call("delete_file", json!({ "path": "a.py" }));
    let patch = format!(
        "*** Begin Patch\n*** Delete File: a.py\n*** Add File: b.py\n+{}\n*** End Patch",
        copy.trim_end().replace('\n', "\n+")
    );
    let routes = [
        vec![read("a.py"), delete(), write("a.py", "TOKEN = \"[masked]\"\n")],
        vec![read("a.py"), shell("rm a.py"), write("a.py", copy)],
        vec![read("a.py"), delete(), write("b.py", copy)],
        vec![read("a.py"), write("b.py", copy)],
        vec![shell("cat a.py"), write("b.py", copy), delete()],
        vec![call("move_file", json!({ "from": "a.py", "to": "c.py" })), write("a.py", copy)],
        vec![read("a.py"), call("apply_patch", json!({ "input": patch }))],
    ];
    for (route, turns) in routes.into_iter().enumerate() {
        let project = Project::new(&[(".env", &format!("TOKEN={TOKEN}")), ("a.py", &original)]);
        project.run(&["--approve", "all"], turns).exits(0);
        let last = project.results().pop().unwrap();
        assert!(last.contains("would destroy that value"), "route {route}: {last}");
        let holds_value = |name| project.exists(name) && project.read(name).contains(TOKEN);
        assert!(!project.exists("a.py") || holds_value("a.py"), "route {route}");
        // Where the model deleted the file before it wrote a mask, the file is put back.
        assert!(holds_value("a.py") || holds_value("c.py"), "route {route}");
    }
}

#[test]
fn a_file_in_which_a_script_replaces_a_secret_with_its_mask_is_put_back() {
    let original = format!("token = '{TOKEN}'\n");
    let rewrite = "echo \"token = '[masked]'\"";
    for commands in [
        vec![format!("rm a.py; {rewrite} > a.py")],
        vec!["rm a.py".into(), format!("{rewrite} > a.py")],
        vec![format!("{rewrite} > b.py; rm a.py")],
        vec![format!("{rewrite} > b.py"), "mv b.py a.py".into()],
    ] {
        for call in [shell as fn(&str) -> Turn, in_place] {
            let project = Project::new(&[(".env", &format!("TOKEN={TOKEN}")), ("a.py", &original)]);
            project
                .run(&["--approve", "all"], commands.iter().map(|command| call(command)))
                .exits(0);
            let result = project.results().pop().unwrap();
            assert_has(&result, "a mask in place of a secret");
            assert_eq!(project.read("a.py"), original, "{commands:?}");
        }
    }
}

#[test]
fn live_output_is_masked_even_when_a_secret_comes_in_pieces() {
    let script = "printf 'is q7Zt4m'; sleep 0.3; printf 'Xw9Kd2Rb8Vn3Lp\\n'\n\
        printf 'https://me:Wj5hY8' >&2; sleep 0.3; printf 'cF1sGe@git.test/ q7' >&2";
    for flags in [&["--json"][..], &[]] {
        let project = Project::new(&[(".env", &format!("TOKEN={TOKEN}")), ("slow.sh", script)]);
        project.model.extend([shell("sh slow.sh")]);
        let run =
            project.pinion(&[&["run", "--approve", "all"], flags, &["Go."]].concat()).exits(0);
        assert_has(
            &project.results()[0],
            "is [masked]\n[stderr]\nhttps://me:[masked]@git.test/ q7",
        );
        assert_has(if flags.is_empty() { &run.stderr } else { &run.stdout }, "[masked]");
        for secret in [TOKEN, PASSWORD] {
            assert_no_part(&all_output(&project, &run), secret, "live output");
        }
    }
}

#[test]
fn a_pending_diff_and_a_piped_log_are_masked() {
    let code = format!("name = 'old'\ntoken = '{TOKEN}'\n");
    let project = Project::new(&[(".env", &format!("TOKEN={TOKEN}")), ("a.py", &code)]);
    project.model.extend([edit("a.py", "old", "new")]);
    let log = format!("start\nfailed with {TOKEN}\n");
    let run = project.pinion_with_input(&["run", "Why?"], log.as_bytes()).exits(3);
    assert_has(&run.stdout, " token = '[masked]'");
    assert_has(&run.stderr, "don't apply it as a patch");
    assert_has(&project.model.last().text(), "failed with [masked]");
    assert_no_part(&all_output(&project, &run), TOKEN, "diff");
}

#[test]
fn a_value_stays_masked_after_its_file_is_gone() {
    let project =
        Project::new(&[(".env", &format!("TOKEN={TOKEN}")), ("move.sh", "mv .env saved")]);
    project.run(&["--approve", "all"], [shell("sh move.sh"), read("saved")]).exits(0);
    assert_eq!(project.results()[1], "TOKEN=[masked]");
}

/// A secret that no other text in a run shares six characters with.
fn made_up(random: &mut fastrand::Rng) -> String {
    let mut secret = String::new();
    for _ in 0..random.usize(7..20) {
        secret.extend([random.uppercase(), random.lowercase(), random.digit(10)]);
    }
    secret
}

/// A `.env` file that sets `secret`, as one of many people would type and save it.
fn env_file(random: &mut fastrand::Rng, secret: &str) -> Vec<u8> {
    let lines = [
        "TOKEN=@",
        "TOKEN='@' # don't share",
        "TOKEN=\"@\" # the \"live\" one",
        "TOKEN=@\t# note",
        "  export DB_PASSWORD = @  ",
        "ANYTHING=@#note",
        "# OLD_KEY=@",
        "api-key: @",
        "URL=postgres://app:@\u{1}db.test/app",
        "KEY=\"-----BEGIN KEY-----\n@\n-----END KEY-----\"",
    ];
    let line = random.choice(lines).unwrap().replace('@', secret).replace('\u{1}', "@");
    let text = format!(
        "# Café's settings\n\nDB_CONNECTION=sqlite3\nNOTE=it's local\n{line}\nCACHE_KEY=user{}",
        random.choice(["", "\n", "\n\n\n", "\n\u{1a}"]).unwrap()
    );
    let text = text.replace('\n', random.choice(["\n", "\r\n", "\r"]).unwrap());
    let marked = format!("\u{feff}{text}");
    match random.usize(..5) {
        0 => marked.into_bytes(),
        1 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        2 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        3 => text.chars().map(|latin1| latin1 as u8).collect(),
        _ => text.into_bytes(),
    }
}

#[test]
fn secrets_of_any_spelling_pass_no_tool_wherever_the_text_is_cut() {
    const SOURCE: &str =
        "import sqlite3\n\ndef load(user):\n    return f\"db://{user}:{password}@x\"";
    for seed in 0..4 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut project = Project::new(&[("app.py", SOURCE)]);
        let secrets: Vec<String> = (0..10).map(|_| made_up(random)).collect();
        let mut printed = secrets.clone();
        for (number, secret) in secrets[..7].iter().enumerate() {
            let name = random.choice([".env", ".env.local", "prod.env", ".envrc"]).unwrap();
            project.write(&format!("packages/p{number}/{name}"), env_file(random, secret));
        }
        project.set_env("SERVICE_TOKEN", &secrets[7]);
        project.set_env("CACHE_URL", format!("redis://:{}@cache/0", secrets[8]));
        project.set_env("PINION_LOG", "debug");
        printed[9] = format!("https://me:{}@git.test/a", secrets[9]);

        // Secrets stand so close together that nearly every cut falls inside one.
        let mut dense = |bytes: usize| {
            let mut line = String::new();
            while line.len() < bytes {
                line += random.choice(&printed).unwrap();
                line += &" ".repeat(random.usize(1..4));
            }
            line
        };
        let lines: Vec<String> =
            (0..30).map(|_| format!("{}hit {}", dense(300), dense(3000))).collect();
        project.write("a.log", lines.join("\n"));
        project.write("one.log", dense(400_000));
        // Blank lines keep the file from being taken for a minified one.
        let calls: Vec<String> =
            (0..10).map(|_| format!("send('{}');\n\n\n", dense(400))).collect();
        project.write(
            "a.js",
            format!("function send(to = '{}') {{}}\n{}", dense(400), calls.join("\n")),
        );
        project.write("AGENTS.md", dense(70_000));
        project.write("show.sh", "env; cat packages/*/.env* packages/*/*.env; cat one.log >&2");
        project.model.serve("/page", json!(dense(400_000)));
        let hook = json!([{ "hooks": [{ "type": "command", "command": "cat one.log" }] }]);
        project.configure(json!({ "hooks": { "UserPromptSubmit": hook } }));

        let page = format!("{}/page", project.model.origin());
        let offset = random.usize(20_000..50_000);
        project.model.extend([
            read("app.py"),
            read("a.log"),
            call("read_file", json!({ "path": "one.log", "start_line": 1, "end_line": 1 })),
            call("grep", json!({ "pattern": "hit" })),
            call("symbols", json!({ "name": "send" })),
            call("ast_grep", json!({ "pattern": "send($A)", "language": "javascript" })),
            call("web_fetch", json!({ "url": page, "offset": offset })),
            shell("cat one.log"),
            call("process", json!({ "id": 1, "offset": offset })),
            shell("sh show.sh"),
            edit("a.js", "function send", "async function send"),
        ]);
        let arguments = ["run", "--json", "--approve", "all", "Look at @a.log"];
        let run = project.pinion(&arguments).exits(0);

        let results = project.results();
        assert_eq!(results[0], SOURCE, "seed {seed}");
        for result in &results[1..10] {
            assert_has(result, "[masked]");
        }
        let output = all_output(&project, &run);
        for secret in &secrets {
            assert_no_part(&output, secret, &format!("seed {seed}"));
        }
    }
}
