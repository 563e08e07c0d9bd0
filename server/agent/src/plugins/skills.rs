//! Skills: instructions that are listed by description and loaded on demand.

use pinion_config::permission::Policy;

use super::Plugins;
use super::prompt_file::{PromptFile, PromptFileLoader};
use crate::session::Workspace;

pub(super) fn all(loader: &PromptFileLoader) -> Vec<PromptFile> {
    let mut skills = Vec::new();
    for folder in loader.folders("skills") {
        for (name, path) in loader.entries(&folder.path) {
            loader.add(&mut skills, &folder, &name, path.join("SKILL.md"));
        }
    }
    skills
}

impl Plugins {
    pub fn skills_for_model(&self, workspace: &Workspace, policy: &Policy) -> Vec<PromptFile> {
        if self.services.config.is_for_review() {
            // The change under review may have written them.
            return Vec::new();
        }
        let mut skills = all(&self.loader(workspace, policy));
        skills.retain(|skill| skill.is_for_model);
        skills
    }
}
