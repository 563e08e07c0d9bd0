//! `move_file`: moving or renaming one file or link.

use pinion_protocol::Access;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Prepared, ToolError, draft, files};
use crate::turn::Scope;
use pinion_config::permission::Effect;

#[derive(Deserialize, JsonSchema)]
pub(super) struct MoveFile {
    from: String,
    to: String,
}

impl BuiltIn for MoveFile {
    const NAME: &'static str = "move_file";
    const DESCRIPTION: &'static str = "Move or rename one file to a new path, in place of mv. Not for folders.";
    const ACCESS: Access = Access::Write;

    fn is_offered(scope: &Scope) -> bool {
        !scope.model.prefers_apply_patch
    }

    fn prepare(self, scope: &Scope) -> Result<Prepared, ToolError> {
        let from = files::resolve_itself(scope, &self.from)?;
        let to = scope.roots().link_itself(&files::resolve_new(scope, &self.to)?);
        let title = format!("{} → {}", scope.display(from.real()), scope.display(to.real()));
        let mut effects = vec![Effect::Write(to.clone())];
        effects.extend(files::edit_effects(&from));
        Ok(draft::editing(title, effects, move |draft| draft.rename(from.real(), to.real())))
    }
}
