//! The diff document: a conversation's review as a unified diff, and which hunk each of its lines
//! belongs to.

use std::sync::Arc;

use parking_lot::Mutex;
use pinion_agent::{Conversation, Result};
use pinion_protocol::{
    ChangeKind, Hunk, ReviewCheck, ReviewConflict, ReviewFile, ReviewFileParams, ReviewKind,
    ReviewTexts,
};
use pinion_workspace::position;
use pinion_workspace::text::lines;

use super::message::one_line;
use super::page::Page;
use crate::lsp::session::Session;
use crate::wording::{check_line, conflict_diff, conflict_line, harmless, has_outdated, unit_line};

const CONTEXT_LINES: usize = 3;
const PATH_BYTES: usize = 4_096;

pub struct Diff {
    pub page: Page,
    conversation: Mutex<Option<Arc<Conversation>>>,
    drawn: Mutex<Arc<Drawing>>,
}

#[derive(Default)]
struct Drawing {
    text: String,
    line_count: usize,
    /// Each part of the review, with the line where it starts.
    parts: Vec<(usize, Part)>,
}

/// A file's heading, or one of its hunks.
#[derive(Clone)]
pub struct Part {
    pub path: String,
    pub file: String,
    pub hunk: Option<String>,
}

impl Diff {
    pub fn new(page: Page) -> Diff {
        Diff { page, conversation: Mutex::default(), drawn: Mutex::default() }
    }

    pub fn conversation(&self) -> Option<Arc<Conversation>> {
        self.conversation.lock().clone()
    }

    /// Nothing while the buffer is not what was drawn, since the line may then stand for another
    /// hunk.
    pub fn part_at(&self, line: usize) -> Option<Part> {
        let drawn = self.drawn.lock().clone();
        self.page
            .buffer()
            .filter(|buffer| lines::with_lf(buffer).trim_end() == drawn.text.trim_end())?;
        drawn.parts.iter().rfind(|(start, _)| *start <= line).map(|(_, part)| part.clone())
    }

    /// Redraws the page whenever it is stale.
    pub async fn keep_fresh(&self, session: &Session) {
        loop {
            self.page.until_stale().await;
            let _writing = self.page.writing.lock().await;
            self.draw(session).await.ok();
        }
    }

    /// Shows a conversation's review, with the cursor on the first hunk. Gives the diff if the
    /// editor did not open it.
    pub async fn show(
        &self,
        session: &Session,
        conversation: Arc<Conversation>,
    ) -> Result<Option<String>> {
        let _writing = self.page.writing.lock().await;
        *self.conversation.lock() = Some(conversation);
        self.draw(session).await?;
        let drawn = self.drawn.lock().clone();
        let first_hunk =
            drawn.parts.iter().find(|(_, part)| part.hunk.is_some()).or(drawn.parts.first());
        let was_shown = self.page.show(session, first_hunk.map_or(0, |(line, _)| *line)).await;
        if was_shown {
            return Ok(None);
        }
        let heading = drawn.parts.first().map_or(drawn.line_count, |(line, _)| *line);
        Ok(Some(drawn.text.split_inclusive('\n').skip(heading).collect()))
    }

    async fn draw(&self, session: &Session) -> Result<()> {
        let Some(engine) = session.engine_if_open() else { return Ok(()) };
        let Some(conversation) = self.conversation() else { return Ok(()) };
        let drawing = loop {
            let review = conversation.review();
            let mut drawing = Drawing::default();
            drawing.push(match review.as_ref().map(|review| review.kind) {
                Some(ReviewKind::Pending) => {
                    "# Not written yet. Apply or reject a hunk, a file or all by code action."
                }
                Some(ReviewKind::Written) => {
                    "# Already written. Keep or undo a hunk, a file or all by code action."
                }
                None => "# Nothing is left to review.",
            });
            if let Some(review) = &review {
                drawing.add_header(&review.checks);
            }
            let mut outcome = Ok(());
            for file in review.iter().flat_map(|review| &review.files) {
                if let Some(summary) = unit_line(file) {
                    drawing.add_unit(file, &summary);
                    continue;
                }
                let params = ReviewFileParams {
                    conversation: conversation.id().into(),
                    file: file.file.clone(),
                };
                outcome = outcome.and(
                    engine.read_review(params).await.map(|texts| drawing.add_file(file, &texts)),
                );
            }
            for conflict in review.iter().flat_map(|review| &review.conflicts) {
                drawing.add_conflict(conflict);
            }
            // The hunks and the texts are read separately, so start again if the review changed.
            if conversation.review() == review {
                break outcome.map(|()| Arc::new(drawing))?;
            }
        };
        *self.drawn.lock() = drawing.clone();
        let edits = |page: &str| {
            if lines::with_lf(page) == drawing.text {
                Vec::new()
            } else {
                position::edits(page, &drawing.text, session.encoding)
            }
        };
        self.page.revise(session, edits).await;
        if self.page.buffer().is_none() || !session.can_apply() {
            self.page.write_file(&drawing.text)
        } else {
            Ok(())
        }
    }
}

impl Drawing {
    fn push(&mut self, line: &str) {
        self.text.extend([&*harmless(line), "\n"]);
        self.line_count += 1;
    }

    fn push_marked(&mut self, mark: char, lines: &[&str], range: std::ops::Range<usize>) {
        lines.get(range).into_iter().flatten().for_each(|line| self.push(&format!("{mark}{line}")));
    }

    fn add_header(&mut self, checks: &[ReviewCheck]) {
        for check in checks {
            self.push(&format!("# {}", check_line(check)));
        }
        if has_outdated(checks) {
            self.push("# A code action runs the checks again.");
        }
    }

    fn add_unit(&mut self, file: &ReviewFile, summary: &str) {
        let path = one_line(&file.path, PATH_BYTES);
        self.parts.push((self.line_count, Part { path, file: file.file.clone(), hunk: None }));
        self.push(&format!("# {summary}"));
    }

    fn add_conflict(&mut self, conflict: &ReviewConflict) {
        let path = one_line(&conflict.path, PATH_BYTES);
        let part = Part { path, file: conflict.file.clone(), hunk: Some(conflict.id.clone()) };
        self.parts.push((self.line_count, part));
        self.push(&format!("# {} Redo or reject it by code action.", conflict_line(conflict)));
        conflict_diff(conflict).iter().for_each(|line| self.push(&format!("# {line}")));
    }

    fn add_file(&mut self, file: &ReviewFile, texts: &ReviewTexts) {
        let path = one_line(&file.path, PATH_BYTES);
        let part = Part { path: path.clone(), file: file.file.clone(), hunk: None };
        self.parts.push((self.line_count, part.clone()));
        let from = file.from.as_deref().map_or(path.clone(), |from| one_line(from, PATH_BYTES));
        let side = |is_absent, name: String| if is_absent { "/dev/null".into() } else { name };
        self.push(&format!("--- {}", side(file.change == ChangeKind::Added, format!("a/{from}"))));
        self.push(&format!(
            "+++ {}",
            side(file.change == ChangeKind::Deleted, format!("b/{path}"))
        ));
        if file.hunks.is_empty() {
            self.push(
                "# No lines to show: a move, a change of mode, a link, or an empty or binary file.",
            );
        }
        let [old, new] = [&texts.before, &texts.after]
            .map(|text| lines::split(text).map(|line| line.body).collect::<Vec<_>>());
        let mut shown_to = 0;
        for (index, hunk) in file.hunks.iter().enumerate() {
            let Hunk { old_start, old_lines, new_start, new_lines, .. } = *hunk;
            let [old_start, old_lines, new_start, new_lines] =
                [old_start, old_lines, new_start, new_lines].map(|count| count as usize);
            let old_end = old_start + old_lines;
            // Neighbours share the lines between them, and never merge, so that each is decided
            // alone.
            let room = match file.hunks.get(index + 1) {
                Some(next) => (next.old_start as usize).saturating_sub(old_end).div_ceil(2),
                None => old.len().saturating_sub(old_end),
            };
            let above = old_start.saturating_sub(shown_to).min(CONTEXT_LINES);
            let below = room.min(CONTEXT_LINES);
            let span = |start: usize, count: usize| {
                let count = above + count + below;
                format!("{},{count}", start.saturating_sub(above) + usize::from(count > 0))
            };
            self.parts
                .push((self.line_count, Part { hunk: Some(hunk.id.clone()), ..part.clone() }));
            self.push(&format!(
                "@@ -{} +{} @@",
                span(old_start, old_lines),
                span(new_start, new_lines)
            ));
            self.push_marked(' ', &old, old_start - above..old_start);
            self.push_marked('-', &old, old_start..old_end);
            self.push_marked('+', &new, new_start..new_start + new_lines);
            self.push_marked(' ', &old, old_end..old_end + below);
            shown_to = old_end + below;
        }
    }
}
