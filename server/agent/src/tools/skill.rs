//! `skill`: loads a skill's instructions, or a file that comes with them.

use pinion_protocol::Access;
use pinion_workspace::paths::real_path;
use pinion_workspace::truncate;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Call, Prepared, ToolError, ToolResult};
use crate::plugins::skills;
use crate::turn::Scope;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Skill {
    #[serde(alias = "skill")]
    name: String,
    /// A file in the skill's folder, to read instead.
    file: Option<String>,
}

impl BuiltIn for Skill {
    const NAME: &'static str = "skill";
    const DESCRIPTION: &'static str = "Load the instructions of one of the listed skills, and then follow them.";
    const ACCESS: Access = Access::Read;

    fn is_offered(scope: &Scope) -> bool {
        !skills::for_model(scope).is_empty()
    }

    fn prepare(self, _: &Scope) -> Result<Prepared, ToolError> {
        Ok(Prepared::blocking(self.name.clone(), Vec::new(), move |call| self.load(&call)))
    }
}

impl Skill {
    fn load(self, call: &Call) -> ToolResult {
        let all = skills::for_model(call);
        let Some(skill) = all.iter().find(|skill| skill.name == self.name) else {
            let names: Vec<&str> = all.iter().map(|skill| skill.name.as_str()).collect();
            let names = if names.is_empty() { "none".into() } else { names.join(", ") };
            return Err(format!(
                "There is no skill {:?}. The skills are: {names}.",
                truncate::shorten(&self.name, 100)
            )
            .into());
        };
        let folder = real_path(skill.path.parent().unwrap_or(&skill.path));
        let Some(file) = self.file.filter(|file| !file.is_empty()) else {
            return Ok(format!("The skill's folder is {}.\n\n{}", call.display(&folder), skill.body).into());
        };
        let path = call.roots().resolve_path(&folder.join(&file))?;
        // Pinion's own folder is closed to the model as a whole, but for the skills that the user put there.
        let is_own = folder.starts_with(real_path(&call.turn.engine.home.config_dir().join("skills")));
        let is_open = if call.roots().contains(&skill.path) {
            call.policy.may_show(path.real())
        } else {
            is_own || !call.policy.is_denied(&path)
        };
        if !path.real().starts_with(&folder) || !is_open {
            return Err(ToolError::refused(format!(
                "Reading {file} is denied: it is secret, or outside the skill's folder."
            )));
        }
        Ok(call.view.text(path.real()).map_err(|error| format!("{file} {error}."))?.into())
    }
}
