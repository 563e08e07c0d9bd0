//! The git commands that are plainly meant for the real repository, and so are not tried in the
//! shadow first.

use pinion_exec::shell::{Nature, Part};

/// In a form that is not read-only, each of these moves a ref, changes git's config or makes a
/// repository.
const LASTING: [&str; 20] = [
    "am",
    "branch",
    "cherry-pick",
    "clone",
    "commit",
    "config",
    "fetch",
    "gc",
    "init",
    "merge",
    "notes",
    "pull",
    "push",
    "rebase",
    "remote",
    "revert",
    "submodule",
    "tag",
    "update-ref",
    "worktree",
];
/// Git's own options that take the next word.
const OPTIONS_WITH_VALUE: [&str; 4] = ["-C", "-c", "--git-dir", "--work-tree"];

pub(super) fn is_meant_by(parts: &[Part]) -> bool {
    let programs: Vec<&Part> =
        parts.iter().filter(|part| part.nature != Nature::ReadOnly).collect();
    let calls: Vec<&[String]> = programs.iter().filter_map(|part| git_call(part)).collect();
    if calls.iter().any(|call| LASTING.contains(&call[0].as_str())) {
        return true;
    }
    // Beside other programs these may be a step that the line takes back, as in
    // `git stash && make && git stash pop`.
    !calls.is_empty()
        && calls.len() == programs.len()
        && calls.iter().all(|call| only_changes_git(call))
}

/// Whether the line's only programs are `git branch`, `git switch` and `git checkout`, with none of
/// git's own options.
pub(super) fn only_moves_between_branches(parts: &[Part]) -> bool {
    let is_of_branches = |part: &Part| {
        matches!(part.nature, Nature::Program { needs_network: false, .. })
            && matches!(&part.words[..], [git, name, ..] if git == "git" && ["branch", "switch", "checkout"].contains(&name.as_str()))
            && !part.words.iter().any(|word| word.starts_with("--ed") || word.starts_with("--rec"))
    };
    parts.iter().any(is_of_branches)
        && parts.iter().all(|part| part.nature == Nature::ReadOnly || is_of_branches(part))
}

/// The subcommand and its arguments.
fn git_call(part: &Part) -> Option<&[String]> {
    let mut rest = part.words.strip_prefix(&["git".to_owned()])?;
    while let Some(option) = rest.first().filter(|word| word.starts_with('-')) {
        rest = rest.get(if OPTIONS_WITH_VALUE.contains(&option.as_str()) { 2 } else { 1 }..)?;
    }
    if rest.is_empty() { None } else { Some(rest) }
}

fn only_changes_git(call: &[String]) -> bool {
    let has = |options: &[&str]| call.iter().any(|word| options.contains(&word.as_str()));
    match call[0].as_str() {
        "add" | "stage" | "switch" | "update-index" => true,
        "reset" => !has(&["--hard", "--merge", "--keep"]),
        "rm" | "apply" => has(&["--cached"]),
        "restore" => has(&["--staged", "-S"]) && !has(&["--worktree", "-W"]),
        "checkout" => has(&["-b", "-B", "-t", "--track", "--orphan", "--detach"]),
        _ => false,
    }
}
