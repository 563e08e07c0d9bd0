//! The rules for the modules of one crate.

use std::path::Path;

use crate::cycles::{self, Import};
use crate::parse::{self, Modules};
use crate::resolve::defining_module;
use crate::tables::{Layers, ROOT};

pub fn check(repository: &Path, root_file: &str, layers: Layers) -> Vec<String> {
    let modules = parse::read_crate(repository, root_file);
    let imports = imports(&modules);
    [
        differences_from_table(&modules, root_file, layers),
        upward_imports(&imports, layers),
        misplaced_impls(&modules),
        cycles::check(&imports),
    ]
    .concat()
}

fn layer_of(module: &[String]) -> &str {
    module.first().map_or(ROOT, String::as_str)
}

/// Rows count from 1 at the top. The root file is above them all, unless the table places it.
fn row_of(layer: &str, layers: Layers) -> Option<usize> {
    match layers.iter().position(|row| row.contains(&layer)) {
        Some(index) => Some(index + 1),
        None if layer == ROOT => Some(0),
        None => None,
    }
}

fn imports(modules: &Modules) -> Vec<Import> {
    let mut imports = Vec::new();
    for (path, module) in modules {
        for mention in &module.mentions {
            // The crate's public face belongs to no layer.
            if path.is_empty() && mention.is_reexport {
                continue;
            }
            if let Some(to) = defining_module(modules, path, &mention.segments) {
                imports.push(Import { from: path.clone(), to, site: mention.site.clone() });
            }
        }
    }
    imports
}

fn differences_from_table(modules: &Modules, root_file: &str, layers: Layers) -> Vec<String> {
    let mut violations = Vec::new();
    for (path, module) in modules {
        if let [name] = path.as_slice()
            && row_of(name, layers).is_none()
        {
            violations.push(format!("{}:1: the table of layers lacks {name}", module.file));
        }
    }
    for name in layers.concat() {
        if name != ROOT && !modules.contains_key([name.to_owned()].as_slice()) {
            violations
                .push(format!("{root_file}:1: the table of layers has {name}, which is gone"));
        }
    }
    violations
}

/// Each file is reported once for each layer, at its first import of it.
fn upward_imports(imports: &[Import], layers: Layers) -> Vec<String> {
    let mut violations = Vec::new();
    let mut reported = Vec::new();
    for import in imports {
        let from = layer_of(&import.from);
        let to = layer_of(&import.to);
        let Some(from_row) = row_of(from, layers) else { continue };
        let Some(to_row) = row_of(to, layers) else { continue };
        if from != to && to_row <= from_row && !reported.contains(&(&import.from, to)) {
            reported.push((&import.from, to));
            violations.push(format!("{}: {from} imports {to}, which is not below it", import.site));
        }
    }
    violations
}

/// Such an `impl` would let a lower layer call a higher one's code with no import to show it.
fn misplaced_impls(modules: &Modules) -> Vec<String> {
    let mut violations = Vec::new();
    for (path, module) in modules {
        for block in &module.impls {
            let resolve = |name: &[String]| defining_module(modules, path, name);
            // One of the crate's own traits has to be imported, so the other rules cover it.
            if block.of_trait.as_deref().and_then(resolve).is_some() {
                continue;
            }
            let Some(home) = resolve(&block.for_type.segments) else { continue };
            if layer_of(&home) != layer_of(path) {
                violations.push(format!(
                    "{}: this impl of {} belongs in {}",
                    block.for_type.site,
                    block.for_type.segments.join("::"),
                    layer_of(&home),
                ));
            }
        }
    }
    violations
}
