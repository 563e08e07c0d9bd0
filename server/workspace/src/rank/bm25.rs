//! Okapi BM25 over one field of every file, and over the passages of one file.

use rustc_hash::FxHashMap;

use super::query::Query;
use crate::index::words::{Bag, names, terms};
use crate::syntax::Lines;

/// How soon repeats of a word stop adding: the textbook value.
const SATURATION: f32 = 1.2;
/// About one function. Passages overlap by half.
const PASSAGE_LINES: usize = 30;

pub(super) struct Field {
    /// For each file, in the order given.
    pub scores: Vec<f32>,
    /// For each word of the query: its weight there, times its rarity in this field.
    values: Vec<f32>,
}

fn saturate(count: f32, length_factor: f32) -> f32 {
    count * (SATURATION + 1.0) / (count + SATURATION * length_factor)
}

impl Field {
    /// `length_penalty` runs from 0, where a long field is as good as a short one, to 1.
    pub fn score<'a>(
        query: &Query,
        bags: impl Iterator<Item = &'a Bag> + Clone,
        length_penalty: f32,
    ) -> Field {
        let (files, total) =
            bags.clone().fold((0, 0.0), |(files, total), bag| (files + 1, total + bag.length()));
        let mean = (total / files as f32).max(f32::MIN_POSITIVE);
        let mut hits: Vec<Vec<(u32, f32)>> = vec![Vec::new(); query.words.len()];
        for (file, bag) in (0..).zip(bags).filter(|(_, bag)| bag.length() > 0.0) {
            let length_factor = 1.0 - length_penalty + length_penalty * bag.length() / mean;
            for (word, hits) in query.words.iter().zip(&mut hits) {
                hits.extend(
                    bag.count(word.term).map(|count| (file, saturate(count, length_factor))),
                );
            }
        }
        let mut field = Field { scores: vec![0.0; files], values: Vec::new() };
        for (word, hits) in query.words.iter().zip(hits) {
            let value = word.weight
                * (((files - hits.len()) as f32 + 0.5) / (hits.len() as f32 + 0.5)).ln_1p();
            hits.into_iter()
                .for_each(|(file, strength)| field.scores[file as usize] += value * strength);
            field.values.push(value);
        }
        field
    }

    /// The query's words that are in the bag, the most telling first.
    pub fn matched<'q>(&self, query: &'q Query, bag: &Bag) -> Vec<&'q str> {
        let mut found: Vec<_> = query
            .words
            .iter()
            .zip(&self.values)
            .filter(|(it, _)| bag.count(it.term).is_some())
            .collect();
        found.sort_by(|a, b| b.1.total_cmp(a.1));
        found.into_iter().map(|(word, _)| word.spelling.as_str()).collect()
    }

    pub fn best_passage(&self, query: &Query, text: &str) -> Option<(f32, Lines)> {
        const HALF: usize = PASSAGE_LINES / 2;
        let rows: Vec<&str> = text.lines().collect();
        let mut known = FxHashMap::<&str, Vec<usize>>::default();
        let mut previous = vec![0.0; self.values.len()];
        let mut best: Option<(f32, Lines)> = None;
        for (start, half) in (0usize..).step_by(HALF).zip(rows.chunks(HALF)) {
            let mut counts = vec![0.0; self.values.len()];
            for name in half.iter().flat_map(|row| names(row)) {
                let positions =
                    || terms(name).filter_map(|(_, term)| query.position(term)).collect();
                known
                    .entry(name)
                    .or_insert_with(positions)
                    .iter()
                    .for_each(|at| counts[*at] += 1.0);
            }
            let both =
                counts.iter().zip(&previous).map(|(now, before)| saturate(now + before, 1.0));
            let score: f32 = both.zip(&self.values).map(|(strength, value)| strength * value).sum();
            if score > best.as_ref().map_or(0.0, |(best, _)| *best) {
                best = Some((score, start.saturating_sub(HALF) + 1..=start + half.len()));
            }
            previous = counts;
        }
        best
    }
}
