//! Replaces secrets in text. It does no I/O, and keeps every line end.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::matcher::{Hit, Matcher, Secret};
use super::patterns;

pub const MASK: &str = "[masked]";
/// The mask for the key of one of Pinion's own models.
pub const HIDDEN_KEY: &str = "[hidden key]";

/// What to mask. Cheap to clone.
#[derive(Clone, Default)]
pub struct Secrets {
    matchers: Vec<Arc<Matcher>>,
    /// The [`line_digest`] of each line of denied files that are too large for a matcher, in
    /// sorted lists.
    pub(super) line_digests: Vec<Arc<Vec<u64>>>,
    skips_patterns: bool,
}

impl Secrets {
    pub(super) fn with(self, secrets: Vec<Secret>) -> Secrets {
        self.with_matcher(Arc::new(Matcher::new(secrets)))
    }

    pub(super) fn with_matcher(mut self, matcher: Arc<Matcher>) -> Secrets {
        self.matchers.push(matcher);
        self
    }

    /// Leaves alone what only looks like a secret. For text that a model wrote, where a password in
    /// a URL is one that it made up.
    pub fn without_patterns(self) -> Secrets {
        Secrets { skips_patterns: true, ..self }
    }

    /// Borrows `text` if it holds no secret.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.mask_part(text, 0..text.len())
    }

    /// A part of `text`, in which a secret is masked even if it begins before the part or ends
    /// after it. The part's ends must lie between characters.
    pub fn mask_part<'a>(&self, text: &'a str, part: Range<usize>) -> Cow<'a, str> {
        let mut masked = String::new();
        let mut copied = part.start;
        for Hit { range, is_model_key } in self.find(text) {
            if range.end <= part.start || range.start >= part.end || part.is_empty() {
                continue;
            }
            // A hit that overlaps the one before shares its mask.
            if range.start >= copied || masked.is_empty() {
                masked += &text[copied..range.start.max(copied)];
                masked += if is_model_key { HIDDEN_KEY } else { MASK };
            }
            copied = copied.max(range.end.min(part.end));
        }
        if masked.is_empty() {
            text[part].into()
        } else {
            (masked + &text[copied..part.end]).into()
        }
    }

    /// Masks every string in a JSON value.
    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(masked) = self.mask(text) {
                    *text = masked;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask_json(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// How many bytes at the end of a stream so far may be the start of a secret. They must be held
    /// back until more has come.
    pub fn unfinished(&self, text: &str) -> usize {
        let starts = self.matchers.iter().map(|matcher| matcher.unfinished(text));
        text.len() - starts.fold(patterns::unfinished(text), usize::min)
    }

    /// By rising start, and the longest first.
    fn find(&self, text: &str) -> Vec<Hit> {
        let mut hits = Vec::new();
        for matcher in &self.matchers {
            matcher.find(text, &mut hits);
        }
        let mut ranges = self.digested_lines(text);
        if !self.skips_patterns {
            ranges.extend(patterns::find(text));
        }
        hits.extend(ranges.into_iter().map(|range| Hit { range, is_model_key: false }));
        hits.sort_by_key(|hit| (hit.range.start, usize::MAX - hit.range.end, !hit.is_model_key));
        hits
    }

    /// The lines with a known digest, alone or after grep's `path:` or `path:12:`.
    fn digested_lines(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        if self.line_digests.iter().all(|digests| digests.is_empty()) {
            return found;
        }
        for line in pinion_workspace::text::lines::split(text) {
            let after_colons = line.body.match_indices(':').take(2).map(|(at, _)| at + 1);
            for start in [0].into_iter().chain(after_colons) {
                let digest = line_digest(&line.body[start..]);
                if self.line_digests.iter().any(|digests| digests.binary_search(&digest).is_ok()) {
                    found.push(line.start + start..line.body_end());
                    break;
                }
            }
        }
        found
    }
}

pub(super) fn line_digest(line: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(line.trim().as_bytes());
    hasher.finish()
}
