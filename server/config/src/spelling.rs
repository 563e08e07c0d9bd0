//! Which known name a misspelt one stands for.

use pinion_workspace::truncate;

/// Below this likeness, a guess misleads more often than it helps.
const LIKELY: f64 = 0.75;
/// Comparing takes time by the square of the length.
const COMPARED_BYTES: usize = 100;

/// The nearest of `known`, however far it is.
pub(crate) fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    known.max_by(|a, b| likeness(name, a).total_cmp(&likeness(name, b)))
}

/// The nearest of `known`, if it is near enough to have been meant.
pub fn likely_meant<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    nearest(name, known).filter(|candidate| likeness(name, candidate) >= LIKELY)
}

fn likeness(name: &str, candidate: &str) -> f64 {
    strsim::jaro_winkler(
        &truncate::head(name, COMPARED_BYTES).to_lowercase(),
        &candidate.to_lowercase(),
    )
}
