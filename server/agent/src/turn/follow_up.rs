//! After a fix is written: checking with the editor that the problem is gone, and trying again if
//! it is not.

use pinion_protocol::{ActionParams, Diagnostic, Level, Lines, ReviewKind};

use super::action::declaration;

use crate::session::{RewriteTarget, Session, Workspace};

/// Further tries after the editor still shows the problem.
const MAX_FOLLOW_UPS: u32 = 2;

/// The session's last action, if it rewrote code and all of its edits have been decided.
pub(super) fn take_finished_fix(session: &Session) -> Option<RewriteTarget> {
    let conversation = &session.conversation;
    let has_pending =
        conversation.review().is_some_and(|review| review.kind == ReviewKind::Pending);
    if has_pending || conversation.status().busy {
        return None;
    }
    session.rewrite.lock().take()
}

/// Tells the user whether the fix worked, and gives the action that tries again if it did not.
pub(super) async fn next_try(
    workspace: &Workspace,
    session: &Session,
    mut fix: RewriteTarget,
) -> Option<ActionParams> {
    let conversation = &session.conversation;
    let targeted = fix.action.diagnostics.take().unwrap_or_default();
    let left = problems_left(workspace, &fix, &targeted).await?;
    let Some(line) = left.first().map(|problem| problem.line) else {
        conversation.notice(Level::Info, "The problem is gone.", &[]);
        return None;
    };
    if fix.follow_ups >= MAX_FOLLOW_UPS {
        conversation.notice(
            Level::Warning,
            "The problem is still there. Try a stronger model.",
            &[],
        );
        return None;
    }
    conversation.notice(Level::Warning, "The problem is still there, so Pinion tries again.", &[]);
    let action = ActionParams {
        lines: Lines { first: line, last: line },
        diagnostics: Some(left),
        ..fix.action.clone()
    };
    fix.follow_ups += 1;
    *session.rewrite.lock() = Some(fix);
    Some(action)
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
