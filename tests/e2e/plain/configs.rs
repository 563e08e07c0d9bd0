//! `pinion init --editor`, and the manual's copies of what it prints.

use crate::support::*;

#[test]
fn the_manual_holds_exactly_the_configs_that_are_printed() {
    let (project, manual) = (Project::new(&[]), include_str!("../../../docs/editors.md"));
    for name in ["neovim", "helix", "emacs", "eglot", "sublime", "kate"] {
        let config = project.pinion(&["init", "--editor", name]).exits(0).stdout;
        let section = manual.split_once(&format!("`pinion init --editor {name}`")).unwrap().1;
        let block = section.split("```").nth(1).unwrap().split_once('\n').unwrap().1;
        assert_eq!(block, config, "copy the config for {name} into docs/editors.md");
    }
    assert_has(&project.pinion(&["init", "--editor", "ed"]).exits(2).stderr, "neovim, helix");
    assert!(project.model.requests().is_empty());
}
