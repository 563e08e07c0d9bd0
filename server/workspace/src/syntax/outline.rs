//! What a file defines and imports.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tree_sitter::{Node, QueryCursor, QueryCursorOptions, QueryCursorState, StreamingIterator};

use super::language::Language;
use super::parse::{Lines, MAX_PARSE_TIME, first_line, last_line, parse, until};

const MAX_SIGNATURE_CHARS: usize = 200;
/// Keeps the query engine's memory, and its 16-bit depth counter, in bounds on absurd nesting.
const MAX_DEPTH: u32 = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    /// In source order.
    pub symbols: Vec<Symbol>,
    /// Modules, packages or headers, as the file spells them.
    pub imports: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbol {
    pub name: String,
    pub kind: SymbolKind,
    /// The line of the name.
    pub line: usize,
    pub lines: Lines,
    /// How many other symbols enclose this one.
    pub depth: usize,
    /// The definition without its body, on one line.
    pub signature: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SymbolKind {
    Function,
    /// A class, struct, interface, trait, enum or alias.
    Type,
    /// A top-level constant or variable.
    Value,
    /// A field or an enum's variant.
    Member,
    Module,
    /// A block that adds to a type defined elsewhere, such as Rust's `impl`.
    Extension,
}

impl SymbolKind {
    fn captured_as(capture: &str) -> Option<Self> {
        Some(match capture {
            "function" => Self::Function,
            "type" => Self::Type,
            "value" => Self::Value,
            "member" => Self::Member,
            "module" => Self::Module,
            "extension" => Self::Extension,
            _ => return None,
        })
    }
}

impl Symbol {
    /// Whether this is where its name comes from.
    pub fn is_definition(&self) -> bool {
        self.kind != SymbolKind::Extension
    }
}

/// One line for each symbol but fields and variants, indented by depth:
/// `10-24 fn parse(text: &str)`.
impl fmt::Display for Outline {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for symbol in self.symbols.iter().filter(|symbol| symbol.kind != SymbolKind::Member) {
            let first = symbol.lines.start();
            let last = symbol.lines.end();
            let indent = symbol.depth * 2;
            let lines = if first == last { first.to_string() } else { format!("{first}-{last}") };
            writeln!(out, "{:indent$}{lines} {}", "", symbol.signature)?;
        }
        Ok(())
    }
}

/// Broken code yields the definitions that still parse.
pub fn outline(path: &Path, text: &str) -> Outline {
    try_outline(path, text).unwrap_or_default()
}

/// `None` where the text is past the limits of parsing.
pub fn try_outline(path: &Path, text: &str) -> Option<Outline> {
    match Language::of(path) {
        Some(language) => outline_in(language, text),
        None => Some(Outline::default()),
    }
}

struct Found<'tree> {
    pattern: usize,
    kind: SymbolKind,
    name: Node<'tree>,
    whole: Node<'tree>,
}

fn outline_in(language: &Language, text: &str) -> Option<Outline> {
    let tree = parse(language, text)?;
    let query = language.query()?;
    let deadline = Instant::now() + MAX_PARSE_TIME;
    let mut in_time = |_: &QueryCursorState| until(deadline);
    let options = QueryCursorOptions::new().progress_callback(&mut in_time);
    let mut cursor = QueryCursor::new();
    cursor.set_max_start_depth(Some(MAX_DEPTH));
    let mut matches =
        cursor.matches_with_options(query, tree.root_node(), text.as_bytes(), options);

    let mut found = BTreeMap::<usize, Found>::new();
    let mut imports = Vec::new();
    while let Some(matched) = matches.next() {
        let mut name = None;
        let mut definition = None;
        for capture in matched.captures() {
            match *query.capture_names().get(capture.index as usize)? {
                "name" => name = Some(capture.node),
                "import" => imports.extend(text.get(capture.node.byte_range()).map(unquote)),
                other => {
                    definition = SymbolKind::captured_as(other)
                        .map(|kind| (kind, capture.node))
                        .or(definition)
                }
            }
        }
        if let (Some(name), Some((kind, whole))) = (name, definition)
            && found
                .get(&name.start_byte())
                .is_none_or(|other| other.pattern > matched.pattern_index)
        {
            found.insert(
                name.start_byte(),
                Found { pattern: matched.pattern_index, kind, name, whole },
            );
        }
    }
    if until(deadline).is_break() {
        return None;
    }
    Some(Outline { symbols: symbols(found.into_values(), text), imports })
}

fn symbols<'tree>(found: impl Iterator<Item = Found<'tree>>, text: &str) -> Vec<Symbol> {
    let mut enclosing_ends = Vec::new();
    let symbol = |Found { kind, name, whole, .. }| {
        enclosing_ends.retain(|end| {
            *end > whole.end_byte() || *end == whole.end_byte() && kind == SymbolKind::Function
        });
        let depth = enclosing_ends.len();
        enclosing_ends.push(whole.end_byte());
        Some(Symbol {
            name: text.get(name.byte_range()).filter(|name| !name.is_empty())?.to_owned(),
            kind,
            line: first_line(name),
            lines: first_line(whole)..=last_line(whole),
            depth,
            signature: signature(name, whole, text)?,
        })
    };
    found.filter_map(symbol).collect()
}

fn unquote(source: &str) -> String {
    source.trim_matches(['"', '\'', '`', '<', '>']).to_owned()
}

/// From the start of the name's line to the body, or to the end of that line where there is no
/// body.
fn signature(name: Node, whole: Node, text: &str) -> Option<String> {
    let column = name.start_position().column;
    let start =
        if column < MAX_SIGNATURE_CHARS { name.start_byte() - column } else { name.start_byte() };
    let function =
        whole.child_by_field_name("value").or(whole.child_by_field_name("right")).unwrap_or(whole);
    let body =
        function.child_by_field_name("body").filter(|body| body.start_byte() >= name.end_byte());
    let end = body.map_or(whole.end_byte(), |body| body.start_byte());
    let is_callable = function.child_by_field_name("parameters").is_some();
    let header =
        text.get(start..end)?.chars().take_while(|c| *c != '\n' || body.is_some() || is_callable);
    let header: String = header.take(MAX_SIGNATURE_CHARS * 4).collect();
    let line = header
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .replace("( ", "(")
        .replace(", )", ")")
        .replace(" )", ")");
    let line = line.trim_end_matches([' ', '{', ';', ':', ',']);
    Some(match line.char_indices().nth(MAX_SIGNATURE_CHARS) {
        Some((cut, _)) => format!("{}…", line.get(..cut)?),
        None => line.to_owned(),
    })
}
