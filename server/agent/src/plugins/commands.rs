//! The user's own slash commands: prompt files, skills and the prompts of MCP servers.

use std::sync::LazyLock;

use pinion_protocol::{Completion, CompletionKind, PromptParams};
use pinion_workspace::truncate;
use regex::{Captures, Regex};

use super::prompt_file::{self, PromptFile, Shelf};
use super::skills;
use crate::context::request::Draft;
use crate::turn::Scope;
use crate::{Engine, Error, Result};

const DETAIL_BYTES: usize = 120;

/// A file in a subfolder is named `folder:name`.
pub(super) fn files(shelf: &Shelf) -> Vec<PromptFile> {
    let mut commands = Vec::new();
    for folder in shelf.folders("commands") {
        for (outer, path) in prompt_file::entries(&folder.path) {
            let inner = prompt_file::entries(&path).into_iter().map(|(name, path)| (format!("{outer}:{name}"), path));
            for (name, path) in inner.chain([(outer.clone(), path.clone())]) {
                let file = name.strip_suffix(".md").and_then(|name| shelf.read(&folder, name, path));
                prompt_file::keep(&mut commands, file);
            }
        }
    }
    commands
}

fn files_and_skills(shelf: &Shelf) -> Vec<PromptFile> {
    let mut all = files(shelf);
    skills::all(shelf).into_iter().for_each(|skill| prompt_file::keep(&mut all, Some(skill)));
    all
}

impl Engine {
    pub(crate) fn plugin_commands(&self) -> Vec<Completion> {
        let completion = |name: &str, detail: &str| Completion {
            text: format!("/{name}"),
            detail: truncate::shorten(detail, DETAIL_BYTES).into(),
            kind: CompletionKind::Command,
        };
        let mut commands: Vec<_> =
            files_and_skills(&self.shelf()).iter().map(|file| completion(&file.name, &file.description)).collect();
        for server in self.start_plugins() {
            let catalogue = server.catalogue();
            commands.extend(catalogue.prompts.iter().map(|prompt| completion(&prompt.command, &prompt.description)));
        }
        commands
    }
}

/// The user's message, with a command replaced by its prompt. The user still sees what they typed.
pub(crate) async fn draft(scope: &Scope, mut prompt: PromptParams) -> Result<Draft> {
    let shown = prompt.text.clone();
    if let Some(text) = expand(scope, &shown).await? {
        prompt.text = scope.mask(&text);
    }
    Ok(Draft { shown, ..Draft::from_prompt(scope, prompt) })
}

async fn expand(scope: &Scope, text: &str) -> Result<Option<String>> {
    // A sub-agent's message is the model's, and commands are the user's.
    let Some(line) = text.trim().strip_prefix('/').filter(|_| scope.turn.delegator.is_none()) else { return Ok(None) };
    let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let arguments = arguments.trim();
    if let Some(file) = files_and_skills(&Shelf::of(scope)).into_iter().find(|file| file.name == name) {
        return Ok(Some(fill(&file.body, arguments)));
    }
    for server in scope.turn.engine.plugins.servers() {
        if server.may_own(name) {
            let asking = server.get_prompt(name, words(arguments));
            let answer = scope.turn.cancel.run_until_cancelled(asking).await.unwrap_or(Ok(None));
            if let Some(text) = answer.map_err(Error::Usage)? {
                return Ok(Some(text));
            }
        }
    }
    Ok(None)
}

/// Splits at spaces, except inside quotes that enclose a whole word: an apostrophe is only an apostrophe.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut rest) = (Vec::new(), text.trim());
    while !rest.is_empty() {
        let quoted = ['"', '\''].into_iter().find_map(|quote| rest.strip_prefix(quote)?.split_once(quote));
        let (word, after) = quoted.or_else(|| rest.split_once(char::is_whitespace)).unwrap_or((rest, ""));
        words.push(word.to_owned());
        rest = after.trim_start();
    }
    words
}

/// In one pass, so that a `$1` in the arguments stays as it is. Arguments with no place of their own go at the end.
fn fill(template: &str, arguments: &str) -> String {
    static PLACE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$(?:ARGUMENTS|([1-9])(?-u:\b))").expect("the pattern is valid"));
    if !PLACE.is_match(template) && !arguments.is_empty() {
        return format!("{template}\n\n{arguments}");
    }
    let words = words(arguments);
    let value = |place: &Captures| match place.get(1).and_then(|digit| digit.as_str().parse::<usize>().ok()) {
        Some(number) => words.get(number - 1).cloned().unwrap_or_default(),
        None => arguments.to_owned(),
    };
    PLACE.replace_all(template, value).into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn arguments_fill_their_places() {
        let cases = [
            ("Fix $ARGUMENTS.", "the $1 bug", "Fix the $1 bug."),
            ("$2 then $1, not $3", "'a b' don't", "don't then a b, not "),
            ("Costs $10", "x", "Costs $10\n\nx"),
            ("Review.", "", "Review."),
        ];
        for (template, arguments, expected) in cases {
            assert_eq!(super::fill(template, arguments), expected);
        }
    }
}
