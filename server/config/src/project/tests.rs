//! Commands from a project's files.

use tempfile::TempDir;

use super::{detect, narrow};

fn project(files: &[(&str, &str)]) -> TempDir {
    let root = TempDir::new().unwrap();
    for (name, text) in files {
        std::fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(root.path().join(name), text).unwrap();
    }
    root
}

#[test]
fn each_kind_of_project_is_recognised() {
    let check = |files: &[(&str, &str)], build: &str, test: &str| {
        let found = detect(project(files).path())
            .map(|checks| (checks.build.unwrap_or_default(), checks.test.unwrap_or_default()));
        assert_eq!(found.unwrap_or_default(), (build.to_owned(), test.to_owned()));
    };
    let scripts = "\u{feff}{\"scripts\": {\"build\": \"tsc\", \"test\": \"vitest\"}}\r\n";
    check(&[("Cargo.toml", "[package]")], "cargo check", "cargo test");
    check(&[("Cargo.toml", "[workspace]")], "cargo check {packages}", "cargo test {packages}");
    for manifest in ["workspace.members = []", "[ workspace ]", "[workspace]\n[package]\nname ="] {
        check(&[("Cargo.toml", manifest)], "cargo check {packages}", "cargo test {packages}");
    }
    check(
        &[("Cargo.toml", "[package]\ndescription = '''\n[workspace]\n'''")],
        "cargo check",
        "cargo test",
    );
    check(&[("go.mod", "")], "go vet {packages}", "go test {packages}");
    check(&[("package.json", scripts)], "npm run build", "npm test");
    check(&[("package.json", scripts), ("yarn.lock", "")], "yarn run build", "yarn run test");
    check(
        &[("package.json", r#"{"workspaces": ["a"]}"#)],
        "npm run build --if-present {packages}",
        "npm run test --if-present {packages}",
    );
    check(
        &[("package.json", "{}"), ("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")],
        "",
        "uv run python -m pytest -q",
    );
    check(
        &[("package.json", r#"{"scripts": {"test": "echo no test specified && exit 1"}}"#)],
        "",
        "",
    );
    check(&[("package.json", "[not json")], "", "");
}

#[test]
fn commands_are_narrowed_to_the_changed_packages() {
    let root = project(&[
        ("Cargo.toml", "[workspace]"),
        ("a/Cargo.toml", "[lib]\nname = \"no\"\n[package]\nname = \"alpha\" # first"),
        ("b/Cargo.toml", "[package] # the second\r\nname='beta'\r\n"),
        ("evil/Cargo.toml", "[package]\nname = \"x; touch marker\""),
        ("web/ui/package.json", "{}"),
        ("$(touch marker)/package.json", "{}"),
    ]);
    let cases: [(&str, &[&str], &str); 9] = [
        (
            "cargo test {packages}",
            &["b/src/x.rs", "a/src/lib.rs", "a/gone/y.rs"],
            "cargo test -p alpha -p beta",
        ),
        ("cargo test {packages}", &["a/src/lib.rs", "Cargo.lock"], "cargo test --workspace"),
        ("cargo test {packages}", &[], "cargo test --workspace"),
        ("cargo test {packages}", &["evil/x.rs"], "cargo test --workspace"),
        ("npm test {packages}", &["web/ui/src/x.ts"], "npm test -w ./web/ui"),
        ("npm test {packages}", &["$(touch marker)/x.ts"], "npm test --workspaces"),
        (
            "go test {packages} && cargo test {packages}",
            &["a/x.go"],
            "go test ./a/... && cargo test -p alpha",
        ),
        ("make {packages}", &["a/x.go"], "make"),
        ("cargo test", &["a/src/lib.rs"], "cargo test"),
    ];
    for (command, changed, expected) in cases {
        let changed: Vec<_> = changed.iter().map(|path| root.path().join(path)).collect();
        assert_eq!(narrow(command, root.path(), &changed), expected);
    }
}

#[test]
fn a_change_that_another_package_uses_is_checked_everywhere() {
    let root = project(&[
        ("lib/Cargo.toml", "[package]\nname = \"my-lib\""),
        ("app/Cargo.toml", "[package]\nname = \"my\"\n[dependencies]\nmy-lib.workspace = true"),
        ("lib/package.json", r#"{"name": "@my/lib"}"#),
        ("app/package.json", r#"{"name": "app", "dependencies": {"@my/lib": "*"}}"#),
        ("lib/pyproject.toml", "[project]\nname = \"My_Lib\""),
        ("app/pyproject.toml", "[project]\nname = \"app\"\ndependencies = [\"my-lib>=1\"]"),
        ("lib/x.go", "package lib"),
        ("app/x.go", "package app\nimport \"example.com/m/lib\""),
    ]);
    let cases = [
        ("cargo test {packages}", "cargo test --workspace", "cargo test -p my"),
        ("npm test {packages}", "npm test --workspaces", "npm test -w ./app"),
        ("pytest {packages}", "pytest", "pytest ./app"),
        ("go test {packages}", "go test ./...", "go test ./app/..."),
    ];
    for (command, for_library, for_app) in cases {
        let after = |path: &str| narrow(command, root.path(), &[root.path().join(path)]);
        assert_eq!([after("lib/x.go"), after("app/x.go")], [for_library, for_app]);
    }
}
