//! Finds import cycles between siblings, at every depth of a tree of modules or files.
//!
//! An import of `a/y/two` by `a/x/one` is an edge from `a/x` to `a/y`: a folder answers for all
//! that is in it. Imports between a module and its own parent or child make no edge.

use std::collections::{BTreeMap, BTreeSet};

pub struct Import {
    pub from: Vec<String>,
    pub to: Vec<String>,
    /// `file:line`
    pub site: String,
}

/// For each module, the siblings that it imports, each with the first import that does so.
type Graph = BTreeMap<String, BTreeMap<String, String>>;

/// One violation for each edge that is part of a cycle.
pub fn check(imports: &[Import]) -> Vec<String> {
    let mut graph = Graph::new();
    for Import { from, to, site } in imports {
        if let Some(depth) = from.iter().zip(to).position(|(left, right)| left != right) {
            let edges = graph.entry(from[..=depth].join("/")).or_default();
            edges.entry(to[..=depth].join("/")).or_insert(site.clone());
        }
    }
    let mut violations = Vec::new();
    for (from, edges) in &graph {
        for (to, site) in edges {
            if reaches(&graph, to, from) {
                violations.push(format!("{site}: cycle: {from} imports {to}, which leads back"));
            }
        }
    }
    violations
}

fn reaches(graph: &Graph, start: &str, goal: &str) -> bool {
    let mut seen = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(module) = pending.pop() {
        if module == goal {
            return true;
        }
        if seen.insert(module)
            && let Some(edges) = graph.get(module)
        {
            pending.extend(edges.keys().map(String::as_str));
        }
    }
    false
}
