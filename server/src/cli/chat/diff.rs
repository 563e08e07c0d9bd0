//! Coloured diffs with line numbers.

use super::text::*;
use crate::diff_rows::{Mark, Row};
use crate::wording::counted;

/// The hunks, cut after `most` of their lines.
pub fn render(hunks: &[Vec<Row>], most: usize, width: usize) -> Vec<Line> {
    let digits =
        hunks.iter().flatten().map(|row| row.number).max().unwrap_or(0).to_string().len() + 2;
    let mut lines = Vec::new();
    let mut left = most;
    for rows in hunks {
        if !lines.is_empty() && left > 0 {
            lines.push(line(&format!("{:>digits$}", "⋮"), DIM));
        }
        for row in rows.iter().take(left) {
            let (sign, style) = match row.mark {
                Mark::Same => ("   ", PLAIN),
                Mark::Removed => (" - ", RED),
                Mark::Added => (" + ", GREEN),
            };
            let margin = line(&format!("{:>digits$}", row.number), DIM);
            let first = margin.clone().and(sign, style);
            let rest = margin.blank().and(sign, style);
            lines.extend(line(&row.text, style).wrap(&first, &rest, width, Break::Anywhere));
        }
        left = left.saturating_sub(rows.len());
    }
    let hidden = hunks.iter().map(Vec::len).sum::<usize>().saturating_sub(most);
    if hidden > 0 {
        lines.push(line(&format!("  … {} more", counted(hidden, "line")), DIM));
    }
    lines
}

pub fn tally<'a>(rows: impl Iterator<Item = &'a Row> + Clone) -> Line {
    let count = |mark| rows.clone().filter(|row| row.mark == mark).count();
    line(&format!(" +{}", count(Mark::Added)), GREEN)
        .and(&format!(" -{}", count(Mark::Removed)), RED)
}
