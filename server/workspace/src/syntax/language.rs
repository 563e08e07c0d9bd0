//! The table of languages. A new one is a row here and a file in `queries/`.
//!
//! A query captures each definition under its kind (`@function`, `@class`…) with its `@name`, and
//! what a file imports as `@import`. Where two patterns capture one name, the earlier pattern
//! decides the kind.

use std::path::Path;
use std::sync::OnceLock;

use tree_sitter::Query;

pub struct Language {
    pub name: &'static str,
    pub extensions: &'static [&'static str],
    pub(super) grammar: fn() -> tree_sitter::Language,
    pub(super) query: &'static [&'static str],
    /// Node kinds of named functions. Listed here so that finding a declaration needs no compiled
    /// query.
    pub(super) functions: &'static [&'static str],
    /// Node kinds that only group top-level items.
    pub(super) namespaces: &'static [&'static str],
    /// A letter that can start an identifier, to stand for `$` in structural patterns.
    pub(super) placeholder: char,
    /// Code in which an expression or statement parses, for patterns that don't parse alone. `%`
    /// marks the place.
    pub(super) pattern_hosts: &'static [&'static str],
}

const SCRIPT: &str = include_str!("queries/javascript.scm");
const TYPES: &str = include_str!("queries/typescript.scm");
const C: &str = include_str!("queries/c.scm");
const SCRIPT_FUNCTIONS: &[&str] =
    &["function_declaration", "generator_function_declaration", "method_definition"];
const C_NAMESPACES: &[&str] = &[
    "namespace_definition",
    "linkage_specification",
    "preproc_if",
    "preproc_ifdef",
    "preproc_else",
    "preproc_elif",
];

static LANGUAGES: [Language; 10] = [
    Language {
        name: "rust",
        extensions: &["rs"],
        grammar: || tree_sitter_rust::LANGUAGE.into(),
        query: &[include_str!("queries/rust.scm")],
        functions: &["function_item"],
        namespaces: &["mod_item"],
        placeholder: 'µ',
        pattern_hosts: &["fn f() { % }"],
    },
    Language {
        name: "typescript",
        extensions: &["ts", "mts", "cts"],
        grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        query: &[SCRIPT, TYPES],
        functions: SCRIPT_FUNCTIONS,
        namespaces: &["internal_module", "module"],
        placeholder: '$',
        pattern_hosts: &["class C { % }"],
    },
    Language {
        name: "tsx",
        extensions: &["tsx"],
        grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
        query: &[SCRIPT, TYPES],
        functions: SCRIPT_FUNCTIONS,
        namespaces: &["internal_module", "module"],
        placeholder: '$',
        pattern_hosts: &["class C { % }"],
    },
    Language {
        name: "javascript",
        extensions: &["js", "jsx", "mjs", "cjs"],
        grammar: || tree_sitter_javascript::LANGUAGE.into(),
        query: &[SCRIPT],
        functions: SCRIPT_FUNCTIONS,
        namespaces: &[],
        placeholder: '$',
        pattern_hosts: &["class C { % }"],
    },
    Language {
        name: "python",
        extensions: &["py", "pyi"],
        grammar: || tree_sitter_python::LANGUAGE.into(),
        query: &[include_str!("queries/python.scm")],
        functions: &["function_definition"],
        namespaces: &[],
        placeholder: 'µ',
        pattern_hosts: &[],
    },
    Language {
        name: "go",
        extensions: &["go"],
        grammar: || tree_sitter_go::LANGUAGE.into(),
        query: &[include_str!("queries/go.scm")],
        functions: &["function_declaration", "method_declaration"],
        namespaces: &[],
        placeholder: 'µ',
        pattern_hosts: &["func f() { % }"],
    },
    Language {
        name: "java",
        extensions: &["java"],
        grammar: || tree_sitter_java::LANGUAGE.into(),
        query: &[include_str!("queries/java.scm")],
        functions: &[
            "method_declaration",
            "constructor_declaration",
            "compact_constructor_declaration",
        ],
        namespaces: &[],
        placeholder: '$',
        pattern_hosts: &["class C { void f() { %; } }", "class C { % }"],
    },
    Language {
        name: "c",
        extensions: &["c"],
        grammar: || tree_sitter_c::LANGUAGE.into(),
        query: &[C],
        functions: &["function_definition"],
        namespaces: C_NAMESPACES,
        placeholder: 'µ',
        pattern_hosts: &["void f() { %; }"],
    },
    Language {
        name: "cpp",
        // A `.h` file may be either language, and this grammar reads both.
        extensions: &["cpp", "cc", "cxx", "c++", "h", "hpp", "hh", "hxx"],
        grammar: || tree_sitter_cpp::LANGUAGE.into(),
        query: &[C, include_str!("queries/cpp.scm")],
        functions: &["function_definition"],
        namespaces: C_NAMESPACES,
        placeholder: 'µ',
        pattern_hosts: &["void f() { %; }"],
    },
    Language {
        name: "csharp",
        extensions: &["cs"],
        grammar: || tree_sitter_c_sharp::LANGUAGE.into(),
        query: &[include_str!("queries/csharp.scm")],
        functions: &[
            "method_declaration",
            "constructor_declaration",
            "destructor_declaration",
            "operator_declaration",
            "property_declaration",
            "local_function_statement",
        ],
        namespaces: &["namespace_declaration"],
        placeholder: 'µ',
        pattern_hosts: &["class C { void F() { %; } }", "class C { % }"],
    },
];

static QUERIES: [OnceLock<Option<Query>>; LANGUAGES.len()] =
    [const { OnceLock::new() }; LANGUAGES.len()];

impl Language {
    pub fn all() -> &'static [Language] {
        &LANGUAGES
    }

    pub fn of(path: &Path) -> Option<&'static Language> {
        Self::with_extension(path.extension()?.to_str()?)
    }

    /// The language with this name or file extension, in any case.
    pub fn named(name: &str) -> Option<&'static Language> {
        let name = name.trim().to_ascii_lowercase();
        let name = match name.as_str() {
            "c#" | "c_sharp" | "c-sharp" => "csharp",
            "golang" => "go",
            "typescriptreact" => "tsx",
            "javascriptreact" => "javascript",
            other => other,
        };
        LANGUAGES
            .iter()
            .find(|language| language.name == name)
            .or_else(|| Self::with_extension(name))
    }

    fn with_extension(extension: &str) -> Option<&'static Language> {
        LANGUAGES.iter().find(|language| {
            language.extensions.iter().any(|known| known.eq_ignore_ascii_case(extension))
        })
    }

    /// Whether code in one language can name what the other defines.
    pub fn is_akin_to(&self, other: &Language) -> bool {
        self.query.first() == other.query.first()
    }

    /// Compiled on first use, because that takes tens of milliseconds.
    pub(super) fn query(&self) -> Option<&'static Query> {
        let (_, slot) =
            LANGUAGES.iter().zip(&QUERIES).find(|(language, _)| language.name == self.name)?;
        let compile = || {
            Query::new(&(self.grammar)(), &self.query.concat())
                .inspect_err(|error| tracing::error!(language = self.name, %error, "the symbol query is invalid"))
                .ok()
        };
        slot.get_or_init(compile).as_ref()
    }
}
