//! The repository map: the files that a request is likely about, with their main definitions.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pinion_model::{Message, ModelInfo};
use pinion_protocol::Severity;
use pinion_workspace::index::Snapshot;
use pinion_workspace::rank::{self, Attention, Focus, Ranked};
use pinion_workspace::view::View;
use serde::Serialize;

use super::mentions;
use crate::context::briefing::Topic;
use crate::turn::Scope;
use crate::{Engine, fence};
use pinion_config::Config;
use pinion_config::permission::Policy;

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
    drawing: Arc<Mutex<Drawing>>,
}

/// How far the map for a request has come.
#[derive(Clone, Default)]
enum Drawing {
    #[default]
    Due,
    Awaited,
    Done(String),
    /// No file matches, so the next step need not try again.
    Empty,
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
        let subject = Subject { task: task.into(), focus: mentioned, drawing: Arc::default() };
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
    scope.turn.tally.lock().subject = Some(Subject { task: task.into(), focus, drawing: Arc::default() });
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
    let drawing = scope.turn.tally.lock().subject.as_ref()?.drawing.clone();
    let before = drawing.lock().clone();
    let map = match before {
        Drawing::Awaited | Drawing::Empty => return None,
        Drawing::Done(map) => map,
        Drawing::Due => draw(scope).or_else(|| {
            *drawing.lock() = Drawing::Awaited;
            draw_when_ready(scope, drawing.clone());
            None
        })?,
    };
    *drawing.lock() = if map.is_empty() { Drawing::Empty } else { Drawing::Due };
    let heading = "Files that may bear on the request, likeliest first, with some of their definitions by line:";
    (!map.is_empty()).then(|| Topic::new(TOPIC, format!("{heading}\n{}", fence::wrap(&map, ""))))
}

/// Nothing while the index is not ready.
fn draw(scope: &Scope) -> Option<String> {
    let mut subject = scope.turn.tally.lock().subject.clone()?;
    let snapshot = scope.turn.workspace.index(&scope.config).snapshot(&scope.view)?;
    subject.focus.extend(failing(scope).into_iter().map(|path| (path, Attention::Failing)));
    let limit = map_bytes(&scope.config).min(scope.output_limit() / SHARE_OF_OUTPUT);
    tokio::task::block_in_place(|| {
        let ranked = subject.rank(&snapshot, &scope.view, &scope.config, &scope.policy, FILES_IN_MAP);
        Some(rank::repository_map(&snapshot, scope.roots(), &subject.task, &ranked, limit))
    })
}

/// Draws beside the turn, so that no step of it is held up.
fn draw_when_ready(scope: &Scope, drawing: Arc<Mutex<Drawing>>) {
    let (ready, turn, model) = (scope.turn.workspace.index.ready(), Arc::downgrade(&scope.turn), scope.model.clone());
    tokio::spawn(async move {
        ready.await;
        let scope = Scope::new(&turn.upgrade()?, ModelInfo::clone(&model)).await.ok()?;
        let map = draw(&scope)?;
        *drawing.lock() = Drawing::Done(map);
        Some(())
    });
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
