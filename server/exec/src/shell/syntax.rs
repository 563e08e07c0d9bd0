//! Parsing, and helpers for tree-sitter's nodes.

use std::cell::RefCell;
use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::budget::Budget;

/// The grammar is handed this much at a time, so that reading the same text again is paid for.
const PIECE_BYTES: usize = 256;
/// Parsing a byte takes longer than copying one.
const COST_PER_BYTE: usize = 8;

/// `None` when the budget runs out.
pub fn parse(source: &str, budget: &mut Budget) -> Option<Tree> {
    if !budget.spend(source.len() * COST_PER_BYTE) {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let budget = RefCell::new(budget);
    let mut read = |offset: usize, _| {
        let rest = source.as_bytes().get(offset..).unwrap_or_default();
        let piece = &rest[..rest.len().min(PIECE_BYTES)];
        if budget.borrow_mut().spend(piece.len() / 4) { piece } else { &[] }
    };
    let mut go_on = |_: &ParseState| {
        if budget.borrow_mut().spend(1) {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut go_on);
    let tree = parser.parse_with_options(&mut read, None, Some(options));
    if budget.borrow().is_spent() { None } else { tree }
}

pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

pub fn text<'a>(node: Node<'_>, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}
