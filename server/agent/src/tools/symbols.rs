//! `symbols`: where a name is defined and used, or what a file defines.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use pinion_protocol::{Access, LocateResponse, Place};
use pinion_workspace::index::{Definition, Found, Hit, Search};
use pinion_workspace::syntax::{self, Language};
use pinion_workspace::view::FileError;
use pinion_workspace::{rank, truncate};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::task::block_in_place;

use super::{BuiltIn, Call, Prepared, ToolError, ToolResult, files};
use crate::turn::Scope;
use pinion_config::permission::Effect;

const MAX_DEFINITIONS: usize = 40;
const MAX_REFERENCES: usize = 100;
const MAX_LINE_BYTES: usize = 160;
const MAX_NAME_BYTES: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Symbols {
    /// An exact identifier, or Type.member.
    name: Option<String>,
    /// A file or folder: with a name, where to look; alone, what to outline.
    path: Option<String>,
}

impl BuiltIn for Symbols {
    const NAME: &'static str = "symbols";
    const DESCRIPTION: &'static str = "With `name`: list where that function, type or variable is defined, with its \
        signature and lines, and every line of code that uses it, leaving out comments and strings. With only `path`: \
        outline a file or folder. Use it before changing a signature, and to pick the lines of a long file to read.";
    const ACCESS: Access = Access::Read;

    fn prepare(self, scope: &Scope) -> Result<Prepared, ToolError> {
        let name = self.name.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty());
        let (under, effects) = place_to_look(scope, self.path.as_deref())?;
        match (name, under) {
            (Some(name), _) if name.len() > MAX_NAME_BYTES => {
                Err("That is too long for a name. Use grep for text.".into())
            }
            (Some(name), under) => Ok(Prepared::new(name.clone(), effects, |call| find(call, name, under))),
            (None, Some(path)) => {
                Ok(Prepared::blocking(scope.display(&path), effects, move |call| outline(&call, &path)))
            }
            (None, None) => Err("Give `name` to find a symbol, or `path` to outline a file.".into()),
        }
    }
}

/// The real path of an optional argument, and the effect of reading there.
pub(super) fn place_to_look(scope: &Scope, path: Option<&str>) -> Result<(Option<PathBuf>, Vec<Effect>), ToolError> {
    let path = path.filter(|path| !path.trim().is_empty()).map(|path| files::resolve(scope, path)).transpose()?;
    Ok((path.as_ref().map(|path| path.real().to_owned()), path.into_iter().map(Effect::Read).collect()))
}

impl Call {
    /// Runs a search of the files that this call may show.
    pub(super) fn search<T>(&self, under: Option<&Path>, look: impl FnOnce(Search) -> T) -> Result<T, ToolError> {
        if let Some(missing) = under.filter(|path| !files::exists(self, path)) {
            return Err(files::explain(self, missing, FileError::NotFound));
        }
        let may_show = |path: &Path| self.policy.may_show(path);
        Ok(look(Search { view: &self.view, under, may_show: &may_show, cancel: &self.cancel }))
    }

    /// Where the editor has `name` on a line, unless the proposal has moved things in that file.
    pub(super) fn place_of(&self, path: &Path, line: usize, name: &str) -> Option<Place> {
        let text = self.view.text(path).ok().filter(|_| !self.view.overlay().contains_key(path))?;
        let row = text.lines().nth(line.checked_sub(1)?)?;
        let before = row.get(..syntax::whole_words(row, name).next()?)?;
        Some(Place {
            file: self.turn.workspace.file(path),
            line: u32::try_from(line - 1).ok()?,
            character: u32::try_from(before.encode_utf16().count()).ok()?,
        })
    }
}

fn outline(call: &Call, path: &Path) -> ToolResult {
    let name = call.display(path);
    if path.is_dir() {
        let index = call.turn.workspace.index(&call.config);
        let survey = call.search(Some(path), |search| index.survey(search, call.output_limit() / 2))?;
        return Ok(if survey.is_empty() { format!("{name} holds no source files.") } else { survey }.into());
    }
    let text = call.view.text(path).map_err(|error| files::explain(call, path, error))?;
    let outline = syntax::outline(path, &text);
    let imports =
        if outline.imports.is_empty() { String::new() } else { format!("Imports: {}\n", outline.imports.join(", ")) };
    Ok(match (Language::of(path), outline.to_string()) {
        (None, _) => format!("{name} is in no language that can be outlined. Read it, or use grep."),
        (_, _) if text.len() > syntax::MAX_PARSE_BYTES => format!("{name} is too large to outline. Use grep."),
        (_, symbols) if symbols.is_empty() => format!("{imports}{name} defines nothing."),
        (_, symbols) => format!("{imports}{symbols}"),
    }
    .into())
}

async fn find(call: Call, written: String, under: Option<PathBuf>) -> ToolResult {
    let index = call.turn.workspace.index(&call.config);
    let name = syntax::last_name(&written);
    let (definitions, mut references) = block_in_place(|| {
        call.search(under.as_deref(), |search| {
            let (definitions, files) = index.definitions(search, &written);
            let references = search.references(&files, name, &definitions, MAX_REFERENCES);
            (definitions, references)
        })
    })?;
    let mut text = describe_definitions(&call, &definitions);
    let mut heading = "References";
    if let Some(exact) = ask_editor(&call, name, &definitions, &references).await {
        if definitions.is_empty() && !exact.definitions.is_empty() {
            text = describe_hits(&call, "Definitions", &hits_at(&call, &exact.definitions));
        } else if !exact.references.is_empty() && call.view.overlay().is_empty() {
            references = hits_at(&call, &exact.references);
            references
                .hits
                .retain(|hit| !definitions.iter().any(|it| it.path == hit.path && it.symbol.line == hit.line));
            heading = "References, exact from the language's server";
        }
    }
    if text.is_empty() && references.hits.is_empty() {
        let near = index.snapshot(&call.view).map(|snapshot| {
            block_in_place(|| rank::fuzzy_symbols(name, &snapshot, &|path| call.policy.may_show(path), 5))
        });
        let near: Vec<String> = near.into_iter().flatten().map(|found| found.symbol.name).collect();
        let near = if near.is_empty() { String::new() } else { format!(" Similar names: {}.", near.join(", ")) };
        return Ok(format!(
            "No symbol of that name was found.{near} Names are case-sensitive; grep also finds comments, \
            strings and generated files."
        )
        .into());
    }
    if text.is_empty() {
        text = "No definition in these files; it may be a local, or come from a dependency.\n".into();
    }
    Ok((text + &describe_hits(&call, heading, &references)).into())
}

/// The language's own server needs one place to start from: the only definition, or else any use.
async fn ask_editor(call: &Call, name: &str, definitions: &[Definition], references: &Found) -> Option<LocateResponse> {
    let editor = call.turn.workspace.editor()?;
    let place = match definitions {
        [only] => call.place_of(&only.path, only.symbol.line, name)?,
        [] => references.hits.first().and_then(|hit| call.place_of(&hit.path, hit.line, name))?,
        _ => return None,
    };
    call.cancel.run_until_cancelled(editor.locate(place)).await?
}

fn hits_at(call: &Call, places: &[Place]) -> Found {
    let shown = |place: &Place| {
        let path = call.turn.workspace.resolve(&place.file).ok()?.real().to_owned();
        call.policy.may_show(&path).then_some((path, place.line as usize))
    };
    let places: BTreeSet<(PathBuf, usize)> = places.iter().filter_map(shown).collect();
    let has_more = places.len() > MAX_REFERENCES;
    let hit = |(path, row): (PathBuf, usize)| {
        let text = call.view.text(&path).ok()?.lines().nth(row)?.to_owned();
        Some(Hit { path, line: row + 1, text })
    };
    Found { hits: block_in_place(|| places.into_iter().take(MAX_REFERENCES).filter_map(hit).collect()), has_more }
}

fn describe_definitions(call: &Call, definitions: &[Definition]) -> String {
    let mut text = String::from(if definitions.is_empty() { "" } else { "Definitions:\n" });
    for Definition { path, symbol } in definitions.iter().take(MAX_DEFINITIONS) {
        let (first, last) = (symbol.lines.start(), symbol.lines.end());
        let lines = if first == last { first.to_string() } else { format!("{first}-{last}") };
        let _ = writeln!(text, "{}:{lines}: {}", call.display(path), symbol.signature);
    }
    if definitions.len() > MAX_DEFINITIONS {
        let _ = writeln!(text, "… and {} more. Narrow the search with `path`.", definitions.len() - MAX_DEFINITIONS);
    }
    text
}

fn describe_hits(call: &Call, heading: &str, found: &Found) -> String {
    let mut text = format!("{heading}:{}\n", if found.hits.is_empty() { " none." } else { "" });
    for hit in &found.hits {
        let _ = writeln!(
            text,
            "{}:{}: {}",
            call.display(&hit.path),
            hit.line,
            truncate::shorten(hit.text.trim(), MAX_LINE_BYTES)
        );
    }
    if found.has_more {
        text += "… and more. Narrow the search with `path`.\n";
    }
    text
}
