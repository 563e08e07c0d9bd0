//! Reads the relative imports of TypeScript files, type-only and dynamic ones included.

use std::path::Path;

use crate::cycles::{self, Import};

/// What comes before the quoted path, as Prettier writes it.
const OPENINGS: [&str; 3] = ["from '", "import '", "import('"];

pub fn check(repository: &Path, folders: &[&str]) -> Vec<String> {
    let mut imports = Vec::new();
    for folder in folders {
        read_folder(repository, folder, &mut imports);
    }
    assert!(!imports.is_empty(), "found no import in {folders:?}");
    cycles::check(&imports)
}

fn read_folder(repository: &Path, folder: &str, imports: &mut Vec<Import>) {
    let entries = std::fs::read_dir(repository.join(folder)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    for name in names {
        let path = format!("{folder}/{}", name.display());
        if repository.join(&path).is_dir() {
            read_folder(repository, &path, imports);
        } else if path.ends_with(".ts") || path.ends_with(".tsx") {
            let text = std::fs::read_to_string(repository.join(&path)).unwrap();
            for (line, number) in text.lines().zip(1..) {
                if let Some(target) = relative_import(line) {
                    imports.push(Import {
                        from: module_at(&path),
                        to: module_at(&format!("{folder}/{target}")),
                        site: format!("{path}:{number}"),
                    });
                }
            }
        }
    }
}

fn relative_import(line: &str) -> Option<&str> {
    if line.trim_start().starts_with(['/', '*']) {
        return None;
    }
    let (_, rest) = OPENINGS.iter().find_map(|opening| line.split_once(opening))?;
    let (target, _) = rest.split_once('\'')?;
    if target.starts_with('.') { Some(target) } else { None }
}

/// The path's components, without `.`, `..` and the file's extension.
fn module_at(path: &str) -> Vec<String> {
    let stem = [".ts", ".tsx", ".js"].iter().find_map(|ending| path.strip_suffix(ending));
    let mut components = Vec::new();
    for component in stem.unwrap_or(path).split('/') {
        match component {
            "." => {}
            ".." => drop(components.pop()),
            name => components.push(name.to_owned()),
        }
    }
    components
}
