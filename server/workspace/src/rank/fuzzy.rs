//! Completing a few typed letters to paths and symbols.

use std::cmp::Reverse;
use std::collections::HashSet;

use nucleo_matcher::pattern::{Atom, AtomKind, CaseMatching, Normalization};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use crate::index::{Definition, Snapshot};
use crate::syntax::SymbolKind;
use crate::view::MayShow;

fn scorer(typed: &str, config: Config) -> impl FnMut(&str) -> Option<u16> {
    let atom = Atom::new(typed, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy, false);
    let mut matcher = Matcher::new(config);
    let mut buffer = Vec::new();
    move |text| atom.score(Utf32Str::new(text, &mut buffer), &mut matcher)
}

/// The paths that hold the typed letters in order, best first. A match within the last part counts
/// double.
pub fn fuzzy_paths(typed: &str, paths: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut score = scorer(typed, Config::DEFAULT.match_paths());
    let scored = paths.into_iter().filter_map(|path| {
        let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        Some((
            Reverse(u32::from(score(&path)?) + u32::from(score(name).unwrap_or(0))),
            path.len(),
            path,
        ))
    });
    let mut scored: Vec<_> = scored.collect();
    scored.sort_unstable();
    scored.into_iter().map(|(.., path)| path).collect()
}

/// One definition of each name that holds the typed letters in order, best first.
pub fn fuzzy_symbols(
    typed: &str,
    snapshot: &Snapshot,
    may_show: MayShow,
    limit: usize,
) -> Vec<Definition> {
    let mut score = scorer(typed, Config::DEFAULT);
    let mut scored = Vec::new();
    for (path, record) in snapshot.files() {
        let symbols = record.outline().unwrap_or_default().symbols.into_iter();
        let symbols =
            symbols.filter(|symbol| symbol.is_definition() && symbol.kind != SymbolKind::Member);
        scored.extend(symbols.filter_map(|it| Some((Reverse(score(&it.name)?), path, it))));
    }
    scored.sort_unstable_by(|a, b| {
        (a.0, a.2.name.len(), &a.2.name, a.1).cmp(&(b.0, b.2.name.len(), &b.2.name, b.1))
    });
    let mut seen = HashSet::new();
    let shown = scored
        .into_iter()
        .filter(|(_, path, symbol)| may_show(path) && seen.insert(symbol.name.clone()));
    shown
        .take(limit)
        .map(|(_, path, symbol)| Definition { path: path.to_owned(), symbol })
        .collect()
}
