//! Finds the module that defines what a path names, through any number of re-exports.

use std::collections::BTreeSet;

use crate::parse::{ModulePath, Modules};

/// Nothing if the path leads out of the crate.
pub fn defining_module(modules: &Modules, from: &[String], path: &[String]) -> Option<ModulePath> {
    match (Resolver { modules, in_progress: BTreeSet::new() }).resolve(from, path)? {
        Found::Module(module) | Found::ItemIn(module) => Some(module),
    }
}

enum Found {
    Module(ModulePath),
    ItemIn(ModulePath),
}

struct Resolver<'a> {
    modules: &'a Modules,
    /// The look-ups that are under way, since globs may lead in a circle.
    in_progress: BTreeSet<ModulePath>,
}

impl Resolver<'_> {
    fn resolve(&mut self, from: &[String], path: &[String]) -> Option<Found> {
        let mut module = from.to_vec();
        for (index, name) in path.iter().enumerate() {
            match name.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                _ => match self.look_up(&module, name) {
                    Some(Found::Module(next)) => module = next,
                    Some(item) => return Some(item),
                    None if index > 0 && self.is_made_by_macro(&module, name) => {
                        return Some(Found::ItemIn(module));
                    }
                    None => return None,
                },
            }
        }
        Some(Found::Module(module))
    }

    /// A name that was not found must come from a macro, unless it is imported from another crate
    /// or is still being looked up.
    fn is_made_by_macro(&self, module: &[String], name: &str) -> bool {
        !self.modules[module].imported.contains_key(name)
            && !self.in_progress.contains(&[module, &[name.to_owned()]].concat())
    }

    fn look_up(&mut self, module: &[String], name: &str) -> Option<Found> {
        let full_name = [module, &[name.to_owned()]].concat();
        if self.modules.contains_key(&full_name) {
            return Some(Found::Module(full_name));
        }
        if self.modules[module].defined.contains(name) {
            return Some(Found::ItemIn(module.to_vec()));
        }
        if !self.in_progress.insert(full_name.clone()) {
            return None;
        }
        let found = self.follow_imports(module, name);
        self.in_progress.remove(&full_name);
        found
    }

    fn follow_imports(&mut self, module: &[String], name: &str) -> Option<Found> {
        let scope = &self.modules[module];
        if let Some(path) = scope.imported.get(name) {
            return self.resolve(module, path);
        }
        for glob in &scope.globs {
            if let Some(Found::Module(source)) = self.resolve(module, glob)
                && let Some(found) = self.look_up(&source, name)
            {
                return Some(found);
            }
        }
        None
    }
}
