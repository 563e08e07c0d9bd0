//! Redirections and here-documents.

use std::collections::HashSet;

use tree_sitter::Node;

use super::arg::Arg;
use super::call::is_stream;
use super::judge::Judge;
use super::judgement::Use;
use super::state::State;
use super::syntax::{children, text};
use super::word::Quoting;

impl Judge {
    /// Returns the words that the grammar files under a redirection, but that are arguments of the
    /// command.
    pub fn redirects<'tree>(
        &mut self,
        nodes: &[Node<'tree>],
        source: &str,
        state: &State,
    ) -> Vec<Node<'tree>> {
        let mut arguments = Vec::new();
        for node in nodes {
            match node.kind() {
                "file_redirect" => arguments.extend(self.file_redirect(*node, source, state)),
                "heredoc_redirect" => arguments.extend(self.here_document(*node, source, state)),
                "herestring_redirect" => {
                    for word in children(*node).into_iter().filter(Node::is_named) {
                        self.expand(word, source, state);
                    }
                }
                _ => self.unparsed("it has a redirection that Pinion does not follow"),
            }
        }
        arguments
    }

    fn file_redirect<'tree>(
        &mut self,
        node: Node<'tree>,
        source: &str,
        state: &State,
    ) -> Vec<Node<'tree>> {
        let operator = children(node)
            .into_iter()
            .find(|child| !child.is_named())
            .map_or("", |child| child.kind());
        let mut words: Vec<Node<'_>> =
            node.children_by_field_name("destination", &mut node.walk()).collect();
        if operator.ends_with('-') || words.is_empty() {
            return words;
        }
        let target = words.remove(0);
        // To a POSIX shell, `a &> f b` starts `a` in the background and then runs `b`.
        let splits = operator.starts_with('&') && !words.is_empty();
        if splits
            || source
                .get(node.byte_range().start..target.start_byte())
                .is_none_or(|gap| gap.contains('\n'))
        {
            self.unparsed("it has words after a redirection");
        }
        self.check_spacing(&[&[target], &words[..]].concat(), source);
        for target in self.expand(target, source, state) {
            let is_descriptor =
                |text: &str| operator.ends_with('&') && (text == "-" || text.parse::<u8>().is_ok());
            match &target {
                Arg::Known(text) if is_stream(text) || is_descriptor(text) => {}
                _ => match target.known().and_then(|text| state.path(text)) {
                    Some(path) if operator.contains('>') => self.record_use(Use::Redirect(path)),
                    Some(path) => self.record_use(Use::Read(path)),
                    None => self
                        .unparsed("it redirects to or from a path that can't be known beforehand"),
                },
            }
        }
        words
    }

    /// The grammar puts the rest of the line, such as `| sh`, inside the here-document's node.
    fn here_document<'tree>(
        &mut self,
        node: Node<'tree>,
        source: &str,
        state: &State,
    ) -> Vec<Node<'tree>> {
        let mut arguments: Vec<Node<'_>> =
            node.children_by_field_name("argument", &mut node.walk()).collect();
        let argument_ids: HashSet<usize> = arguments.iter().map(Node::id).collect();
        let mut is_quoted = false;
        let mut delimiter = String::new();
        for child in children(node).into_iter().filter(Node::is_named) {
            if self.budget.is_spent() {
                break;
            }
            let written = text(child, source);
            match child.kind() {
                "heredoc_start" => {
                    is_quoted = written.contains(['\'', '"', '\\']);
                    delimiter = written.replace(['\'', '"', '\\'], "");
                }
                "heredoc_body" if !is_quoted => {
                    drop(self.substitute(child, Quoting::HereDocument, source, state))
                }
                "heredoc_body" | "heredoc_end" | "file_descriptor" | "comment" => {}
                kind if kind.ends_with("_redirect") => {
                    arguments.extend(self.redirects(&[child], source, state))
                }
                _ if argument_ids.contains(&child.id()) => {}
                _ => {
                    // It may or may not run after the command, so the folder that it sees is not
                    // known for sure.
                    let flow = self.statement(
                        child,
                        &[],
                        source,
                        &State { piped_names: None, ..state.clone() },
                    );
                    if flow.passed.dir != state.dir || flow.passed.variables != state.variables {
                        self.unparsed("it changes the shell's state beside a here-document");
                    }
                }
            }
        }
        // The grammar and the shell must agree that the document ends at its last line, and not
        // before.
        let mut lines = text(node, source)
            .lines()
            .skip(1)
            .skip_while(|line| line.trim_start_matches('\t') != delimiter);
        let runs_on = source
            .get(node.end_byte()..)
            .is_some_and(|after| !after.is_empty() && !after.starts_with('\n'));
        let is_word = delimiter.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        if lines.next().is_none() || lines.next().is_some() || runs_on || !is_word {
            self.unparsed("the end of its here-document is unclear");
        }
        arguments
    }
}
