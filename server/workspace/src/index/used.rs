//! The definitions that some lines rely on, to show beside them in a fix.

use std::path::{Path, PathBuf};

use super::handle::Index;
use super::imports;
use crate::syntax::{self, Language, Lines, Symbol, SymbolKind};
use crate::view::{MayShow, View};

const MAX_EXCERPTS: usize = 8;
const MAX_FILES_READ: usize = 24;
/// A longer type or value is cut, and a longer function is shown by its signature.
const MAX_EXCERPT_LINES: usize = 24;
const MAX_FUNCTION_LINES: usize = 8;
const MAX_EXCERPT_BYTES: usize = 1500;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub path: PathBuf,
    /// Of the whole definition, which `text` may shorten.
    pub lines: Lines,
    pub text: String,
}

impl Index {
    /// Looks in the file itself, then in what it imports, then wherever the index, if it is ready,
    /// knows of exactly one definition. It never waits for the index.
    pub fn definitions_used(
        &self,
        view: &View,
        path: &Path,
        lines: &Lines,
        may_show: MayShow,
    ) -> Vec<Excerpt> {
        let (Ok(text), Some(language)) = (view.text(path), Language::of(path)) else {
            return Vec::new();
        };
        let outline = syntax::outline(path, &text);
        let (own, others): (Vec<_>, _) =
            outline.symbols.into_iter().partition(|symbol| lines.contains(&symbol.line));
        let mut wanted = syntax::names_used(path, &text, lines);
        wanted.retain(|name| name.len() > 1 && own.iter().all(|symbol| symbol.name != *name));
        let mut excerpts = take_excerpts(path, &text, others, &mut wanted);

        let exists = |path: &Path| view.overlay().contains_key(path) || path.is_file();
        let mut files: Vec<PathBuf> =
            outline.imports.iter().flat_map(|it| imports::resolve(path, it, &exists)).collect();
        if matches!(language.name, "go" | "java" | "csharp") {
            files.extend(siblings(path));
        }
        let mut look_in = |files: Vec<PathBuf>, wanted: &mut Vec<String>| {
            let real = files.iter().filter_map(|file| view.roots().resolve_path(file).ok());
            for file in
                real.filter(|file| file.is_inside() && may_show(file.real())).take(MAX_FILES_READ)
            {
                let Ok(text) = view.text(file.real()) else { continue };
                if wanted.iter().any(|name| syntax::whole_words(&text, name).next().is_some()) {
                    let symbols = syntax::outline(file.real(), &text).symbols;
                    excerpts.extend(take_excerpts(file.real(), &text, symbols, wanted));
                }
            }
        };
        look_in(files, &mut wanted);
        // A short name defined once elsewhere is more often a local or a library's method than that
        // definition.
        wanted.retain(|name| name.contains('_') || name.contains(char::is_uppercase));
        look_in(self.sole_definers(path, language, &wanted), &mut wanted);
        excerpts.truncate(MAX_EXCERPTS);
        excerpts
    }

    fn sole_definers(&self, from: &Path, language: &Language, names: &[String]) -> Vec<PathBuf> {
        let Some(snapshot) = self.of_disk() else { return Vec::new() };
        let is_akin = |path: &Path| {
            path != from && Language::of(path).is_some_and(|it| it.is_akin_to(language))
        };
        let sole = |name: &String| {
            let mut definers =
                snapshot.files().filter(|(path, record)| record.defines(name) && is_akin(path));
            let (path, _) = definers.next()?;
            if definers.next().is_some() { None } else { Some(path.to_owned()) }
        };
        names.iter().take(MAX_FILES_READ).filter_map(sole).collect()
    }
}

/// In some languages the files of one folder see each other without imports.
fn siblings(path: &Path) -> Vec<PathBuf> {
    let entries =
        path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    files.retain(|file| file != path && file.extension() == path.extension());
    files.sort_unstable();
    files
}

/// The excerpts for the wanted names that this file defines, which are then wanted no more.
fn take_excerpts(
    path: &Path,
    text: &str,
    symbols: Vec<Symbol>,
    wanted: &mut Vec<String>,
) -> Vec<Excerpt> {
    let mut excerpts: Vec<Excerpt> = Vec::new();
    for symbol in symbols {
        let is_shown = excerpts.last().is_some_and(|last| last.text.contains(&symbol.signature));
        if symbol.is_definition()
            && !matches!(symbol.kind, SymbolKind::Member | SymbolKind::Module)
            && let Some(position) = wanted.iter().position(|name| *name == symbol.name)
        {
            wanted.remove(position);
            if !is_shown {
                excerpts.push(Excerpt::of(path, text, &symbol));
            }
        }
    }
    excerpts
}

impl Excerpt {
    fn of(path: &Path, text: &str, symbol: &Symbol) -> Excerpt {
        let count = symbol.lines.clone().count();
        let text = if symbol.kind == SymbolKind::Function && count > MAX_FUNCTION_LINES {
            format!("{} …", symbol.signature)
        } else {
            let rows =
                text.lines().skip(symbol.lines.start() - 1).take(count.min(MAX_EXCERPT_LINES));
            let shown: Vec<&str> = rows.chain((count > MAX_EXCERPT_LINES).then_some("…")).collect();
            crate::truncate::shorten(&shown.join("\n"), MAX_EXCERPT_BYTES).into_owned()
        };
        Excerpt { path: path.to_owned(), lines: symbol.lines.clone(), text }
    }
}
