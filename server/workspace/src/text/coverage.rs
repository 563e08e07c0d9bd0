//! Which lines of a text have been shown, so that a rewrite drops none that its author never saw.
//!
//! Lines are known by what they say, without their indentation. So what was shown stays known when
//! lines move, and a line that was cut short or has changed since does not count.

use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{line_numbers, lines};

/// The lines that have been shown.
#[derive(Default)]
pub struct Coverage {
    /// How often each was shown. A line that a file has ten times needs ten showings.
    counts: FxHashMap<String, usize>,
    /// Those that came with their number.
    numbered: FxHashSet<(usize, String)>,
}

impl Coverage {
    /// Takes in text whose lines may be bare, numbered, or marked as added by a patch.
    pub fn add_text(&mut self, text: &str) {
        for line in lines::split(text) {
            self.add_line(line.body);
            if let Some((number, rest)) = line_numbers::split(line.body) {
                if self.numbered.insert((number, rest.trim().into())) {
                    self.add_line(rest);
                }
            } else if let Some(added) = line.body.strip_prefix('+') {
                self.add_line(added);
            }
        }
    }

    /// Takes in the unified diff of the author's own edit. It may have named only part of a line,
    /// so a new line is known if the lines that it was made from were.
    pub fn add_own_edit(&mut self, diff: &str) {
        let mut is_from_known = None;
        for line in lines::split(diff) {
            if let Some(removed) = line.body.strip_prefix('-') {
                is_from_known = Some(is_from_known.unwrap_or(true) && self.has(removed));
            } else if let Some(added) = line.body.strip_prefix('+') {
                if is_from_known == Some(true) || self.has(added) {
                    self.add_line(added);
                }
            } else if !line.body.starts_with('\\') {
                is_from_known = None;
            }
        }
    }

    /// Takes the lines of `text` that hold a secret as shown, if their `masked` forms were.
    pub fn add_masked(&mut self, text: &str, masked: &str) {
        let plain: FxHashSet<_> = trimmed(text).collect();
        if !trimmed(masked).all(|line| plain.contains(line) || self.has(line)) {
            return;
        }
        let visible: FxHashSet<_> = trimmed(masked).collect();
        for line in trimmed(text).filter(|line| !visible.contains(line)) {
            self.add_line(line);
        }
    }

    /// The lines of `old`, counted from one, that `new` drops although they were never shown. A
    /// range runs on over blank lines.
    pub fn dropped_unseen(&self, old: &str, new: &str) -> Vec<RangeInclusive<usize>> {
        let old: Vec<_> = trimmed(old).collect();
        let new: Vec<_> = trimmed(new).collect();
        let at_risk = self.unseen_and_fewer(&old, &new);
        if !at_risk.contains(&true) {
            return Vec::new();
        }
        let mut ranges: Vec<RangeInclusive<usize>> = Vec::new();
        let changed = lines::changes(&old, &new).into_iter().flat_map(|(changed, _)| changed);
        for index in changed.filter(|index| at_risk[*index]) {
            match ranges.last_mut() {
                Some(last) if old[*last.end()..index].iter().all(|line| line.is_empty()) => {
                    *last = *last.start()..=index + 1;
                }
                _ => ranges.push(index + 1..=index + 1),
            }
        }
        ranges
    }

    /// For each line of `old`, whether it was never shown and `new` has fewer of its kind.
    fn unseen_and_fewer(&self, old: &[&str], new: &[&str]) -> Vec<bool> {
        let old_counts = lines::counts(old.iter().copied());
        let new_counts = lines::counts(new.iter().copied());
        let mut passed: FxHashMap<&str, usize> = FxHashMap::default();
        let mut at_risk = Vec::with_capacity(old.len());
        for (line, number) in old.iter().copied().zip(1..) {
            let occurrence = passed.entry(line).or_default();
            *occurrence += 1;
            let is_kept = line.is_empty() || new_counts.get(line) >= old_counts.get(line);
            let is_safe = is_kept
                || self.counts.get(line).is_some_and(|shown| shown >= occurrence)
                || self.numbered.contains(&(number, line.into()));
            at_risk.push(!is_safe);
        }
        at_risk
    }

    fn add_line(&mut self, line: &str) {
        *self.counts.entry(line.trim().into()).or_default() += 1;
    }

    fn has(&self, line: &str) -> bool {
        line.trim().is_empty() || self.counts.contains_key(line.trim())
    }
}

fn trimmed(text: &str) -> impl Iterator<Item = &str> {
    lines::split(text).map(|line| line.body.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unseen(shown: &[&str], old: &str, new: &str) -> Vec<(usize, usize)> {
        let mut coverage = Coverage::default();
        for text in shown {
            coverage.add_text(text);
        }
        coverage.dropped_unseen(old, new).into_iter().map(RangeInclusive::into_inner).collect()
    }

    #[test]
    fn only_lines_that_are_both_dropped_and_unseen_count() {
        let old = "a\r\n  b\r\n\r\nc\r\nd\r\n";
        assert_eq!(unseen(&[], old, ""), [(1, 5)]);
        assert_eq!(unseen(&[], old, "d\nc\nb\na\ne\n"), []);
        assert_eq!(unseen(&["2|  b\n3|\n4|c"], old, "x\n"), [(1, 1), (5, 5)]);
        assert_eq!(unseen(&["a\n  b", "     4\tc", "+d"], old, "x\n"), []);
        assert_eq!(unseen(&["a long li…"], "a long line\n", "x\n"), [(1, 1)]);
    }

    #[test]
    fn a_repeated_line_must_be_shown_in_each_place_that_is_dropped() {
        let old = "x\n".repeat(5);
        assert_eq!(unseen(&["x\nx\nx"], &old, "x\nx\nx\n"), [(4, 5)]);
        assert_eq!(unseen(&["1|x\n2|x", "1|x\n2|x", "1|x"], &old, ""), [(3, 5)]);
        assert_eq!(unseen(&["4|x"], "x\na\nb\nx\nc\n", "x\na\nb\nc\n"), []);
    }

    #[test]
    fn an_edit_inside_a_line_leaves_it_as_known_as_it_was() {
        let mut coverage = Coverage::default();
        coverage.add_text("a = 1");
        coverage
            .add_own_edit("--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n-a = 1\n+a = 2\n \n-b = 1\n+b = 2\n");
        assert_eq!(coverage.dropped_unseen("a = 2\n\nb = 2\n", ""), [3..=3]);
    }
}
