//! Whether the commands that ran on a proposal ran on the version that is now under review.

use std::collections::BTreeMap;
use std::path::Path;

use pinion_protocol::ReviewCheck;
use pinion_workspace::entry::Entry;
use pinion_workspace::view::View;

use crate::conversation::CheckRun;
use crate::digest::digest;

/// A review names the latest few.
const MAX_CHECKS: usize = 4;

/// Notes that a command has run on the view's proposal.
pub(super) fn add(
    checks: &mut Vec<CheckRun>,
    command: &str,
    passed: bool,
    is_narrow: bool,
    view: &View,
) {
    let files = view
        .overlay()
        .iter()
        .map(|(path, entry)| (path.to_string_lossy().into_owned(), fingerprint(entry)));
    let files: BTreeMap<String, String> = files.collect();
    checks.retain(|check| check.command != command);
    if checks.len() == MAX_CHECKS {
        checks.remove(0);
    }
    checks.push(CheckRun { command: command.into(), passed, is_narrow, files: Some(files) });
}

pub(super) fn describe(checks: &[CheckRun], view: &View) -> Vec<ReviewCheck> {
    let describe = |check: &CheckRun| ReviewCheck {
        command: check.command.clone(),
        passed: check.passed,
        is_current: check.files.as_ref().is_some_and(|files| is_current(files, view)),
    };
    checks.iter().map(describe).collect()
}

/// Accepting a part changes nothing that the agent sees, so the check still holds after that.
fn is_current(files: &BTreeMap<String, String>, view: &View) -> bool {
    let has_all = view.overlay().keys().all(|path| files.contains_key(&*path.to_string_lossy()));
    has_all
        && files.iter().all(|(path, then)| {
            view.entry(Path::new(path)).is_ok_and(|now| fingerprint(&now) == *then)
        })
}

fn fingerprint(entry: &Entry) -> String {
    match entry {
        Entry::Absent => String::new(),
        Entry::Link(target) => digest(target.as_os_str().as_encoded_bytes()),
        Entry::File { bytes, .. } => digest(bytes),
    }
}
