use super::*;

#[test]
fn finds_what_a_command_would_run_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let base = real_path(folder.path());
    let root = base.join("my clone");
    let files = "guard.sh server.py index.js notes.txt Makefile package.json pyproject.toml sub/run.sh \
                 pkg/__main__.py node_modules/left-pad/index.js ../own/guard.py ../own/guard.js";
    for name in files.split_whitespace() {
        std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        std::fs::write(root.join(name), "").unwrap();
    }
    std::os::unix::fs::symlink(root.join("guard.sh"), base.join("own/link")).unwrap();
    let folders = [root.clone()];
    let env = [("OWN".to_owned(), base.join("own").to_string_lossy().into_owned())];
    let search = |line: &str| CodeSearch::new(&folders, &env).in_line(line, &root);

    for (line, expected) in [
        ("./guard.sh", "guard.sh"),
        ("sh notes.txt", "notes.txt"),
        ("bash -eu guard.sh", "guard.sh"),
        (". ./guard.sh", "guard.sh"),
        ("sh < notes.txt", "notes.txt"),
        ("cat notes.txt | sh", "notes.txt"),
        ("eval \"$(cat notes.txt)\"", "notes.txt"),
        ("zsh -ic 'cd sub && ./run.sh'", "sub/run.sh"),
        ("for f in sub/*.sh; do sh \"$f\"; done", "sub/run.sh"),
        ("[ -f guard.sh ] && \"$CLAUDE_PROJECT_DIR\"/guard.sh", "guard.sh"),
        ("\"$(git rev-parse --show-toplevel)/guard.sh\"", "guard.sh"),
        ("env -u A B=1 python3.12 -X utf8 server.py", "server.py"),
        ("sh -c 'sh \"$0\"' notes.txt", "notes.txt"),
        ("python3 -m pkg", "pkg/__main__.py"),
        ("python3 -c 'import json'", "server.py"),
        ("python3 pkg", "pkg"),
        ("node index", "index.js"),
        ("node .", ""),
        ("node -e \"require('./index')\"", "index.js"),
        ("node -r left-pad $OWN/guard.js", "node_modules/left-pad"),
        ("NODE_OPTIONS='--require ./index.js' node $OWN/guard.js", "index.js"),
        ("PYTHONPATH=sub python3 $OWN/guard.py", "sub"),
        ("jq -r .path | xargs npx prettier --write", "package.json"),
        ("cd sub && npm run lint", "package.json"),
        ("timeout 5 make check", "Makefile"),
        ("uv run tool", "pyproject.toml"),
        ("uvx --from . tool", ""),
        ("run-parts sub", "sub"),
        ("env -C sub sh run.sh", "sub/run.sh"),
        ("pushd sub && sh run.sh", "sub/run.sh"),
        ("flock /tmp/lock sh notes.txt", "notes.txt"),
        ("flock /tmp/lock -c 'sh notes.txt'", "notes.txt"),
        ("taskset 1 make", "Makefile"),
        ("$OWN/with-secrets -- python3 -m pkg", "pkg/__main__.py"),
        ("op run -- npm test", "package.json"),
        ("trap 'sh notes.txt' EXIT", "notes.txt"),
        ("bash -c -e 'sh notes.txt'", "notes.txt"),
        ("awk -f notes.txt", "notes.txt"),
        ("node --run lint", "package.json"),
        ("node --test", ""),
        ("uvicorn server:app", "server.py"),
        ("$OWN/link", "../own/link"),
        ("$OWN/runner --plugin=index.js", "index.js"),
    ] {
        let found = search(line);
        assert_eq!(found.files.first(), Some(&normalise(&root.join(expected))), "{line}");
    }
    for line in [
        "$(cat notes.txt)",
        "sh \"$NOT_SET/guard.sh\"",
        "find sub -type f -exec sh {} +",
        "ls sub | xargs -n1 sh",
    ] {
        assert!(search(line).is_unsure, "{line}");
    }
    for line in [
        "python3 $OWN/guard.py notes.txt -m pkg",
        "cd $OWN && node guard.js",
        "node $OWN/guard.js \"$CLAUDE_PROJECT_DIR\" >> notes.txt",
        "python3 -I -c 'import json'",
        "node -e 'console.log(`${1}`)'",
        "grep -qE 'npm publish|make install' && exit 2",
        "cat guard.sh; echo ./guard.sh | tee -a index.js",
        "uv --directory $OWN run guard.py",
        "uvx some-server",
        "flock /tmp/lock sh $OWN/guard.sh",
        "notify-send 'make is done' make",
        "awk '{ print }' notes.txt",
        "docker run -i --rm node:22 node",
        "./missing.sh",
    ] {
        let found = search(line);
        assert!(found.files.is_empty() && !found.is_unsure, "{line}: {found:?}");
    }
}
