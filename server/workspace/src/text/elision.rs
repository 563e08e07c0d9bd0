//! Catching a rewrite that drops code behind a comment such as "rest unchanged".

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::error::EditError;
use super::lines;
use crate::truncate;

const MIN_DROPPED_LINES: usize = 3;
const OPENERS: [&str; 13] =
    ["//", "#", "/*", "{/*", "*", "<!--", "--", ";", "%", "...", "…", "[", "("];

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = [
        r"unchanged|omitted|for brevity|as before|no changes|snip\b|\bas[ -]is\b",
        r"(rest|remainder) of\b|(remains?|stays?) (the )?same|same as (above|the original)",
        r"(existing|remaining|previous|original|other) (\w+ )?(code|content|function|method|implementation|line|test)",
        r"^[[:punct:] ]*(\.\.\.|…)[[:punct:] ]*$",
    ];
    Regex::new(&format!("(?i-u){}", phrases.join("|"))).expect("the pattern is fixed")
});

/// Refuses `new` if it is a third shorter than `old` and has a placeholder comment that `old`
/// lacks.
pub(super) fn check(old: &str, new: &str) -> Result<(), EditError> {
    let filled =
        |text| lines::split(text).map(|line| line.body.trim()).filter(|line| !line.is_empty());
    let (before, after) = (filled(old).count(), filled(new).count());
    let dropped = before.saturating_sub(after);
    if dropped < MIN_DROPPED_LINES || dropped * 3 < before {
        return Ok(());
    }
    let known: FxHashSet<_> = filled(old).collect();
    let comment = |line: &'_ str| {
        OPENERS.iter().any(|opener| line.starts_with(opener)) || line.contains("/* ...")
    };
    match filled(new)
        .find(|line| comment(line) && !known.contains(line) && PLACEHOLDER.is_match(line))
    {
        Some(line) => {
            Err(EditError::Elided { comment: truncate::shorten(line, 120).into(), dropped })
        }
        None => Ok(()),
    }
}
