//! Finding programs in such a way that a workspace cannot supply them.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::paths::real_path;
use crate::repository;

/// A list such as `PATH` without its relative entries, and without those in `folders`. `None` if it
/// has no such entry.
pub fn search_path_outside(list: &OsStr, folders: &[PathBuf]) -> Option<OsString> {
    let is_inside = |entry: &Path| folders.iter().any(|folder| entry.starts_with(folder));
    let all: Vec<PathBuf> = env::split_paths(list).collect();
    let mut kept = all.clone();
    kept.retain(|entry| entry.is_absolute() && !is_inside(entry) && !is_inside(&real_path(entry)));
    if kept.len() == all.len() || list.is_empty() {
        return None;
    }
    if kept.is_empty() {
        // An empty list would stand for the current folder.
        return Some(if cfg!(windows) { "NUL" } else { "/dev/null" }.into());
    }
    env::join_paths(kept).ok()
}

pub fn find_in(name: &str, list: &OsStr) -> Option<PathBuf> {
    which::which_in_global(name, Some(list)).ok()?.next()
}

/// A program that Pinion itself runs outside the sandbox, in the workspace at `dir`.
pub fn command(name: &str, dir: &Path) -> Command {
    let dir = real_path(dir);
    let mut folders = vec![repository::root_of(&dir).unwrap_or(dir)];
    folders.retain(|folder| !repository::holds_home(folder));
    let Some(list) = search_path_outside(&env::var_os("PATH").unwrap_or_default(), &folders) else {
        return Command::new(name);
    };
    if let Some(program) = find_in(name, &list) {
        return Command::new(program);
    }
    // It fails as a missing program does.
    let mut command = Command::new(name);
    command.env("PATH", list);
    command
}
