//! Searching by structure, with ast-grep's pattern syntax.

use std::borrow::Cow;

use ast_grep_core::matcher::PatternBuilder;
use ast_grep_core::tree_sitter::{LanguageExt, StrDoc};
use ast_grep_core::{AstGrep, Pattern as Matcher};

use super::language::Language;
use super::parse::{Lines, parse, visit};

/// Matching recurses over the pattern, so its size bounds the stack.
const MAX_PATTERN_BYTES: usize = 1000;
/// Comparing two uses of one `$NAME` recurses over the code.
const MAX_DEPTH: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error(
        "The pattern is longer than {MAX_PATTERN_BYTES} bytes. Use $NAME or $$$ for the parts that don't matter."
    )]
    TooLong,
    #[error(
        "The pattern is not one whole {0} expression, statement or declaration. Write it as code, with $NAME for any \
         one node and $$$ for any number, or use grep for plain text."
    )]
    Invalid(&'static str),
}

/// Code in which `$NAME` stands for any one node and `$$$` for any number of them.
pub struct Pattern {
    grammar: Grammar,
    /// A pattern can read differently at the top of a file and in a body: `f(x)` in C declares or
    /// calls.
    readings: Vec<Matcher>,
}

impl Pattern {
    pub fn new(language: &'static Language, source: &str) -> Result<Self, PatternError> {
        if source.len() > MAX_PATTERN_BYTES {
            return Err(PatternError::TooLong);
        }
        let grammar = Grammar(language);
        let source = source.trim();
        let alone = Matcher::try_new(source, grammar).ok().filter(|matcher| !matcher.has_error());
        let hosted = language.pattern_hosts.iter().filter_map(|host| grammar.hosted(host, source));
        let readings: Vec<Matcher> = alone.into_iter().chain(hosted).collect();
        if readings.is_empty() {
            Err(PatternError::Invalid(language.name))
        } else {
            Ok(Self { grammar, readings })
        }
    }

    /// The lines of each match, in order. `None` where the text is past the limits of parsing.
    pub fn find(&self, text: &str) -> Option<Vec<Lines>> {
        let possible: Vec<_> = self
            .readings
            .iter()
            .filter(|reading| text.contains(&*reading.fixed_string()))
            .collect();
        if possible.is_empty() {
            return Some(Vec::new());
        }
        let tree = parse(self.grammar.0, text).filter(|tree| !is_deeper_than(tree, MAX_DEPTH))?;
        let document = AstGrep::doc(StrDoc { src: text.to_owned(), lang: self.grammar, tree });
        let root = document.root();
        let mut found: Vec<_> = possible
            .into_iter()
            .flat_map(|reading| root.find_all(reading))
            .map(|node| (node.start_pos().line() + 1, node.end_pos().line() + 1))
            .collect();
        found.sort_unstable();
        found.dedup();
        Some(found.into_iter().map(|(first, last)| first..=last).collect())
    }
}

fn is_deeper_than(tree: &tree_sitter::Tree, limit: usize) -> bool {
    let mut cursor = tree.walk();
    let mut depth = 0;
    while depth <= limit {
        if cursor.node().descendant_count() + depth > limit && cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return false;
            }
            depth -= 1;
        }
    }
    true
}

#[derive(Clone, Copy)]
struct Grammar(&'static Language);

impl Grammar {
    /// The pattern as it parses at the `%` of `host`.
    fn hosted(self, host: &str, source: &str) -> Option<Matcher> {
        let (before, after) = host.split_once('%')?;
        let source = ast_grep_core::Language::pre_process_pattern(&self, source);
        let code = format!("{before}{source}{after}");
        let tree = parse(self.0, &code).filter(|tree| !tree.root_node().has_error())?;
        let span = before.len()..before.len() + source.len();
        let node = tree.root_node().named_descendant_for_byte_range(span.start, span.end)?;
        // The selector picks the first node of its kind, which must not be a part of the host.
        let mut is_first = node.byte_range() == span;
        visit(tree.root_node(), |other| {
            is_first &= other.kind_id() != node.kind_id() || other.start_byte() >= span.start;
            true
        });
        if !is_first {
            return None;
        }
        Matcher::contextual(&code, node.kind(), self).ok()
    }
}

impl ast_grep_core::Language for Grammar {
    fn pre_process_pattern<'q>(&self, source: &'q str) -> Cow<'q, str> {
        let replace = |(at, character): (usize, char)| {
            let (before, after) = source.split_at(at);
            let names = |rest: &str| {
                rest.starts_with(|next: char| next.is_ascii_uppercase() || "_$".contains(next))
            };
            let is_variable =
                after.strip_prefix('$').is_some_and(|rest| names(rest) || before.ends_with('$'));
            if is_variable { self.0.placeholder } else { character }
        };
        source.char_indices().map(replace).collect()
    }

    fn expando_char(&self) -> char {
        self.0.placeholder
    }

    fn kind_to_id(&self, kind: &str) -> u16 {
        self.get_ts_language().id_for_node_kind(kind, true)
    }

    fn field_to_id(&self, field: &str) -> Option<u16> {
        self.get_ts_language().field_id_for_name(field).map(Into::into)
    }

    fn build_pattern(
        &self,
        builder: &PatternBuilder,
    ) -> Result<Matcher, ast_grep_core::PatternError> {
        builder.build(|source| StrDoc::try_new(source, *self))
    }
}

impl LanguageExt for Grammar {
    fn get_ts_language(&self) -> tree_sitter::Language {
        (self.0.grammar)()
    }
}
