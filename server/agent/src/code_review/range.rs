//! The two states that a job compares, from a range as `git diff` reads it.

use super::Repository;
use crate::error::{Error, Result};

const DEEPEN: &str = "This clone is shallow, so it may lack those commits. Run `git fetch --unshallow`; with \
    actions/checkout, set `fetch-depth: 0`.";

pub(super) struct Range {
    /// Whose config, ignore files and rules count. For `A...B` it is A itself, so an old branch
    /// gets today's rules.
    pub base: String,
    pub old: String,
    pub new: End,
}

#[derive(PartialEq, Eq)]
pub(super) enum End {
    Commit(String),
    Staged,
    /// The files as the user sees them, new ones and unsaved typing included.
    Working,
    /// The same without the files that git doesn't track.
    Tracked,
}

impl Range {
    /// From the last commit, or from nothing before the first.
    pub fn since_head(repository: &Repository, new: End) -> Result<Range> {
        let old = match commit(repository, "HEAD") {
            Some(head) => head,
            None => repository.read(&["hash-object", "-t", "tree", "--stdin"])?.trim().to_owned(),
        };
        Ok(Range { base: old.clone(), old, new })
    }

    pub fn parse(repository: &Repository, written: &str) -> Result<Range> {
        let refuse = |cause: String, advice: &str| {
            let is_shallow = repository
                .ask(&["rev-parse", "--is-shallow-repository"])
                .is_some_and(|it| it == "true");
            let advice = if is_shallow { DEEPEN } else { advice };
            Error::Usage(format!("The range `{written}` doesn't resolve: {cause}. {advice}"))
        };
        let resolve = |name: &str| {
            commit(repository, if name.is_empty() { "HEAD" } else { name }).ok_or_else(|| {
                let advice = "Fetch it, or give a range such as origin/main...HEAD.";
                refuse(format!("git knows no commit `{name}`"), advice)
            })
        };
        let range = |old: String, new| Range { base: old.clone(), old, new };
        if written.trim().is_empty() {
            // Most likely an unset variable, and a review of nothing would pass.
            Err(Error::usage(
                "The range is empty. Give one such as origin/main...HEAD, or leave it out.",
            ))
        } else if let Some((base, new)) = written.split_once("...") {
            let base = resolve(base)?;
            let new = resolve(new)?;
            let old = repository.ask(&["merge-base", &base, &new]).ok_or_else(|| {
                refuse(
                    "its ends have no common ancestor".into(),
                    "Use two dots to compare them as they are.",
                )
            })?;
            Ok(Range { base, old, new: End::Commit(new) })
        } else if let Some((old, new)) = written.split_once("..") {
            Ok(range(resolve(old)?, End::Commit(resolve(new)?)))
        } else if let Some(one) = written.strip_suffix("^!") {
            Ok(range(resolve(&format!("{one}^"))?, End::Commit(resolve(one)?)))
        } else {
            Ok(range(resolve(written)?, End::Working))
        }
    }
}

fn commit(repository: &Repository, name: &str) -> Option<String> {
    let id = repository.ask(&[
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        &format!("{name}^{{commit}}"),
    ]);
    id.filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
