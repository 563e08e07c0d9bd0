//! Gives a copy its own repositories, which borrow the user's objects and write nothing back.

use std::fs;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use super::layout::Layout;
use crate::snapshot::{Item, Snapshot};

/// Where a push from a copy goes. Git refuses it with this name in its message.
const NO_PUSH: &str = "remote.origin.pushurl=a-private-copy-cannot-push";

/// Returns a note for each repository that could not be cloned. The task can do without it.
pub(super) fn clone_all(snapshot: &Snapshot, layout: &Layout) -> Vec<String> {
    let repositories =
        snapshot.items().filter(|(path, item)| *item == Item::Folder && path.join(".git").exists());
    let failure = |(path, _): (std::path::PathBuf, Item)| {
        let error = clone(&path, &layout.place(&path)).err()?;
        Some(format!("The task ran without git's history for {}: {error}", path.display()))
    };
    repositories.filter_map(failure).collect()
}

fn clone(from: &Path, to: &Path) -> io::Result<()> {
    let options = [
        "--quiet",
        "--shared",
        "--no-checkout",
        "--template=",
        "--origin=origin",
        "--config",
        NO_PUSH,
        "--",
    ];
    run(git(from).arg("clone").args(options).arg(from).arg(std::path::absolute(to)?))?;
    // Without an index every file would look deleted. This fails only where there is no commit yet.
    let _ = run(git(to).args(["read-tree", "HEAD"]));
    if let Ok(rules) = fs::read(from.join(".git/info/exclude")) {
        fs::create_dir_all(to.join(".git/info"))?;
        fs::write(to.join(".git/info/exclude"), rules)?;
    }
    Ok(())
}

fn git(dir: &Path) -> Command {
    let mut git = crate::git::command(dir, &[]);
    // Inside a git hook these name the user's repository.
    for name in
        ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"]
    {
        git.env_remove(name);
    }
    // Git counts a clone from a folder as a use of the `file` protocol.
    git.stdin(Stdio::null()).env("GIT_ALLOW_PROTOCOL", "file");
    git
}

fn run(git: &mut Command) -> io::Result<()> {
    let output = git
        .output()
        .map_err(|error| io::Error::new(error.kind(), format!("git can't be run: {error}")))?;
    if output.status.success() {
        return Ok(());
    }
    Err(io::Error::other(
        String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("git failed").to_owned(),
    ))
}
