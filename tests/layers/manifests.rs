//! The rule for dependencies between the workspace's crates. Dev-dependencies are free.

use std::path::Path;

use toml::{Table, Value};

use crate::tables::Crate;

/// Has only a test target, so it has no layers.
const THIS_CHECKER: &str = "tests/layers";

pub fn check(repository: &Path, crates: &[Crate]) -> Vec<String> {
    let (_, workspace) = read(repository, "Cargo.toml");
    let mut files = vec!["Cargo.toml".to_owned()];
    for member in workspace["workspace"]["members"].as_array().unwrap() {
        let folder = member.as_str().unwrap();
        if folder != THIS_CHECKER {
            files.push(format!("{folder}/Cargo.toml"));
        }
    }

    let mut violations = Vec::new();
    for file in files {
        let (text, manifest) = read(repository, &file);
        let name = manifest["package"]["name"].as_str().unwrap();
        let Some(table) = crates.iter().find(|table| table.name == name) else {
            violations.push(format!("{file}:1: the table of crates lacks {name}"));
            continue;
        };
        for dependency in dependencies(&manifest) {
            let is_ours = crates.iter().any(|table| table.name == dependency);
            if is_ours && !table.may_use.contains(&dependency) {
                let line = line_of(&text, dependency);
                violations.push(format!("{file}:{line}: {name} must not depend on {dependency}"));
            }
        }
    }
    violations
}

fn read(repository: &Path, file: &str) -> (String, Table) {
    let text = std::fs::read_to_string(repository.join(file))
        .unwrap_or_else(|error| panic!("can't read {file}: {error}"));
    let manifest = text.parse().unwrap_or_else(|error| panic!("{file}: {error}"));
    (text, manifest)
}

/// The package names, for every platform.
fn dependencies(manifest: &Table) -> Vec<&str> {
    let mut names = Vec::new();
    for section in ["dependencies", "build-dependencies"] {
        for (key, entry) in manifest.get(section).and_then(Value::as_table).into_iter().flatten() {
            names.push(entry.get("package").and_then(Value::as_str).unwrap_or(key));
        }
    }
    if let Some(platforms) = manifest.get("target").and_then(Value::as_table) {
        for platform in platforms.values().filter_map(Value::as_table) {
            names.extend(dependencies(platform));
        }
    }
    names
}

/// The first line after `[package]` that names the dependency.
fn line_of(manifest: &str, dependency: &str) -> usize {
    let mut lines = manifest.lines().zip(1..).skip_while(|(line, _)| *line != "[package]");
    lines.find(|(line, _)| line.contains(dependency)).map_or(1, |(_, number)| number)
}
