//! The ranked files and their most relevant definitions, within a budget.

use std::fmt::Write;

use super::candidate::Ranked;
use super::query::Query;
use crate::index::Snapshot;
use crate::index::words::terms;
use crate::paths::Roots;
use crate::syntax::{Symbol, SymbolKind};
use crate::truncate;

const MAX_SIGNATURE_BYTES: usize = 120;
/// The first file shows this many definitions, and each later one fewer, so that the map has both
/// depth and breadth.
const MOST_SYMBOLS: usize = 10;
const FEWEST_SYMBOLS: usize = 2;

/// Paths, each followed by indented lines of `line signature`, in at most `limit` bytes.
pub fn repository_map(
    snapshot: &Snapshot,
    roots: &Roots,
    task: &str,
    ranked: &[Ranked],
    limit: usize,
) -> String {
    let query = Query::new(task);
    let mut map = String::new();
    for (position, file) in ranked.iter().enumerate() {
        let name = format!("{}\n", roots.display(&file.path).escape_debug());
        let mut entry = name.clone();
        let symbols = snapshot
            .record(&file.path)
            .and_then(|record| record.outline())
            .unwrap_or_default()
            .symbols;
        for symbol in
            choose(symbols, &query, file, MOST_SYMBOLS.saturating_sub(position).max(FEWEST_SYMBOLS))
        {
            let _ = writeln!(
                entry,
                "  {} {}",
                symbol.line,
                truncate::shorten(&symbol.signature, MAX_SIGNATURE_BYTES)
            );
        }
        match [entry, name].into_iter().find(|text| map.len() + text.len() <= limit) {
            Some(text) => map.push_str(&text),
            None => break,
        }
    }
    map
}

/// Names that share the task's words, then what lies in the best passage, then the largest
/// top-level definitions.
fn choose(mut symbols: Vec<Symbol>, query: &Query, file: &Ranked, count: usize) -> Vec<Symbol> {
    let relevance = |symbol: &Symbol| {
        let words =
            terms(&symbol.name).filter_map(|(_, term)| query.words.get(query.position(term)?));
        let in_passage = file.passage.as_ref().is_some_and(|passage| {
            symbol.lines.start() <= passage.end() && passage.start() <= symbol.lines.end()
        });
        let weight = (words.map(|word| word.weight).sum::<f32>() * 100.0) as u32;
        (
            weight,
            in_passage,
            symbol.depth == 0,
            symbol.lines.end().saturating_sub(*symbol.lines.start()),
        )
    };
    symbols.retain(|symbol| symbol.is_definition() && symbol.kind != SymbolKind::Member);
    symbols.sort_by_cached_key(|symbol| std::cmp::Reverse(relevance(symbol)));
    symbols.truncate(count);
    symbols.sort_by_key(|symbol| symbol.line);
    symbols
}
