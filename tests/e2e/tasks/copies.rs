//! Tasks that build and test in their own shadows.

use std::path::{Path, PathBuf};

use super::{entries, last_request, run, script, states};
use crate::support::*;

pub fn left_over(project: &Project) -> Vec<PathBuf> {
    entries(project.home.join("cache/workspaces"))
        .into_iter()
        .flat_map(|it| entries(it.join("copies/work")))
        .collect()
}

#[test]
fn a_library_is_refactored_in_three_stages_beside_another_task_and_then_rolled_back() {
    let tsc = Path::new(env!("CARGO_MANIFEST_DIR")).join("node_modules/typescript/bin/tsc");
    if !tsc.exists() {
        return skip("the refactoring needs TypeScript; run `npm ci`");
    }
    let options = json!({ "strict": true, "module": "commonjs", "lib": ["es5"], "types": [], "rootDir": "src", "outDir": "dist" });
    let tsconfig = json!({ "compilerOptions": options }).to_string();
    let files = [
        (
            "src/parse.ts",
            "export function prs(text: string): number {\n  return Number(text);\n}\n",
        ),
        (
            "src/sum.ts",
            "import { prs } from './parse';\n\nexport const sum = (a: string, b: string) => prs(a) + prs(b);\n",
        ),
        ("tsconfig.json", tsconfig.as_str()),
        ("README.md", "# Sums\n"),
        (".gitignore", "dist/\n"),
    ];
    let project = Project::new(&files);
    [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Begin"]]
        .iter()
        .for_each(|it| drop(project.git(it)));
    let rename = |path: &str| {
        call(
            "edit_file",
            json!({ "path": path, "old_text": "prs", "new_text": "parse", "replace_all": true }),
        )
    };
    let guard = "  if (isNaN(Number(text))) throw new RangeError(txet);\n  return";
    let test = "import { sum } from './sum';\n\nlet refused = false;\ntry {\n  sum('1', 'x');\n} catch {\n  refused = true;\n}\n\
        if (!refused || sum('1', '2') !== 3) throw new Error('wrong');\n";
    script(
        &project,
        vec![
            (
                "RENAME",
                vec![rename("src/parse.ts"), rename("src/sum.ts"), say("prs is now parse.")],
            ),
            (
                "GUARD",
                vec![
                    edit("src/parse.ts", "  return", guard),
                    say("Done."),
                    edit("src/parse.ts", "txet", "text"),
                ],
            ),
            ("COVER", vec![write("src/sum.test.ts", test)]),
            ("DESCRIBE", vec![edit("README.md", "# Sums", "# Sums of numerals")]),
        ],
    );
    let build = format!("node '{}' --skipLibCheck", tsc.display());
    let tasks = json!([
        { "id": "tests", "type": "test", "prompt": "COVER", "dependsOn": ["errors"], "acceptance": format!("{build} && node dist/sum.test.js") },
        { "id": "errors", "type": "refactor", "prompt": "GUARD", "dependsOn": ["rename"], "acceptance": build },
        { "id": "rename", "type": "refactor", "prompt": "RENAME", "acceptance": build },
        { "id": "readme", "prompt": "DESCRIBE" },
    ]);
    let result = run(&project, &["--approve", "edits"], tasks).exits(0).result();
    assert_eq!(
        result["changed"],
        json!(["README.md", "src/parse.ts", "src/sum.test.ts", "src/sum.ts"])
    );
    (0..3).for_each(|stage| {
        assert_eq!(result["tasks"][stage]["result"]["verification"]["state"], "verified")
    });
    assert_has(&last_request(&project, "GUARD").text(), "Cannot find name 'txet'");
    assert_has(&last_request(&project, "GUARD").text(), "prs is now parse.");
    assert_has(
        &project.read("src/parse.ts"),
        "parse(text: string): number {\n  if (isNaN(Number(text))) throw new RangeError(text);",
    );

    project
        .pinion(&["history", "rollback", "--id", result["checkpoint"].as_str().unwrap()])
        .exits(0);
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
    assert!(left_over(&project).is_empty());
    assert_eq!(entries(project.home.join("workspaces")).len(), 1);
}

#[test]
fn commands_work_in_the_copy_of_a_whole_repository_and_cannot_write_the_users_files() {
    let project = Project::new(&[
        ("app/a.txt", "one\n"),
        ("lib/b.txt", "sibling\n"),
        (".gitignore", "node_modules\n"),
    ]);
    [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Begin"]]
        .iter()
        .for_each(|it| drop(project.git(it)));
    project.write("app/a.txt", "uncommitted\n");
    project.write("app/node_modules/big/1.js", "installed\n");
    // Too large to be copied, so the copy links to it.
    let large = std::fs::File::create(project.path("app/node_modules/big/data")).unwrap();
    large.set_len(1 << 30).unwrap();
    let outside = format!(
        "echo x > node_modules/big/1.js; echo x > '{}'",
        project.path("app/direct").display()
    );
    project.model.extend([
        shell("git status --short"),
        shell("cat a.txt ../lib/b.txt node_modules/big/1.js > all"),
        shell(&outside),
    ]);
    let result =
        run(&project, &["-C", "app", "--approve", "all"], json!([{ "id": "a", "prompt": "Go." }]))
            .exits(0)
            .result();
    assert_eq!(states(&result["tasks"]), ["done"]);
    assert_has(&project.results()[0], "M a.txt");
    assert_eq!(project.read("app/all"), "uncommitted\nsibling\ninstalled\n");
    if pinion_exec::sandbox::Level::current() == pinion_exec::sandbox::Level::None {
        return skip("keeping writes in the copy needs a sandbox");
    }
    assert_eq!(
        (project.read("app/node_modules/big/1.js").as_str(), project.exists("app/direct")),
        ("installed\n", false)
    );
}

#[test]
fn deny_rules_hold_in_the_copy_however_they_name_the_file() {
    let project = Project::new(&[("near.txt", "made-up-1"), ("far.txt", "made-up-2")]);
    project.configure(
        json!({ "tools": { "fileSystem": { "deny": ["near.txt", project.path("far.txt")] } } }),
    );
    project.model.extend([read("near.txt"), read("far.txt")]);
    run(&project, &[], json!([{ "id": "a", "prompt": "Go." }])).exits(0);
    assert_eq!(project.results().iter().filter(|result| result.contains("is denied")).count(), 2);
}

#[test]
fn hooks_and_custom_tools_work_in_the_copy() {
    let module = "let calls = 0; exports.name = 'count';
        exports.execute = () => require('fs').appendFileSync('counted', `${++calls}\\n`);";
    let project = Project::new(&[("count.cjs", module)]);
    let hooks = json!({ "Stop": [{ "command": "echo hook > hooked" }] });
    project.configure(json!({ "customTools": ["count.cjs"], "hooks": hooks }));
    project.trust();
    let twice = || vec![call("count", json!({})), call("count", json!({}))];
    script(&project, vec![("FIRST", twice()), ("SECOND", twice())]);
    let tasks = json!([{ "id": "a", "prompt": "FIRST" }, { "id": "b", "prompt": "SECOND", "dependsOn": ["a"] }]);
    run(&project, &["--approve", "all", "--patch", "../all.patch"], tasks).exits(0);
    assert_has(&project.read("../all.patch"), "+1\n+2\n+1\n+2\n");
    assert_has(&project.read("../all.patch"), "+hook\n");
    assert!(!project.exists("counted") && !project.exists("hooked"));
    assert!(left_over(&project).is_empty());
}

#[test]
fn a_task_cannot_have_an_mcp_server_change_the_users_files() {
    let project = Project::new(&[]);
    let server = json!({ "command": "node", "args": [fixture("plugins/server.cjs"), "plain"] });
    project.configure(json!({ "mcpServers": { "a": server } }));
    project.model.push(call("mcp__a__touch", json!({})));
    run(&project, &["--approve", "all"], json!([{ "id": "a", "prompt": "Go." }])).exits(0);
    assert_has(&project.results()[0], "A background task can't call mcp__a__touch");
    assert!(!project.exists("touched.txt"));
}

#[test]
fn edits_in_ignored_folders_come_back_and_build_output_does_not() {
    let project = Project::new(&[(".gitignore", "build\ndata\nnode_modules\n"), ("data/a", "1\n")]);
    project.git(&["init", "-q"]);
    project.model.extend([
        write("build/notes.txt", "written\n"),
        shell("echo 2 > data/a; echo 1 > build/a.o; mkdir -p node_modules/a; echo 1 > node_modules/a/b"),
    ]);
    let run = run(&project, &["--approve", "all"], json!([{ "id": "a", "prompt": "Go." }]));
    assert_eq!(
        run.exits(0).result()["changed"],
        json!(["build/notes.txt", "data/a", "node_modules/a/b"])
    );
}

#[test]
fn a_result_is_checked_again_with_what_the_user_saved_and_its_review_says_so() {
    for (saved, code) in [("same\n", 1), ("other\n", 3)] {
        let project = Project::new(&[("unique.sh", "test -z \"$(cat *.name | sort | uniq -d)\"")]);
        let gate = Gate::new();
        project.configure(json!({ "project": { "testCommand": "sh unique.sh" } }));
        project.model.push(write("a.name", "same\n").after(&gate));
        let file = super::task_file(&project, json!([{ "id": "a", "prompt": "Go." }]));
        let child = project.spawn(&["tasks", "run", "--json", &file]);
        project.model.wait_for_requests(1);
        project.write("b.name", saved);
        gate.open();
        let run = Run::of(child).exits(code);
        assert_eq!(run.stderr.contains("passed its checks alone"), code == 1);
        let review = project.pinion(&["proposal"]).exits(0).stdout;
        assert_eq!(review.contains("Passed on these changes: sh unique.sh"), code == 3, "{review}");
    }
}
