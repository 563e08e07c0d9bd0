//! Completing the mention at the end of what the user has typed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pinion_protocol::{CompleteResponse, Completion, CompletionKind};
use pinion_workspace::index::Search;
use pinion_workspace::rank::{fuzzy_paths, fuzzy_symbols};

use super::Engine;

const SPECIAL: [(&str, &str); 2] =
    [("problems", "Errors and warnings in the editor"), ("diff", "Uncommitted changes")];
const MAX_PATHS: usize = 15;
const MAX_SYMBOLS: usize = 8;
const MAX_TYPED_BYTES: usize = 256;

impl Engine {
    /// Paths come at once, by a walk if need be. Symbols come once the index is ready.
    pub(super) fn complete_mention(&self, text: &str) -> CompleteResponse {
        let Some(mention) = last_mention(text) else { return CompleteResponse::default() };
        let typed = mention[1..].trim_start_matches('"');
        let config = self.config().current();
        let view = self.workspace().view();
        let index = self.workspace().index(&config);
        let policy = self.services.file_policy(&config);
        let may_show = |path: &Path| policy.may_show(path);
        let snapshot = index.snapshot(&view);
        let files: Vec<PathBuf> = match &snapshot {
            Some(snapshot) => snapshot.paths().map(Path::to_owned).collect(),
            None => {
                index.watch();
                index.files(Search {
                    // A menu shows only the best few anyway.
                    left_out: &Default::default(),
                    view: &view,
                    under: None,
                    may_show: &|_| true,
                    cancel: &self.services.closing,
                })
            }
        };

        let completion = |name: &str, detail: String, kind| {
            let text = if name.contains(' ') { format!("@\"{name}\"") } else { format!("@{name}") };
            Completion { text, detail, kind }
        };
        let special = SPECIAL.iter().filter(|(name, _)| name.starts_with(typed));
        let mut items: Vec<_> = special
            .map(|(name, detail)| completion(name, (*detail).into(), CompletionKind::Special))
            .collect();

        let mut names = BTreeSet::new();
        for name in files.iter().map(|file| view.roots().display(file)) {
            names.extend(name.match_indices('/').map(|(at, _)| name[..=at].to_owned()));
            names.insert(name);
        }
        // With nothing typed, what is open is the best guess.
        let mut open = Vec::new();
        if typed.is_empty() {
            for (path, _) in view.documents().all() {
                open.extend(names.take(&view.roots().display(&path)));
            }
        }
        let is_shown =
            |name: &String| view.roots().resolve(name).is_ok_and(|path| may_show(path.real()));
        for name in
            open.into_iter().chain(fuzzy_paths(typed, names)).filter(is_shown).take(MAX_PATHS)
        {
            let kind =
                if name.ends_with('/') { CompletionKind::Folder } else { CompletionKind::File };
            items.push(completion(&name, String::new(), kind));
        }

        if let Some(snapshot) = snapshot
            && typed.len() > 1
            && !typed.contains(['/', '.'])
        {
            for found in fuzzy_symbols(typed, &snapshot, &may_show, MAX_SYMBOLS) {
                let place = format!("{}:{}", view.roots().display(&found.path), found.symbol.line);
                items.push(completion(&found.symbol.name, place, CompletionKind::Symbol));
            }
        }
        // What holds the typed letters in one piece goes before what only has them scattered.
        let whole = typed.to_lowercase();
        items.sort_by_key(|item| !item.text.to_lowercase().contains(&whole));
        CompleteResponse { replaces: mention.into(), items }
    }
}

/// The unfinished mention that ends the text, from its `@`.
fn last_mention(text: &str) -> Option<&str> {
    let is_start = |(at, _): &(usize, &str)| {
        text[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || "([,".contains(c))
    };
    let mention = &text[text.rmatch_indices('@').find(is_start)?.0..];
    let is_open = match mention.strip_prefix("@\"") {
        Some(quoted) => !quoted.contains(['"', '\n']),
        None => !mention.contains(char::is_whitespace),
    };
    if is_open && mention.len() <= MAX_TYPED_BYTES { Some(mention) } else { None }
}
