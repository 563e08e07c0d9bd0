//! Expands one word as a shell would: quotes, variables, substitutions, braces, `~` and globs.
//!
//! The word's text is read here and not taken from the grammar's nodes, so that no substitution can
//! hide where the grammar sees plain text.

use tree_sitter::Node;

use super::arg::Arg;
use super::budget::ITEM;
use super::glob::{self, Pattern, Unexpanded};
use super::judge::Judge;
use super::programs;
use super::state::State;
use super::syntax::text;
use super::tree::Tree;

/// No word of the longest script is longer as it is written.
const MAX_WORD_CHARS: usize = 100_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    Bare,
    Double,
    HereDocument,
}

/// A word after its substitutions.
#[derive(Default)]
pub struct Expansion {
    pattern: Pattern,
    is_unknown: bool,
    names: Option<Vec<Tree>>,
}

impl Expansion {
    /// The value, where nothing is split or globbed.
    pub fn value(&self) -> Option<String> {
        if self.is_unknown { None } else { Some(glob::literal(&self.pattern)) }
    }

    fn push_literal(&mut self, text: &str) {
        self.pattern.extend(text.chars().map(|c| (c, false)));
    }
}

/// Where a word stands in its script.
#[derive(Clone, Copy)]
struct WordContext<'a> {
    node: Node<'a>,
    source: &'a str,
    state: &'a State,
}

impl Judge {
    pub fn expand(&mut self, node: Node<'_>, source: &str, state: &State) -> Vec<Arg> {
        let written = text(node, source).to_owned();
        let expansion = self.substitute(node, Quoting::Bare, source, state);
        if let Some(trees) = expansion.names {
            return vec![Arg::Names(written, trees)];
        }
        if !expansion.is_unknown {
            match glob::expand(&expansion.pattern, state.dir.as_deref(), &mut self.budget) {
                // Any word may become a path.
                Ok(words) if self.budget.spend(words.len() * (ITEM + state.dir_cost())) => {
                    return words.into_iter().map(Arg::Known).collect();
                }
                Err(Unexpanded::TooMany) => self.unparsed("its braces stand for too many words"),
                Ok(_) | Err(Unexpanded::Unknown) => {}
            }
        }
        vec![Arg::Unknown(written)]
    }

    pub fn substitute(
        &mut self,
        node: Node<'_>,
        mut quoting: Quoting,
        source: &str,
        state: &State,
    ) -> Expansion {
        let mut word = Expansion::default();
        let mut rest = text(node, source);
        while let Some(c) = rest.chars().next() {
            if self.budget.is_spent() {
                return Expansion { is_unknown: true, ..Expansion::default() };
            }
            let after = &rest[c.len_utf8()..];
            let is_bare = quoting == Quoting::Bare;
            let next = match c {
                '\\' => Some(unescape(after, is_bare, &mut word)),
                '\'' if is_bare => after.split_once('\'').map(|(quoted, after)| {
                    word.push_literal(quoted);
                    after
                }),
                '"' if quoting != Quoting::HereDocument => {
                    quoting = if is_bare { Quoting::Double } else { Quoting::Bare };
                    Some(after)
                }
                '$' | '`' => {
                    self.substitution(rest, is_bare, WordContext { node, source, state }, &mut word)
                }
                '<' | '>' if is_bare => {
                    self.substitution(rest, is_bare, WordContext { node, source, state }, &mut word)
                }
                ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' if is_bare => None,
                _ => {
                    word.pattern.push((c, is_bare));
                    Some(after)
                }
            };
            let Some(next) = next else { break };
            rest = next;
            if word.pattern.len() > MAX_WORD_CHARS {
                // The rest is still read, since a substitution in it may name a denied file.
                self.unparsed("a word of it expands to more than 100,000 characters");
                word.is_unknown = true;
                word.pattern.clear();
            }
        }
        word.is_unknown |= !self.budget.spend(word.pattern.len());
        if !rest.is_empty() || quoting == Quoting::Double {
            self.unparsed("it has an expansion that Pinion does not follow");
            word.is_unknown = true;
        }
        word
    }

    /// Reads the substitution that `rest` starts with, and returns what follows it.
    fn substitution<'a>(
        &mut self,
        rest: &'a str,
        is_bare: bool,
        at: WordContext<'_>,
        word: &mut Expansion,
    ) -> Option<&'a str> {
        if let Some(inner) = rest.strip_prefix("$((") {
            // A name in arithmetic is evaluated in turn, and its value can hold a command.
            let length = arithmetic_length(inner)?;
            word.is_unknown = true;
            return inner.get(length..);
        }
        if let Some(inner) = rest.strip_prefix('`') {
            let (script, after) =
                inner.split_once('`').filter(|(script, _)| !script.contains('\\'))?;
            self.output_of(script, rest.len() - after.len(), at, word);
            return Some(after);
        }
        if matches!(rest.as_bytes(), [b'$' | b'<' | b'>', b'(', ..]) {
            let start = at.node.end_byte() - rest.len();
            let inner = at.node.descendant_for_byte_range(start, start + 2)?.parent()?;
            if !inner.kind().ends_with("_substitution") {
                return None;
            }
            let length = inner.end_byte().checked_sub(start)?;
            let script = rest.get(2..length)?.strip_suffix(')')?;
            if rest.starts_with('$') {
                self.output_of(script, length, at, word);
            } else {
                self.script(script, at.state);
                word.push_literal("/dev/stdin");
            }
            return rest.get(length..);
        }
        let after = rest.strip_prefix('$')?;
        if is_bare && let Some(quoted) = after.strip_prefix('\'') {
            let (quoted, after) =
                quoted.split_once('\'').filter(|(quoted, _)| !quoted.ends_with('\\'))?;
            let decoded = quoted.replace("\\t", "\t").replace("\\n", "\n");
            word.is_unknown |= decoded.contains('\\');
            word.push_literal(&decoded);
            return Some(after);
        }
        let name_length = |text: &str| {
            text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())
        };
        let (name, modifier, after) = match after.chars().next() {
            Some('{') => {
                let (inside, after) = after[1..].split_once('}')?;
                let (name, modifier) = inside.split_at(name_length(inside));
                let is_simple = modifier.is_empty()
                    || [":-", "-", "%", "#", "/"].iter().any(|op| modifier.starts_with(op));
                if !is_simple || modifier.contains(['$', '`', '(', '\\', '"', '\'']) {
                    return None;
                }
                (name, modifier, after)
            }
            Some('?' | '$' | '!' | '#' | '@' | '*' | '-') => ("", "", &after[1..]),
            Some('[') => return None,
            Some('"') if is_bare => return None,
            _ if name_length(after) == 0 => {
                word.push_literal("$");
                return Some(after);
            }
            // To zsh this is a subscript, which it evaluates.
            _ if after[name_length(after)..].starts_with('[') => return None,
            _ => (&after[..name_length(after)], "", &after[name_length(after)..]),
        };
        if programs::is_secret_name(name) && !at.state.variables.contains_key(name) {
            self.unparsed("it reads an environment variable that may hold a secret");
        }
        // Outside quotes, a value is split and globbed again.
        let stays_whole = |value: &String| {
            !is_bare || !(value.is_empty() || value.contains([' ', '\t', '\n', '*', '?', '[']))
        };
        let value = variable(name, at.state);
        word.is_unknown |= !self.budget.spend(value.as_ref().map_or(0, String::len));
        match value.filter(|value| modifier.is_empty() && stays_whole(value)) {
            Some(value) => word.push_literal(&value),
            None => word.is_unknown = true,
        }
        Some(after)
    }

    fn output_of(
        &mut self,
        script: &str,
        length: usize,
        at: WordContext<'_>,
        word: &mut Expansion,
    ) {
        let names = self.script(script, at.state).names;
        let dir = at.state.dir.as_ref().and_then(|dir| dir.to_str());
        match dir.filter(|dir| script == "pwd" && !dir.contains([' ', '*', '?', '['])) {
            Some(dir) => word.push_literal(dir),
            None => {
                word.is_unknown = true;
                let is_whole_word = length == text(at.node, at.source).len();
                word.names = if is_whole_word { names } else { None };
            }
        }
    }
}

fn variable(name: &str, state: &State) -> Option<String> {
    match (state.variables.get(name), name) {
        (Some(value), _) => value.clone(),
        (None, "PWD") => Some(state.dir.as_ref()?.to_str()?.to_owned()),
        (None, "HOME") => Some(std::env::home_dir()?.to_str()?.to_owned()),
        _ => None,
    }
}

fn unescape<'a>(after: &'a str, is_bare: bool, word: &mut Expansion) -> &'a str {
    match after.chars().next() {
        Some('\n') => &after[1..],
        Some(c) if is_bare || "$`\"\\".contains(c) => {
            word.pattern.push((c, false));
            &after[c.len_utf8()..]
        }
        _ => {
            word.push_literal("\\");
            after
        }
    }
}

/// The length up to and with the closing `))`, if only numbers and operators come before it.
fn arithmetic_length(inner: &str) -> Option<usize> {
    let mut open = 0_usize;
    for (at, c) in inner.char_indices() {
        match c {
            '(' => open += 1,
            ')' if open == 0 => return inner[at..].starts_with("))").then_some(at + 2),
            ')' => open -= 1,
            _ if c.is_ascii_digit() || " +-*/%<>=!&|^~?:".contains(c) => {}
            _ => return None,
        }
    }
    None
}
