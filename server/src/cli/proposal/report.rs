//! What `pinion proposal` prints. The listing is a patch, with all else in comment lines.

use pinion_agent::{Decided, ProposalListing, Result, WaitingFile, WaitingProposal};
use pinion_protocol::Decision;
use pinion_workspace::truncate;
use serde_json::json;

use crate::cli::output;
use crate::exit::Exit;
use crate::wording::{check_line, has_outdated, single_line};

const NOTHING: &str = "Nothing waits for review.";
const NAMED_PATHS: usize = 20;
const ABOUT_CONFLICTS: &str = "A change in conflict is never written. Drop it with `pinion \
    proposal reject PATH`, choose one conversation's with --resume ID, or have it redone on your \
    version with /rework in `pinion --resume ID`.";

pub fn listing(listing: &ProposalListing, as_json: bool) -> Exit {
    output::warnings(&listing.warnings);
    let proposals = &listing.proposals;
    if as_json {
        print_json(proposals);
    } else if proposals.is_empty() && listing.damaged.is_empty() {
        output::progress(NOTHING);
    } else {
        for proposal in proposals {
            output::exact(&(header(proposal) + &proposal.diff));
        }
    }
    let mut files = proposals.iter().flat_map(|proposal| &proposal.files);
    if files.any(|file| file.conflict.is_some()) {
        output::progress(ABOUT_CONFLICTS);
        return Exit::Failed;
    }
    if listing.damaged.is_empty() { Exit::Done } else { Exit::Failed }
}

fn header(proposal: &WaitingProposal) -> String {
    let id = &proposal.conversation;
    let mut lines = vec![format!("Conversation {id}: {}", proposal.title)];
    lines.extend(proposal.checks.iter().map(check_line));
    if proposal.checks.is_empty() {
        lines.push("No check has run on these changes.".into());
    } else if has_outdated(&proposal.checks) {
        lines.push(format!("To run the checks again: pinion --resume {id}"));
    }
    // The diff itself has those with the user's text.
    let conflicts = proposal.files.iter().filter_map(conflict_line);
    lines.extend(conflicts.filter(|line| !proposal.diff.contains(&format!("# {line}\n"))));
    lines.iter().map(|line| format!("# {}\n", single_line(line))).collect()
}

pub fn conflict_line(file: &WaitingFile) -> Option<String> {
    Some(format!("Conflict: {} {}.", file.shown.path, file.conflict.as_ref()?))
}

fn print_json(proposals: &[WaitingProposal]) {
    let mut files = Vec::new();
    let mut conversations = Vec::new();
    for proposal in proposals {
        let id = &proposal.conversation;
        conversations.push(json!({ "id": id, "title": proposal.title, "checks": proposal.checks }));
        for WaitingFile { shown, conflict, .. } in &proposal.files {
            files.push(json!({
                "path": shown.path,
                "change": shown.change,
                "from": shown.from,
                "added": shown.added,
                "removed": shown.removed,
                "summary": shown.summary,
                "conflict": conflict,
                "conversation": id,
            }));
        }
    }
    let diff: String = proposals.iter().map(|proposal| proposal.diff.as_str()).collect();
    output::json(&json!({ "files": files, "conversations": conversations, "diff": diff }));
}

pub fn restored(paths: &[String], as_json: bool) -> Exit {
    if as_json {
        output::json(&json!({ "restored": paths }));
    } else {
        let names = truncate::listed(paths, NAMED_PATHS, String::clone);
        output::answer(&format!("Waiting again: {names}"));
    }
    Exit::Done
}

pub fn decided(decided: Decided, decision: Decision, as_json: bool) -> Result<Exit> {
    let Decided { paths, conflicts, checkpoint, can_restore, warnings, error } = decided;
    output::warnings(warnings);
    if as_json {
        let conflicts: Vec<_> = (conflicts.iter())
            .map(|file| json!({ "path": file.shown.path, "conflict": file.conflict }))
            .collect();
        output::json(
            &json!({ "decided": paths, "conflicts": conflicts, "checkpoint": checkpoint }),
        );
    } else if !paths.is_empty() {
        let verb = if decision == Decision::Accept { "Accepted" } else { "Rejected" };
        let names = truncate::listed(&paths, NAMED_PATHS, String::clone);
        output::answer(&format!("{verb}: {names}"));
        if let Some(id) = checkpoint {
            output::progress(&format!("To undo it: pinion history rollback --id {id}"));
        } else if can_restore {
            output::progress("To take it back: pinion proposal restore");
        }
    } else if conflicts.is_empty() && error.is_none() {
        output::progress(NOTHING);
    }
    for line in conflicts.iter().filter_map(conflict_line) {
        output::progress(&format!("{line} Your text stays there."));
    }
    if !conflicts.is_empty() {
        output::progress(ABOUT_CONFLICTS);
    }
    match error {
        Some(error) => Err(error),
        None if conflicts.is_empty() => Ok(Exit::Done),
        None => Ok(Exit::Failed),
    }
}
