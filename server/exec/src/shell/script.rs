//! Follows a script's control flow, keeping track of the folder and the variables that each command
//! would see.

use tree_sitter::Node;

use super::arg::Arg;
use super::judge::Judge;
use super::state::{Flow, State};
use super::syntax::{children, parse, text};

const MAX_UNROLLED: usize = 200;

fn is_statement(node: &Node<'_>) -> bool {
    node.is_named() && node.kind() != "comment"
}

impl Judge {
    pub fn script(&mut self, source: &str, state: &State) -> Flow {
        // The grammar takes these for space between words, and a shell does not.
        let joins_words =
            source.match_indices("\\\n").any(|(at, _)| !source[..at].ends_with([' ', '\t']));
        if joins_words || source.contains(|c: char| c.is_control() && c != '\n' && c != '\t') {
            self.unparsed("it holds a control character, or a line break inside a word");
        }
        let Some(tree) = parse(source, &mut self.budget) else {
            self.budget.exhaust();
            return Flow::with_state(state);
        };
        if tree.root_node().has_error() {
            self.unparsed("it does not parse as shell");
        }
        self.statement(tree.root_node(), &[], source, state)
    }

    /// The grammar hangs redirections on a whole list or pipeline. They belong to its last command,
    /// so they are passed down.
    pub fn statement(
        &mut self,
        node: Node<'_>,
        redirects: &[Node<'_>],
        source: &str,
        state: &State,
    ) -> Flow {
        self.nested(state, |judge| match node.kind() {
            "command" => judge.simple_command(&children(node), redirects, source, state),
            "list" => judge.list(node, redirects, source, state),
            "pipeline" => judge.pipeline(node, redirects, source, state),
            "redirected_statement" => {
                let body = node.child_by_field_name("body");
                let own = children(node)
                    .into_iter()
                    .filter(|child| Some(*child) != body && is_statement(child));
                let all: Vec<Node<'_>> = own.chain(redirects.iter().copied()).collect();
                match body {
                    Some(body) => judge.statement(body, &all, source, state),
                    None => judge.simple_command(&[], &all, source, state),
                }
            }
            "negated_command" => {
                let Some(inner) = node.named_child(0) else { return Flow::with_state(state) };
                let flow = judge.statement(inner, redirects, source, state);
                Flow { passed: flow.failed, failed: flow.passed, names: None }
            }
            _ => {
                if !judge.redirects(redirects, source, state).is_empty() {
                    judge.unparsed("it has words after a redirection");
                }
                let flow = judge.compound(node, source, state);
                // A redirection that fails keeps the statement from running.
                if redirects.is_empty() {
                    flow
                } else {
                    Flow::with_state(&flow.either().join(state))
                }
            }
        })
    }

    fn compound(&mut self, node: Node<'_>, source: &str, state: &State) -> Flow {
        match node.kind() {
            "compound_statement" if text(node, source).starts_with("((") => {
                self.unparsed("it uses shell arithmetic");
                Flow::with_state(state)
            }
            "program" | "compound_statement" | "do_group" => self.sequence(node, source, state),
            "subshell" => {
                Flow { names: self.sequence(node, source, state).names, ..Flow::with_state(state) }
            }
            "if_statement" | "elif_clause" | "else_clause" => {
                Flow::with_state(&self.branches(node, source, state))
            }
            "while_statement" => {
                // The second round sees what the first may have changed.
                let after_one = self.branches(node, source, state);
                Flow::with_state(&self.branches(node, source, &after_one))
            }
            "for_statement" => self.for_loop(node, source, state),
            "variable_assignment" => self.simple_command(&[node], &[], source, state),
            "variable_assignments" => self.simple_command(&children(node), &[], source, state),
            "declaration_command" | "unset_command" => self.declaration(node, source, state),
            "test_command" => self.test(node, source, state),
            _ => {
                self.unparsed("it uses shell syntax that Pinion does not follow");
                // The commands inside are still worth finding: one may name a denied file.
                Flow::with_state(&self.branches(node, source, state))
            }
        }
    }

    fn sequence(&mut self, node: Node<'_>, source: &str, state: &State) -> Flow {
        let statements: Vec<Node<'_>> = children(node).into_iter().filter(is_statement).collect();
        let mut flow = Flow::with_state(state);
        for statement in &statements {
            if self.budget.is_spent() {
                break;
            }
            let before = flow.either();
            flow = self.statement(*statement, &[], source, &before);
            if statement.next_sibling().is_some_and(|next| next.kind() == "&") {
                flow = Flow::with_state(&before);
            }
        }
        if statements.len() != 1 {
            flow.names = None;
        }
        flow
    }

    /// Statements of which any may be skipped.
    fn branches(&mut self, node: Node<'_>, source: &str, state: &State) -> State {
        let mut state = state.clone();
        for child in children(node).into_iter().filter(is_statement) {
            if self.budget.is_spent() {
                break;
            }
            state = self.statement(child, &[], source, &state).either().join(&state);
        }
        state
    }

    fn list(
        &mut self,
        node: Node<'_>,
        redirects: &[Node<'_>],
        source: &str,
        state: &State,
    ) -> Flow {
        let parts: Vec<Node<'_>> =
            children(node).into_iter().filter(|child| child.kind() != "comment").collect();
        let [left, operator, right] = parts[..] else { return self.compound(node, source, state) };
        let left = self.statement(left, &[], source, state);
        if operator.kind() == "&&" {
            let right = self.statement(right, redirects, source, &left.passed);
            Flow { passed: right.passed, failed: right.failed.join(&left.failed), names: None }
        } else {
            let right = self.statement(right, redirects, source, &left.failed);
            Flow { passed: right.passed.join(&left.passed), failed: right.failed, names: None }
        }
    }

    fn pipeline(
        &mut self,
        node: Node<'_>,
        redirects: &[Node<'_>],
        source: &str,
        state: &State,
    ) -> Flow {
        let stages: Vec<Node<'_>> = children(node).into_iter().filter(is_statement).collect();
        let mut last = Flow { names: state.piped_names.clone(), ..Flow::with_state(state) };
        for (index, stage) in stages.iter().enumerate() {
            if self.budget.is_spent() {
                break;
            }
            let redirects = if index + 1 == stages.len() { redirects } else { &[] };
            let stage_state =
                State { is_piped: index > 0, piped_names: last.names, ..state.clone() };
            last = self.statement(*stage, redirects, source, &stage_state);
        }
        // Some shells run the last stage in the shell itself.
        Flow { names: last.names.take(), ..Flow::with_state(&state.clone().join(&last.either())) }
    }

    fn for_loop(&mut self, node: Node<'_>, source: &str, state: &State) -> Flow {
        let (Some(variable), Some(body)) =
            (node.child_by_field_name("variable"), node.child_by_field_name("body"))
        else {
            self.unparsed("it does not parse as shell");
            return Flow::with_state(state);
        };
        let name = text(variable, source);
        if !super::programs::is_plain_variable(name) || text(node, source).starts_with("select") {
            self.unparsed("its loop sets a variable that changes how commands run");
        }
        let words: Vec<Node<'_>> = node.children_by_field_name("value", &mut node.walk()).collect();
        let args: Vec<Arg> =
            words.into_iter().flat_map(|word| self.expand(word, source, state)).collect();
        let mut values: Vec<Option<String>> =
            args.iter().map(|arg| arg.known().map(str::to_owned)).collect();
        if values.is_empty() || values.len() > MAX_UNROLLED || values.contains(&None) {
            values = vec![None, None];
        }
        let mut state = state.clone();
        for value in values {
            if self.budget.is_spent() {
                break;
            }
            state.variables.insert(name.to_owned(), value);
            state = self.statement(body, &[], source, &state).either().join(&state);
        }
        Flow::with_state(&state)
    }
}
