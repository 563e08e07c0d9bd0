//! The checker's own tests, on small planted trees.

use tempfile::TempDir;

use crate::tables::Crate;
use crate::{manifests, rules, typescript};

fn plant(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

/// Checks a crate of `engine` over `tasks` and `review` over `tools`, with these files put in.
#[track_caller]
fn check(files: &[(&str, &str)], expected: &[&str]) {
    let base = [
        ("src/lib.rs", "mod engine; mod review; mod tasks; mod tools; pub use engine::Engine;"),
        ("src/engine/mod.rs", "mod core; pub use self::core::*;"),
        ("src/engine/core.rs", "pub struct Engine; pub fn start() {}"),
        ("src/review.rs", ""),
        ("src/tasks.rs", ""),
        ("src/tools/mod.rs", "pub struct Tool;"),
    ];
    let tree = plant(&[&base, files].concat());
    let layers: &[&[&str]] = &[&["engine"], &["tasks", "review"], &["tools"]];
    assert_eq!(rules::check(tree.path(), "src/lib.rs", layers), expected, "{files:?}");
}

#[test]
fn a_downward_import_passes() {
    check(&[("src/tasks.rs", "use crate::tools::Tool; use std::fmt;")], &[]);
}

#[test]
fn an_upward_import_fails_however_it_is_written() {
    for code in [
        "use crate::engine::Engine;",
        "use crate::Engine;",
        "use crate::{engine::{self as up}};",
        "use super::engine::*;",
        "fn f(_: Vec<&super::Engine>) {}",
        "fn f() { use crate::Engine as E; }",
        "fn f() { self::super::engine::start() }",
        "fn f() { println!(\"{:?}\", (crate::engine::start(),)) }",
        "struct S { #[serde(with = \"crate::engine\")] field: u8 }",
        "#[cfg(not(test))] use crate::Engine;",
        "#[cfg(any(test, windows))] use crate::Engine;",
        "mod inner { use super::super::Engine; }",
    ] {
        check(
            &[("src/tasks.rs", &format!("// First line.\n{code}"))],
            &["src/tasks.rs:2: tasks imports engine, which is not below it"],
        );
    }
}

#[test]
fn a_lower_layer_cannot_pass_on_a_higher_one() {
    check(
        &[
            ("src/tools/mod.rs", "pub use crate::Engine as Host;"),
            ("src/tasks.rs", "use crate::tools::*;\nfn f(_: Host) {}"),
        ],
        &[
            "src/tasks.rs:2: tasks imports engine, which is not below it",
            "src/tools/mod.rs:1: tools imports engine, which is not below it",
        ],
    );
}

#[test]
fn the_files_of_every_platform_are_read() {
    let declarations = r#"
        #[cfg(unix)] #[path = "unix.rs"] mod platform;
        #[cfg(windows)] #[path = "windows.rs"] mod platform;"#;
    check(
        &[
            ("src/tools/mod.rs", declarations),
            ("src/tools/unix.rs", "use crate::Engine;"),
            ("src/tools/windows.rs", "use crate::tasks;"),
        ],
        &[
            "src/tools/unix.rs:1: tools imports engine, which is not below it",
            "src/tools/windows.rs:1: tools imports tasks, which is not below it",
        ],
    );
}

#[test]
fn a_type_declared_in_a_macro_belongs_to_its_module() {
    check(
        &[
            ("src/engine/core.rs", "wire! { pub struct Engine; }"),
            ("src/lib.rs", "mod engine; mod review; mod tasks; mod tools; pub use engine::*;"),
            ("src/tasks.rs", "use crate::Engine;"),
        ],
        &["src/tasks.rs:1: tasks imports engine, which is not below it"],
    );
}

#[test]
fn a_name_is_traced_past_a_glob_that_leads_back() {
    check(
        &[
            (
                "src/lib.rs",
                "mod engine; mod review; mod tasks; mod tools; pub use {tasks::*, tools::*};",
            ),
            ("src/tasks.rs", "use crate::Tool;"),
        ],
        &[],
    );
}

#[test]
fn layers_in_one_row_do_not_import_each_other() {
    check(
        &[("src/tasks.rs", "use crate::review;")],
        &["src/tasks.rs:1: tasks imports review, which is not below it"],
    );
}

#[test]
fn test_code_comments_and_strings_are_ignored() {
    for code in [
        "#[cfg(test)] mod tests { use crate::Engine; }",
        "#[cfg(test)] mod has_no_file;",
        "#[cfg(all(unix, test))] fn f(_: crate::Engine) {}",
        "struct S; impl S { #[cfg(test)] fn f(_: crate::Engine) {} }",
        "/// See [`crate::Engine`].\nconst NAME: &str = \"crate::Engine\";",
    ] {
        check(&[("src/tasks.rs", code)], &[]);
    }
}

#[test]
fn the_table_must_list_exactly_the_top_level_modules() {
    check(
        &[("src/lib.rs", "mod engine; mod extra; mod tasks; mod tools;"), ("src/extra/mod.rs", "")],
        &[
            "src/extra/mod.rs:1: the table of layers lacks extra",
            "src/lib.rs:1: the table of layers has review, which is gone",
        ],
    );
}

#[test]
fn an_impl_outside_its_types_layer_fails() {
    for code in ["impl Tool {}", "impl Default for Tool {}", "impl std::ops::Not for &Tool {}"] {
        check(
            &[("src/tasks.rs", &format!("use crate::tools::Tool;\n{code}"))],
            &["src/tasks.rs:2: this impl of Tool belongs in tools"],
        );
    }
}

#[test]
fn a_layer_may_implement_its_own_trait_for_a_lower_type() {
    check(&[("src/tasks.rs", "trait Job {} impl Job for crate::tools::Tool {}")], &[]);
}

#[test]
fn a_cycle_between_nested_folders_is_found_through_reexports() {
    check(
        &[
            ("src/tools/mod.rs", "mod a; mod b; mod c; mod outside; pub use a::A;"),
            ("src/tools/a/mod.rs", "mod deep; pub struct A;"),
            ("src/tools/a/deep.rs", "use crate::tools::b::B;"),
            ("src/tools/b.rs", "pub struct B(super::c::C);"),
            ("src/tools/c.rs", "pub struct C;\nuse super::A;"),
            ("src/tools/outside.rs", "use super::A;"),
        ],
        &[
            "src/tools/a/deep.rs:1: cycle: tools/a imports tools/b, which leads back",
            "src/tools/b.rs:1: cycle: tools/b imports tools/c, which leads back",
            "src/tools/c.rs:2: cycle: tools/c imports tools/a, which leads back",
        ],
    );
}

#[test]
fn a_module_may_use_what_its_parent_defines() {
    check(
        &[
            ("src/tools/mod.rs", "mod grep; pub use grep::*; pub trait Tool {}"),
            ("src/tools/grep.rs", "use super::*; pub struct Grep(String); impl Tool for Grep {}"),
        ],
        &[],
    );
}

#[test]
fn a_dependency_against_the_order_or_an_unknown_crate_fails() {
    let tree = plant(&[
        (
            "Cargo.toml",
            "[workspace]\nmembers = ['low', 'new']\n[package]\nname = 'top'\n[dependencies]\nlow = '1'",
        ),
        ("low/Cargo.toml", "[package]\nname = 'low'\n[target.'cfg(unix)'.dependencies]\ntop = '1'"),
        ("new/Cargo.toml", "[package]\nname = 'new'"),
    ]);
    let crates = [
        Crate { name: "top", root: "", may_use: &["low"], layers: &[] },
        Crate { name: "low", root: "", may_use: &[], layers: &[] },
    ];
    assert_eq!(
        manifests::check(tree.path(), &crates),
        [
            "low/Cargo.toml:4: low must not depend on top",
            "new/Cargo.toml:1: the table of crates lacks new",
        ]
    );
}

#[test]
fn type_only_and_dynamic_imports_make_a_typescript_cycle() {
    let tree = plant(&[
        ("src/parts.ts", "import type {\n  Panel,\n} from './panel/panel';"),
        ("src/panel/panel.tsx", "// import { main } from '../main';"),
        ("src/panel/calls.ts", "const parts = await import('../parts.js');"),
        ("src/main.ts", "import './parts';"),
    ]);
    assert_eq!(
        typescript::check(tree.path(), &["src"]),
        [
            "src/panel/calls.ts:1: cycle: src/panel imports src/parts, which leads back",
            "src/parts.ts:3: cycle: src/parts imports src/panel, which leads back",
        ]
    );
}
