//! Holds the repository to the layers in `tables.rs`. Run it with `cargo test -p pinion-layers`.
//!
//! `parse` reads a crate into modules, `resolve` finds the module that defines each name that they
//! use, and `rules` and `cycles` judge those imports. `manifests` and `typescript` do the same for
//! the crates' dependencies and for the extension. `cases` tests the checker on planted trees.

mod cases;
mod cycles;
mod manifests;
mod parse;
mod resolve;
mod rules;
mod tables;
mod typescript;

use std::path::Path;

fn repository() -> &'static Path {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    tests.parent().unwrap()
}

#[track_caller]
fn assert_none(violations: &[String]) {
    assert!(
        violations.is_empty(),
        "\n{}\n\nMove the code down, or pass in what it needs. The layers are in \
         tests/layers/tables.rs.",
        violations.join("\n")
    );
}

#[test]
fn every_crate_keeps_its_layers() {
    let mut violations = Vec::new();
    for table in tables::CRATES {
        violations.extend(rules::check(repository(), table.root, table.layers));
    }
    assert_none(&violations);
}

#[test]
fn crates_depend_on_each_other_in_the_designed_order() {
    assert_none(&manifests::check(repository(), tables::CRATES));
}

#[test]
fn the_extension_has_no_import_cycle() {
    assert_none(&typescript::check(repository(), &["extension/src", "extension/webview"]));
}
