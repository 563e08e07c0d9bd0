//! `pinion init --editor`, and the manual's copies of what it prints.

use crate::support::*;

/// The manual's first block of code after these words.
pub fn block_after(words: &str) -> &'static str {
    let section = include_str!("../../../docs/editors.md").split_once(words).unwrap().1;
    section.split("```").nth(1).unwrap().split_once('\n').unwrap().1
}

#[test]
fn the_manual_holds_exactly_the_configs_that_are_printed() {
    let project = Project::new(&[]);
    for name in ["helix", "emacs", "eglot", "sublime", "kate"] {
        let config = project.pinion(&["init", "--editor", name]).exits(0).stdout;
        assert_eq!(
            block_after(&format!("`pinion init --editor {name}`")),
            config,
            "copy the config for {name} into docs/editors.md"
        );
    }
    assert_has(&project.pinion(&["init", "--editor", "ed"]).exits(2).stderr, "neovim, helix");
    assert!(project.model.requests().is_empty());
}
