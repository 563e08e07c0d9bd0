//! What a command that nobody approved can't reach.

use super::*;
use crate::support::servers::serve;

fn project_with_secrets(setting: Setting) -> Project {
    let mut project = setting.project(&[(".gitignore", ".env\n"), (".env", "KEY=made-up-7c1d9\n")]);
    project.set_env("DEPLOY_TOKEN", "made-up-4b8e2");
    std::fs::write(project.beside("user/diary.txt"), "dear diary").unwrap();
    std::fs::create_dir(project.beside("user/.cache")).unwrap();
    project
}

const READS: [&str; 3] =
    ["grep -q made-up .env", "test -n \"$DEPLOY_TOKEN\"", "grep -q dear ~/diary.txt"];

#[test]
fn it_reads_no_secret_and_no_home_unless_the_user_agrees() {
    for setting in isolated_settings() {
        let project = project_with_secrets(setting);
        let mut chat = Chat::begin(&project);
        for line in READS.map(script) {
            let full = call("run_command", json!({ "command": line, "full_read": true }));
            let [narrow, full] = chat.turn([shell(&line), full]);
            assert!(narrow.starts_with("Error:"), "{narrow}");
            assert_has(&full, "exited with code 0");
            assert_eq!(chat.asked, [line]);
        }
        assert_has(&chat.turn([shell(&script("cat .env"))])[0], "full_read");
    }
}

#[test]
fn a_listed_command_reads_them_and_its_changes_are_still_proposed() {
    for setting in settings() {
        let project = project_with_secrets(setting);
        project.write("check.sh", format!("set -e\n{}\necho x > out.txt\n", READS.join("\n")));
        project
            .configure(json!({ "tools": { "terminal": { "allowedCommands": ["sh check.sh"] } } }));
        let mut chat = Chat::begin(&project);
        chat.run("sh check.sh");
        assert_eq!(chat.asked, [""; 0]);
        assert_eq!(chat.listed(), ["out.txt"]);
        assert!(!project.exists("out.txt"));
    }
}

#[test]
fn its_writes_outside_the_workspace_stay_in_the_shadow() {
    for setting in isolated_settings() {
        let project = project_with_secrets(setting);
        std::fs::create_dir(project.beside("listed")).unwrap();
        project.configure(json!({ "sandbox": { "writable": [project.beside("listed")] } }));
        let mut chat = Chat::begin(&project);
        chat.run(&script("echo kept | tee ~/.cache/a $TMPDIR/a"));
        chat.run(&script("grep kept ~/.cache/a; grep kept $TMPDIR/a"));
        chat.turn([shell(&script("touch ../listed/a"))]);
        for path in ["user/.cache/a", "tmp/a", "listed/a"] {
            assert!(!project.beside(path).exists(), "{path}");
        }
    }
}

#[test]
fn it_reaches_no_port_process_or_terminal_of_the_user() {
    for setting in isolated_settings().filter(|_| is_installed("curl")) {
        let project = setting.project(&[]);
        let port = serve(|_, _| b"reached".into());
        let mut sleeper = project.program("sleep").arg("60").spawn().unwrap();
        let _terminal = portable_pty::native_pty_system().openpty(Default::default()).unwrap();
        let results = Chat::begin(&project).turn([
            shell(&script(&format!("curl -sS 127.0.0.1:{port}"))),
            shell(&script(&format!("kill -0 {}", sleeper.id()))),
            shell(&script("ls /dev/pts/[0-9]*")),
        ]);
        sleeper.kill().unwrap();
        sleeper.wait().unwrap();
        assert!(results.iter().all(|result| result.starts_with("Error:")), "{results:?}");
    }
}

#[test]
fn a_first_env_file_that_the_user_agreed_to_is_proposed() {
    for setting in settings() {
        let project = setting.project(&[(".gitignore", ".env\n"), (".env.example", "PORT=80\n")]);
        let mut chat = Chat::begin(&project);
        chat.run("cp .env.example .env");
        assert_eq!((chat.asked.len(), project.exists(".env")), (1, false));
        chat.accept();
        assert_eq!(project.read(".env"), "PORT=80\n");
    }
}
