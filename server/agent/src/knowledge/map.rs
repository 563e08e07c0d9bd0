//! The repository map: the files that a request is likely about, with their main definitions.

use std::path::{Path, PathBuf};

use pinion_model::Message;
use pinion_protocol::Severity;
use pinion_workspace::index::Snapshot;
use pinion_workspace::rank::{self, Attention, Focus, Ranked};
use pinion_workspace::view::View;
use serde::Serialize;

use super::mentions;
use crate::config::Config;
use crate::context::briefing::Topic;
use crate::permission::Policy;
use crate::turn::Scope;
use crate::{Engine, fence};

const TOPIC: &str = "map";
const BYTES_PER_TOKEN: usize = 4;
const FILES_IN_MAP: usize = 30;
const FILES_IN_REPORT: usize = 50;
/// In a small context the map takes at most this part of what one tool's result may.
const SHARE_OF_OUTPUT: usize = 8;

/// What the latest request is about.
#[derive(Clone)]
pub(crate) struct Subject {
    task: String,
    pub focus: Focus,
    /// No file matches, so the next step need not try again.
    has_no_map: bool,
}

/// What the model would be shown for a task, and why.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ContextReport {
    /// The best first.
    pub files: Vec<ContextFile>,
    pub map: String,
    pub indexed_files: usize,
}

#[derive(Debug, Serialize)]
pub struct ContextFile {
    pub path: String,
    pub score: f64,
    pub reasons: Vec<String>,
    /// The first and last line of the passage that matches best.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<[usize; 2]>,
}

impl Engine {
    /// Brings the index up to date on the calling thread, and ranks the files.
    pub fn context(&self, task: &str) -> ContextReport {
        let (config, view) = (self.config.current(), self.workspace.view());
        let (index, policy) = (self.workspace.index(&config), self.file_policy(&config));
        index.build();
        let snapshot = index.snapshot(&view).unwrap_or_default();
        let mentioned = mentions::paths(view.roots(), task).map(|path| (path, Attention::Mentioned)).collect();
        let subject = Subject { task: task.into(), focus: mentioned, has_no_map: false };
        let ranked = subject.rank(&snapshot, &view, &config, &policy, FILES_IN_REPORT);
        let describe = |file: &Ranked| ContextFile {
            path: view.roots().display(&file.path),
            score: (f64::from(file.score) * 100.0).round() / 100.0,
            reasons: file.reasons.clone(),
            lines: file.passage.as_ref().map(|lines| [*lines.start(), *lines.end()]),
        };
        let map = rank::repository_map(&snapshot, view.roots(), task, &ranked, map_bytes(&config));
        ContextReport {
            files: ranked.iter().map(describe).collect(),
            map: policy.mask(&map).to_string(),
            indexed_files: snapshot.file_count(),
        }
    }
}

/// Starts the index catching up, and notes what to rank for once it has.
pub(crate) fn prepare(scope: &Scope, task: &str, focus: Focus) {
    // A private copy is gone before its index would pay.
    if scope.model.tools && scope.turn.options.workspace.is_none() && map_bytes(&scope.config) > 0 {
        scope.turn.workspace.index(&scope.config).refresh();
    }
    scope.turn.tally.lock().subject = Some(Subject { task: task.into(), focus, has_no_map: false });
}

/// The map, once in a conversation and again after a compaction, at the first step at which the index is ready.
pub(crate) fn topic(scope: &Scope) -> Option<Topic> {
    let is_due = scope.turn.conversation.read(|transcript| {
        // Nothing comes between the user's words and the reply to them.
        !transcript.topics.contains_key(TOPIC) && !matches!(transcript.messages.last(), Some(Message::User { .. }))
    });
    if !is_due || map_bytes(&scope.config) == 0 {
        return None;
    }
    let mut subject = scope.turn.tally.lock().subject.clone().filter(|subject| !subject.has_no_map)?;
    let snapshot = scope.turn.workspace.index(&scope.config).snapshot(&scope.view)?;
    subject.focus.extend(failing(scope).into_iter().map(|path| (path, Attention::Failing)));
    let limit = map_bytes(&scope.config).min(scope.output_limit() / SHARE_OF_OUTPUT);
    let map = tokio::task::block_in_place(|| {
        let ranked = subject.rank(&snapshot, &scope.view, &scope.config, &scope.policy, FILES_IN_MAP);
        rank::repository_map(&snapshot, scope.roots(), &subject.task, &ranked, limit)
    });
    if map.is_empty() {
        scope.turn.tally.lock().subject.as_mut()?.has_no_map = true;
        return None;
    }
    let heading = "Files that may bear on the request, likeliest first, with some of their definitions by line:";
    Some(Topic::new(TOPIC, format!("{heading}\n{}", fence::wrap(&map, ""))))
}

fn map_bytes(config: &Config) -> usize {
    config.context.map_tokens.saturating_mul(BYTES_PER_TOKEN)
}

/// The files with errors, if the editor says at once.
fn failing(scope: &Scope) -> Vec<PathBuf> {
    const PATIENCE: std::time::Duration = std::time::Duration::from_millis(50);
    let problems = super::wait_for(async { tokio::time::timeout(PATIENCE, scope.problems(&[], false)).await });
    let errors = problems.ok().flatten().into_iter().flatten().filter(|it| it.severity == Severity::Error);
    errors.filter_map(|error| scope.readable(&error.file).ok()).collect()
}

impl Subject {
    fn rank(&self, snapshot: &Snapshot, view: &View, config: &Config, policy: &Policy, limit: usize) -> Vec<Ranked> {
        let rank = |focus: &Focus| rank::rank(snapshot, view, &self.task, focus, &|path| policy.may_show(path), limit);
        let mut focus = self.focus.clone();
        focus.extend(view.documents().all().into_iter().map(|(path, _)| (path, Attention::Open)));
        let ranked = rank(&focus);
        // The best match counts as in view too.
        let in_view = focus.iter().map(|(path, _)| path).chain(ranked.first().map(|best| &best.path));
        let related: Vec<PathBuf> = in_view.flat_map(|path| related_to(path, view, config)).collect();
        if related.is_empty() {
            return ranked;
        }
        focus.extend(related.into_iter().map(|path| (path, Attention::Related)));
        rank(&focus)
    }
}

pub(super) fn related_to(path: &Path, view: &View, config: &Config) -> Vec<PathBuf> {
    let resolve = |name: &String| view.roots().resolve(name).ok().map(|path| path.real().to_owned());
    let entries = config.context.related_files.iter().filter(|(name, _)| resolve(name).is_some_and(|it| it == path));
    entries.flat_map(|(_, related)| related).filter_map(resolve).collect()
}
