//! A code review: read-only turns over the parts of a diff, in an engine that goes by the terms of the range's base.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use pinion_protocol::{Attachment, Findings, PromptParams, TaskType, TurnStatus};
use pinion_workspace::documents::Documents;
use pinion_workspace::paths::Roots;
use pinion_workspace::truncate;
use pinion_workspace::view::View;
use tokio::task::block_in_place;

use super::Repository;
use super::base::{self, Base};
use super::changes::{self, Change, Loaded};
use super::findings::{self, Reply};
use super::parts::{self, Piece};
use super::range::{End, Range};
use crate::context::pool;
use crate::conversation::Storage;
use crate::tools::{BUILT_IN, Tool};
use crate::{Engine, Error, Input, Result, TurnEnd, TurnOptions};
use pinion_config::home::Home;
use pinion_config::models::Models;
use pinion_config::{Overrides, ReviewTerms};

const PROMPT: &str = include_str!("review.md");
const TOOLS: [&str; 6] = ["read_file", "list_dir", "glob", "grep", "symbols", "ast_grep"];
const MAX_PARTS: usize = 50;
/// Of the old and new texts together.
const MAX_LOADED_BYTES: usize = 64 << 20;
const TOO_MUCH: &str = "the change is too large; review it in smaller ranges";

pub(crate) fn review_tools() -> Vec<Arc<dyn Tool>> {
    BUILT_IN.iter().filter(|tool| TOOLS.contains(&tool.name())).cloned().collect()
}

/// A change that has been gathered, and is ready to be reviewed.
pub struct CodeReview {
    pub(super) engine: Arc<Engine>,
    pub(super) base: Base,
    pub(super) changes: Vec<Change>,
    skipped: Vec<String>,
}

impl Engine {
    /// Reviews a git range, or else uncommitted work with the editor's unsaved typing.
    pub async fn review_code(&self, range: Option<&str>) -> Result<Findings> {
        let (view, overrides) = (self.workspace.view(), self.config.overrides());
        let review = block_in_place(|| CodeReview::gather(&view, overrides, range, |home| self.models.share(home)))?;
        let findings = self.closing.run_until_cancelled(review.run(&|_| {})).await;
        review.shutdown().await;
        findings.unwrap_or_else(|| Err(Error::failed("Pinion was stopped during the review.")))
    }
}

impl CodeReview {
    /// Reads the change. It blocks.
    pub fn open(roots: Roots, overrides: Overrides, range: Option<&str>) -> Result<CodeReview> {
        CodeReview::gather(&View::of_disk(roots), overrides, range, Models::new)
    }

    fn gather(
        view: &View,
        overrides: Overrides,
        written: Option<&str>,
        models: impl FnOnce(&Home) -> Models,
    ) -> Result<CodeReview> {
        let root = view.roots().primary();
        let repository = Repository::around(&root)?;
        let range = match written {
            Some(written) => Range::parse(&repository, written)?,
            None => Range::since_head(&repository, End::Working)?,
        };
        let mut objects = repository.objects()?;
        let base = Base::read(&repository, &range.base, &mut objects)?;
        // Uncommitted config is the user's own, and a rule that they have just added to deny a file must hold.
        let terms = ReviewTerms { config: written.and_then(|_| base.config(&repository, &root)) };
        let (roots, documents) = (Roots::new(view.roots().all()), Documents::new());
        let engine =
            Engine::open_with(roots, documents.clone(), Overrides { review: Some(terms), ..overrides }, models)?;

        let config = engine.config.current();
        let policy = engine.file_policy(&config);
        let excluded = base::matcher(&root, config.context.exclude_patterns.iter().map(String::as_str));
        let (mut changes, mut skipped, mut size) = (Vec::new(), Vec::new(), 0);
        for file in changes::list(&repository, &range, view)? {
            let is_excluded =
                file.path.starts_with(&root) && excluded.matched_path_or_any_parents(&file.path, false).is_ignore();
            let cause = (file.withheld(&policy, view).map(str::to_owned))
                .or_else(|| base.ignoring(&file.path).map(|name| format!("{name} lists it")))
                .or_else(|| is_excluded.then(|| "context.excludePatterns lists it".into()))
                .or_else(|| (size > MAX_LOADED_BYTES).then(|| TOO_MUCH.into()));
            match cause.map_or_else(|| file.load(&mut objects, view), |cause| Ok(Loaded::Skipped(cause)))? {
                Loaded::Text(change) => {
                    size += change.old.len() + change.new.len();
                    // The tools are to see the end of the range, whatever is checked out.
                    if let Some(text) = file.new_text(&mut objects, view)?.filter(|_| !file.path.is_symlink()) {
                        documents.open(&file.path, &text, 0);
                    }
                    changes.push(change);
                }
                Loaded::Skipped(cause) => skipped.push(format!("{}: {cause}", view.roots().display(&file.path))),
                Loaded::Same => {}
            }
        }
        Ok(CodeReview { engine, base, changes, skipped })
    }

    /// Fails if any part does, so that half a review never passes for a whole one.
    pub async fn run(&self, progress: &(dyn Fn(&str) + Sync)) -> Result<Findings> {
        let mut report = Findings { skipped: self.skipped.clone(), ..Findings::default() };
        self.engine.config.take_warnings().iter().for_each(|warning| progress(&format!("warning: {warning}")));
        if self.changes.is_empty() {
            let why = if report.skipped.is_empty() { "there are no changes" } else { "every changed file was skipped" };
            return Ok(Findings { assessment: format!("Nothing was reviewed: {why}."), ..report });
        }
        let (config, named) = (self.engine.config.current(), self.engine.config.overrides().model);
        let model = self.engine.models.choose(&config, named.as_deref(), Some("review")).await?;
        let limit = pool::output_limit(&config, model.info());
        let parts = block_in_place(|| self.split(limit, &mut report.skipped));

        let options = TurnOptions { task_type: TaskType::Review, model: named, unattended: true, ..Default::default() };
        let ask = |index: usize| {
            progress(&format!("Reviewing part {} of {} with {}", index + 1, parts.len(), model.info().qualified_id()));
            self.ask(&parts[index], parts.len() > 1, limit, options.clone())
        };
        let asking = stream::iter(0..parts.len()).map(ask).buffered(config.performance.max_concurrency.max(1));
        let replies: Vec<Reply> = asking.try_collect().await?;
        if options.spend.usd() > 0.0 {
            progress(&format!("Cost: ${:.4}", options.spend.usd()));
        }
        self.sum_up(replies, &parts, &mut report);
        Ok(report)
    }

    /// Stops the turns that still run.
    pub async fn shutdown(&self) {
        self.engine.shutdown().await;
    }

    pub(super) fn name(&self, change: &Change) -> String {
        self.engine.workspace.roots.display(&change.path)
    }

    fn split(&self, limit: usize, skipped: &mut Vec<String>) -> Vec<Vec<Piece>> {
        let mut all = Vec::new();
        for (index, change) in self.changes.iter().enumerate() {
            let (pieces, is_cut) = parts::pieces(index, change, limit);
            skipped
                .extend(is_cut.then(|| format!("{}: the ends of lines that don't fit a request", self.name(change))));
            all.extend(pieces);
        }
        let mut parts = parts::pack(all, limit);
        let left: BTreeSet<usize> = parts.iter().skip(MAX_PARTS).flatten().map(|piece| piece.change).collect();
        skipped.extend(left.into_iter().map(|index| format!("{}: {TOO_MUCH}", self.name(&self.changes[index]))));
        parts.truncate(MAX_PARTS);
        parts
    }

    async fn ask(&self, part: &[Piece], has_others: bool, limit: usize, options: TurnOptions) -> Result<Reply> {
        let others = self.changes.iter().filter(|_| has_others).map(|change| format!("{}\n", change.heading));
        let others = truncate::shorten(&others.collect::<String>(), limit / 4).into_owned();
        // As attachments, the texts are masked, and an `@name` in them is not taken for a mention.
        let texts = [
            ("The project's rules", self.rules(part)),
            ("All files of the change; other reviewers read what is not below", others),
            ("Context: the changed declarations, and what they use", block_in_place(|| self.context(part, limit / 2))),
            ("The diff", part.iter().map(|piece| piece.text.as_str()).collect()),
        ];
        let attach = |(label, text): (&str, String)| Attachment::Text { label: label.into(), text };
        let attachments = texts.into_iter().filter(|(_, text)| !text.is_empty()).map(attach).collect();
        let prompt = PromptParams { text: PROMPT.into(), attachments: Some(attachments), ..PromptParams::default() };
        let conversation = self.engine.conversations.begin(Storage::None);
        let turn = self.engine.start_turn(&conversation, Input::Prompt(prompt), options)?;
        match turn.await.map_err(crate::error::internal)? {
            TurnEnd { error: Some(error), .. } => Err(error),
            TurnEnd { result, .. } if result.status == TurnStatus::Interrupted || result.text.trim().is_empty() => {
                Err(Error::failed("The model gave no review. Try again, or choose another model."))
            }
            TurnEnd { result, .. } => findings::read(&result.text).ok_or_else(|| {
                Error::failed("The model's findings are not in the form that it was asked for. Try again, or choose another model.")
            }),
        }
    }
}
