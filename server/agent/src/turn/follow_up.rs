//! After a fix is written: checking with the editor that the problem is gone, and trying again if
//! it is not.

use std::sync::Arc;

use pinion_protocol::{ActionParams, Diagnostic, Level, Lines, ReviewKind};

use super::action::declaration;
use super::{Input, TurnOptions, TurnRunner};
use crate::session::{RewriteTarget, Session, Workspace};

/// Further tries after the editor still shows the problem.
const MAX_FOLLOW_UPS: u32 = 2;

impl TurnRunner {
    /// Does nothing unless the session's last action was a fix, and all of its edits have been
    /// decided.
    pub fn follow_up_fix(&self, session: &Arc<Session>) {
        let conversation = &session.conversation;
        let has_pending =
            conversation.review().is_some_and(|review| review.kind == ReviewKind::Pending);
        if has_pending || conversation.status().busy {
            return;
        }
        if let Some(fix) = session.rewrite.lock().take() {
            tokio::spawn(self.clone().check_fix(session.clone(), fix));
        }
    }

    async fn check_fix(self, session: Arc<Session>, mut fix: RewriteTarget) {
        let conversation = &session.conversation;
        let targeted = fix.action.diagnostics.take().unwrap_or_default();
        let Some(left) = problems_left(&self.services.workspace, &fix, &targeted).await else {
            return;
        };
        let Some(line) = left.first().map(|problem| problem.line) else {
            return conversation.notice(Level::Info, "The problem is gone.", &[]);
        };
        if fix.follow_ups >= MAX_FOLLOW_UPS {
            return conversation.notice(
                Level::Warning,
                "The problem is still there. Try a stronger model.",
                &[],
            );
        }
        conversation.notice(
            Level::Warning,
            "The problem is still there, so Pinion tries again.",
            &[],
        );
        let action = ActionParams {
            lines: Lines { first: line, last: line },
            diagnostics: Some(left),
            ..fix.action.clone()
        };
        fix.follow_ups += 1;
        *session.rewrite.lock() = Some(fix);
        let options = TurnOptions::for_action(action.action);
        self.start(&session, Input::Action(action), options).ok();
    }
}

/// Those of the targeted problems that the rewritten declaration still has. Gives `None` if that
/// can't be known.
async fn problems_left(
    workspace: &Workspace,
    fix: &RewriteTarget,
    targeted: &[Diagnostic],
) -> Option<Vec<Diagnostic>> {
    if targeted.is_empty() {
        return None;
    }
    let mut problems =
        workspace.language_service()?.diagnostics(std::slice::from_ref(&fix.path), true).await?;
    let view = workspace.view();
    let source = view.text(&fix.path).ok()?;
    let first =
        u32::try_from(fix.first_line_in(&view.entry(&fix.path).ok()?, view.roots())).ok()?;
    let lines = declaration(&fix.path, &source, first).unwrap_or(fix.action.lines);
    problems.retain(|problem| {
        (lines.first..=lines.last).contains(&problem.line)
            && targeted.iter().any(|old| old.message == problem.message)
    });
    Some(problems)
}
