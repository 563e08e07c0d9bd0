//! Where some lines of a text are in a later version of it.

use std::ops::Range;

use super::lines;

/// The changes from one version of a text to another. Line ends play no part.
pub struct LineMap {
    changes: Vec<(Range<usize>, Range<usize>)>,
}

impl LineMap {
    pub fn new(old: &str, new: &str) -> LineMap {
        let old: Vec<&str> = lines::split(old).map(|line| line.body).collect();
        let new: Vec<&str> = lines::split(new).map(|line| line.body).collect();
        LineMap { changes: lines::changes(&old, &new) }
    }

    /// What stands in the place of these lines, counted from zero. It is empty if they were removed.
    pub fn follow(&self, range: Range<usize>) -> Range<usize> {
        let last = range.end.saturating_sub(1).max(range.start);
        self.follow_line(range.start).start..self.follow_line(last).end
    }

    fn follow_line(&self, line: usize) -> Range<usize> {
        let Some((old, new)) = self.changes.iter().rfind(|(old, _)| old.start <= line) else {
            return line..line + 1;
        };
        let moved = if line >= old.end {
            new.end + (line - old.end)
        } else if old.len() == new.len() {
            new.start + (line - old.start)
        } else {
            return new.clone();
        };
        moved..moved + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_followed() {
        let cases = [
            ("a\r\nb\r\nc\r\n", 1..2),
            ("new\na\nb\nc\n", 2..3),
            ("a\nnew\nb\nnew\nc\n", 2..3),
            ("b\nc\n", 0..1),
            ("A\nB\nC\n", 1..2),
            ("a\nB\nB\nc\n", 1..3),
            ("a\nc\n", 1..1),
        ];
        for (new, expected) in cases {
            assert_eq!(LineMap::new("a\nb\nc\n", new).follow(1..2), expected, "{new:?}");
        }
    }
}
