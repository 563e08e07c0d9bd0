//! Skills: instructions that are listed by description and loaded on demand.

use pinion_workspace::truncate;

use super::prompt_file::{self, PromptFile, Shelf};
use crate::context::briefing::Topic;
use crate::turn::Scope;

/// The descriptions share this, so a large collection gets shorter ones.
const LIST_BYTES: usize = 12_000;
const TOPIC: &str = "skills";

pub(super) fn all(shelf: &Shelf) -> Vec<PromptFile> {
    let mut skills = Vec::new();
    for folder in shelf.folders("skills") {
        for (name, path) in prompt_file::entries(&folder.path) {
            prompt_file::keep(&mut skills, shelf.read(&folder, &name, path.join("SKILL.md")));
        }
    }
    skills
}

pub(crate) fn for_model(scope: &Scope) -> Vec<PromptFile> {
    if scope.turn.engine.config.is_for_review() {
        // The change under review may have written them.
        return Vec::new();
    }
    all(&Shelf::of(scope)).into_iter().filter(|skill| skill.is_for_model).collect()
}

pub(crate) fn topic(scope: &Scope) -> Topic {
    let skills = for_model(scope);
    let Some(share) = LIST_BYTES.min(scope.output_limit()).checked_div(skills.len()) else {
        let was_told = scope.turn.conversation.read(|transcript| transcript.topics.contains_key(TOPIC));
        return Topic::new(TOPIC, if was_told { "There are no skills any more." } else { "" });
    };
    let line = |skill: &PromptFile| format!("\n- {}: {}", skill.name, truncate::shorten(&skill.description, share));
    let list: String = skills.iter().map(line).collect();
    Topic::new(TOPIC, format!("Skills. When one fits the task, load it first with the skill tool:{list}"))
}
