//! What only an editor can give, and how the two sides agree on it.

wire! {
    /// Sent as `initializationOptions.pinion`. The server answers with `capabilities.experimental.pinion.version`.
    #[derive(Default)]
    #[ts(optional_fields)]
    pub struct ClientOptions {
        pub version: u32,
        /// The client draws conversations, questions and reviews itself, from `pinion/conversation/event`.
        pub panel: Option<bool>,
        /// The client answers `pinion/editor/diagnostics`.
        pub diagnostics: Option<bool>,
        /// The client answers `pinion/editor/save`.
        pub save: Option<bool>,
        /// The client answers `pinion/editor/reformats`.
        pub reformats: Option<bool>,
        /// The client answers `pinion/editor/locate` and `pinion/editor/rename`.
        pub navigation: Option<bool>,
        /// The editor's proxy setting.
        pub proxy: Option<String>,
    }

    #[ts(optional_fields)]
    pub struct Diagnostic {
        pub file: String,
        pub line: u32,
        pub severity: Severity,
        pub message: String,
        /// Such as `ts(2322)`.
        pub source: Option<String>,
    }

    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub enum Severity {
        Info,
        Warning,
        Error,
    }

    #[derive(Default)]
    pub struct DiagnosticsParams {
        /// Empty for all files.
        pub files: Vec<String>,
        /// The files have just changed: wait briefly for the language's own server to catch up.
        pub settle: bool,
    }

    #[ts(optional_fields)]
    pub struct DiagnosticsResponse {
        pub diagnostics: Vec<Diagnostic>,
        /// Those of the files that nothing has checked since they last changed, so that their problems may be out of date.
        pub unchecked: Option<Vec<String>>,
    }

    pub struct SaveParams {
        pub files: Vec<String>,
    }

    pub struct ReformatsResponse {
        pub files: Vec<String>,
    }

    /// A file's old and new `file`.
    pub struct MovedParams {
        pub from: String,
        pub to: String,
    }

    /// A place in a file. `character` counts UTF-16 code units.
    pub struct Place {
        pub file: String,
        pub line: u32,
        pub character: u32,
    }

    #[derive(Default)]
    pub struct LocateResponse {
        pub definitions: Vec<Place>,
        pub references: Vec<Place>,
    }

    pub struct RenameSymbolParams {
        pub place: Place,
        pub new_name: String,
    }

    /// The edits of a rename, not applied.
    pub struct RenameSymbolResponse {
        pub edits: Vec<Replacement>,
    }

    pub struct Replacement {
        pub start: Place,
        pub end_line: u32,
        pub end_character: u32,
        pub text: String,
    }
}
