//! From an import as a file spells it to the files that it may mean. Dependencies lead nowhere.

use std::path::{Path, PathBuf};

use crate::paths::normalise;

use crate::syntax::Language;

const MAX_ANCESTORS: usize = 8;

/// The files that `import` in the file `from` names, among those that `exists`.
pub(crate) fn resolve(from: &Path, import: &str, exists: &dyn Fn(&Path) -> bool) -> Vec<PathBuf> {
    let (Some(language), Some(folder)) = (Language::of(from), from.parent()) else {
        return Vec::new();
    };
    let akin = || {
        Language::all()
            .iter()
            .filter(|other| other.is_akin_to(language))
            .flat_map(|it| it.extensions)
    };
    let file_for = |module: PathBuf| {
        let module = normalise(&module);
        // TypeScript imports `a.ts` as `a.js`.
        let bare = if Language::of(&module).is_some() {
            module.with_extension("")
        } else {
            module.clone()
        };
        let stems = [bare.clone(), bare.join("index"), bare.join("__init__"), bare.join("mod")];
        let spelled = stems
            .into_iter()
            .flat_map(|stem| akin().map(move |ending| stem.with_added_extension(ending)));
        std::iter::once(module).chain(spelled).find(|path| path != from && exists(path))
    };
    let above = || folder.ancestors().take(MAX_ANCESTORS);
    let anywhere = |module: &str| above().find_map(|base| file_for(base.join(module)));
    let found = match language.name {
        "rust" => {
            return rust_modules(import)
                .iter()
                .filter_map(|module| rust_file(module, &anywhere, from, &file_for))
                .collect();
        }
        "python" | "java" => {
            let module = import.trim_start_matches('.');
            match (import.len() - module.len()).checked_sub(1) {
                Some(up) => {
                    above().nth(up).and_then(|base| file_for(base.join(module.replace('.', "/"))))
                }
                None => anywhere(&module.replace('.', "/"))
                    .or_else(|| anywhere(&format!("src/{}", module.replace('.', "/")))),
            }
        }
        "c" | "cpp" => anywhere(import).or_else(|| anywhere(&format!("include/{import}"))),
        _ if import.starts_with('.') => file_for(folder.join(import)),
        _ => import.strip_prefix("@/").or(import.strip_prefix("~/")).and_then(anywhere),
    };
    found.into_iter().collect()
}

/// `a::{b::C, d}` as `a/b/C` and `a/d`. Deeper braces only add guesses that lead nowhere.
fn rust_modules(import: &str) -> Vec<String> {
    let (prefix, list) = import.split_once('{').unwrap_or(("", import));
    let item =
        |item: &str| format!("{prefix}{}", item.split_whitespace().next().unwrap_or_default());
    list.split([',', '{', '}'])
        .filter(|it| !it.trim().is_empty())
        .map(|it| item(it).replace("::", "/"))
        .collect()
}

/// A path ends in an item, a module, or an item's member, so ever shorter starts of it are tried.
fn rust_file(
    module: &str,
    anywhere: &dyn Fn(&str) -> Option<PathBuf>,
    from: &Path,
    file_for: &dyn Fn(PathBuf) -> Option<PathBuf>,
) -> Option<PathBuf> {
    let module = module
        .trim_start_matches("crate/")
        .trim_start_matches("self/")
        .trim_start_matches("super/");
    let starts =
        Path::new(module).ancestors().filter_map(Path::to_str).filter(|start| !start.is_empty());
    starts
        .take(3)
        .find_map(|start| file_for(from.with_extension("").join(start)).or_else(|| anywhere(start)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_lead_to_files() {
        let cases = [
            ("/w/src/a.ts", "./b.js", "/w/src/b.ts"),
            ("/w/src/x/a.tsx", "../lib", "/w/src/lib/index.ts"),
            ("/w/src/x/a.ts", "@/user.service", "/w/src/user.service.ts"),
            ("/w/p/q/a.py", "..core", "/w/p/core.py"),
            ("/w/tests/a.py", "p.q", "/w/src/p/q/__init__.py"),
            ("/w/src/x/a.rs", "crate::y::{z::Item, Other}", "/w/src/y/z.rs"),
            ("/w/src/x/mod.rs", "part::Item", "/w/src/x/part.rs"),
            ("/w/src/com/a/A.java", "com.b.B", "/w/src/com/b/B.java"),
            ("/w/src/a.c", "lib/b.h", "/w/include/lib/b.h"),
        ];
        for (from, import, file) in cases {
            assert_eq!(
                resolve(Path::new(from), import, &|path| path == file),
                [PathBuf::from(file)],
                "{import}"
            );
        }
        assert!(resolve(Path::new("/w/a.ts"), "react", &|_| true).is_empty());
    }
}
