//! Reads a crate's modules: what each defines, and every path that it names. Code under
//! `#[cfg(test)]` is left out, and code for every platform is kept.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{Ident, Spacing, TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, Meta, Token, Type, UseTree};

/// A module's names from the crate's root down. The root's own path is empty.
pub type ModulePath = Vec<String>;
pub type Modules = BTreeMap<ModulePath, Module>;

#[derive(Default)]
pub struct Module {
    /// Relative to the repository. If each platform has its own, this is the one last read.
    pub file: String,
    pub defined: BTreeSet<String>,
    /// What each name that a `use` brings in stands for.
    pub imported: BTreeMap<String, Vec<String>>,
    /// The `a::b` of each `use a::b::*`.
    pub globs: Vec<Vec<String>>,
    pub mentions: Vec<Mention>,
    pub impls: Vec<Impl>,
}

/// A path as it is written.
pub struct Mention {
    pub segments: Vec<String>,
    /// `file:line`
    pub site: String,
    pub is_reexport: bool,
}

pub struct Impl {
    pub of_trait: Option<Vec<String>>,
    pub for_type: Mention,
}

pub fn read_crate(repository: &Path, root_file: &str) -> Modules {
    let mut modules = Modules::new();
    let root =
        Place { path: Vec::new(), file: root_file.into(), folder: folder_of(root_file).into() };
    read_file(repository, &root, &mut modules);
    modules
}

/// Where a module is.
struct Place {
    path: ModulePath,
    file: String,
    /// Holds the files of its child modules.
    folder: String,
}

fn read_file(repository: &Path, place: &Place, modules: &mut Modules) {
    let file = &place.file;
    let text = std::fs::read_to_string(repository.join(file))
        .unwrap_or_else(|error| panic!("can't read {file}: {error}"));
    let syntax = syn::parse_file(&text)
        .unwrap_or_else(|error| panic!("{file}:{}: {error}", error.span().start().line));
    if !is_for_tests(&syntax.attrs) {
        read_items(repository, place, &syntax.items, modules);
    }
}

fn read_items(repository: &Path, place: &Place, items: &[Item], modules: &mut Modules) {
    // Two modules for different platforms may share a name.
    let module = modules.entry(place.path.clone()).or_default();
    module.file = place.file.clone();
    for item in items {
        let (attributes, name) = attributes_and_name(item);
        if !is_for_tests(attributes) {
            module.defined.extend(name.map(Ident::to_string));
            module.defined.extend(names_in_macro(item));
            module.visit_item(item);
        }
    }
    for item in items {
        if let Item::Mod(child) = item
            && !is_for_tests(&child.attrs)
        {
            read_child(repository, place, child, modules);
        }
    }
}

fn read_child(repository: &Path, parent: &Place, child: &syn::ItemMod, modules: &mut Modules) {
    let name = child.ident.to_string();
    let folder = format!("{}/{name}", parent.folder);
    let path = [parent.path.as_slice(), &[name]].concat();
    if let Some((_, items)) = &child.content {
        let place = Place { path, file: parent.file.clone(), folder };
        return read_items(repository, &place, items, modules);
    }
    if let Some(relative) = path_attribute(&child.attrs) {
        let file = format!("{}/{relative}", folder_of(&parent.file));
        let place = Place { path, folder: folder_of(&file).into(), file };
        return read_file(repository, &place, modules);
    }
    let mut file = format!("{folder}.rs");
    if !repository.join(&file).exists() {
        file = format!("{folder}/mod.rs");
    }
    read_file(repository, &Place { path, file, folder }, modules);
}

fn folder_of(file: &str) -> &str {
    file.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

/// The file that `#[path = ".."]` names.
fn path_attribute(attributes: &[Attribute]) -> Option<String> {
    let attribute = attributes.iter().find(|attribute| attribute.path().is_ident("path"))?;
    match &attribute.meta.require_name_value().ok()?.value {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(file), .. }) => Some(file.value()),
        _ => None,
    }
}

/// The name is absent for a module, and for an item that has none.
fn attributes_and_name(item: &Item) -> (&[Attribute], Option<&Ident>) {
    match item {
        Item::Const(it) => (&it.attrs, Some(&it.ident)),
        Item::Enum(it) => (&it.attrs, Some(&it.ident)),
        Item::Fn(it) => (&it.attrs, Some(&it.sig.ident)),
        Item::Macro(it) => (&it.attrs, it.ident.as_ref()),
        Item::Static(it) => (&it.attrs, Some(&it.ident)),
        Item::Struct(it) => (&it.attrs, Some(&it.ident)),
        Item::Trait(it) => (&it.attrs, Some(&it.ident)),
        Item::Type(it) => (&it.attrs, Some(&it.ident)),
        Item::Union(it) => (&it.attrs, Some(&it.ident)),
        Item::Impl(it) => (&it.attrs, None),
        Item::Mod(it) => (&it.attrs, None),
        Item::Use(it) => (&it.attrs, None),
        _ => (&[], None),
    }
}

/// What a macro such as `wire! { struct A; }` defines, if its argument is a list of items.
fn names_in_macro(item: &Item) -> Vec<String> {
    let Item::Macro(invocation) = item else { return Vec::new() };
    let Ok(inner) = syn::parse2::<syn::File>(invocation.mac.tokens.clone()) else {
        return Vec::new();
    };
    inner
        .items
        .iter()
        .filter_map(|item| attributes_and_name(item).1)
        .map(Ident::to_string)
        .collect()
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let mut conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.any(|condition| condition.parse_args().is_ok_and(|meta| requires_test(&meta)))
}

/// True for `test` and `all(test, ..)`, but not for `not(test)` or `any(test, ..)`.
fn requires_test(condition: &Meta) -> bool {
    match condition {
        Meta::Path(path) => path.is_ident("test"),
        Meta::List(list) if list.path.is_ident("all") => list
            .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
            .is_ok_and(|parts| parts.iter().any(requires_test)),
        _ => false,
    }
}

/// The `T` of `T`, `&T` or `dyn T`.
fn named_type(written: &Type) -> Option<&syn::Path> {
    match written {
        Type::Path(it) => Some(&it.path),
        Type::Reference(it) => named_type(&it.elem),
        Type::TraitObject(it) => match it.bounds.first()? {
            syn::TypeParamBound::Trait(bound) => Some(&bound.path),
            _ => None,
        },
        _ => None,
    }
}

impl Module {
    fn mention<'a>(&self, names: impl IntoIterator<Item = &'a Ident>) -> Mention {
        let mut segments = Vec::new();
        let mut line = 0;
        for name in names {
            segments.push(name.to_string());
            line = name.span().start().line;
        }
        Mention { segments, site: format!("{}:{line}", self.file), is_reexport: false }
    }

    fn mention_of_path(&self, path: &syn::Path) -> Mention {
        self.mention(path.segments.iter().map(|segment| &segment.ident))
    }

    fn add_use(&mut self, prefix: &[&Ident], tree: &UseTree, is_reexport: bool) {
        let (name, alias) = match tree {
            UseTree::Path(it) => {
                return self.add_use(&[prefix, &[&it.ident]].concat(), &it.tree, is_reexport);
            }
            UseTree::Group(group) => {
                for branch in &group.items {
                    self.add_use(prefix, branch, is_reexport);
                }
                return;
            }
            UseTree::Glob(_) => {
                let module = Mention { is_reexport, ..self.mention(prefix.iter().copied()) };
                self.globs.push(module.segments.clone());
                return self.mentions.push(module);
            }
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(&it.rename)),
        };
        let mut path = prefix.to_vec();
        if name != "self" {
            path.push(name);
        }
        let Some(local_name) = alias.or(path.last().copied()) else { return };
        let used = Mention { is_reexport, ..self.mention(path) };
        self.imported.entry(local_name.to_string()).or_insert(used.segments.clone());
        self.mentions.push(used);
    }

    /// Finds each `a::b` in the arguments of a macro or an attribute, which `syn` leaves unparsed.
    fn add_paths_in(&mut self, tokens: TokenStream) {
        let mut path: Vec<Ident> = Vec::new();
        let mut colons = 0;
        for token in tokens {
            match token {
                TokenTree::Punct(mark)
                    if mark.as_char() == ':'
                        && (colons == 1 || mark.spacing() == Spacing::Joint) =>
                {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(name) if colons == 2 => path.push(name),
                TokenTree::Ident(name) => {
                    self.add_inline(self.mention(&path));
                    path = vec![name];
                }
                other => {
                    self.add_inline(self.mention(&path));
                    path.clear();
                    if let TokenTree::Group(group) = other {
                        self.add_paths_in(group.stream());
                    }
                }
            }
            colons = 0;
        }
        self.add_inline(self.mention(&path));
    }

    /// A lone lower-case name is left out, because it is most often a variable.
    fn add_inline(&mut self, path: Mention) {
        let is_lone_type =
            path.segments.first().is_some_and(|it| it.starts_with(char::is_uppercase));
        if path.segments.len() > 1 || is_lone_type {
            self.mentions.push(path);
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        if !matches!(item, Item::Mod(_)) && !is_for_tests(attributes_and_name(item).0) {
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        if !matches!(item, ImplItem::Fn(method) if is_for_tests(&method.attrs)) {
            visit::visit_impl_item(self, item);
        }
    }

    fn visit_field(&mut self, field: &syn::Field) {
        if !is_for_tests(&field.attrs) {
            visit::visit_field(self, field);
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&[], &item.tree, !matches!(item.vis, syn::Visibility::Inherited));
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        if let Some(path) = named_type(&item.self_ty) {
            let of_trait =
                item.trait_.as_ref().map(|(_, path, _)| self.mention_of_path(path).segments);
            self.impls.push(Impl { of_trait, for_type: self.mention_of_path(path) });
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() {
            self.add_inline(self.mention_of_path(path));
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, invocation: &syn::Macro) {
        self.visit_path(&invocation.path);
        self.add_paths_in(invocation.tokens.clone());
    }

    /// Serde names functions and modules in strings, as in `#[serde(with = "crate::paths")]`.
    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.add_paths_in(list.tokens.clone());
        if !list.path.is_ident("serde") {
            return;
        }
        for token in list.tokens.clone() {
            if let Ok(text) = syn::parse2::<syn::LitStr>(token.into())
                && let Ok(path) = text.parse::<syn::Path>()
                && path.segments.len() > 1
            {
                self.mentions.push(self.mention_of_path(&path));
            }
        }
    }

    /// `pub(in crate::a)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}
