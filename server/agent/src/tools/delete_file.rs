//! `delete_file`: removing one file or link.

use pinion_protocol::Access;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Prepared, ToolError, draft, files};
use crate::turn::Scope;
use pinion_config::permission::Effect;

#[derive(Deserialize, JsonSchema)]
pub(super) struct DeleteFile {
    path: String,
}

impl BuiltIn for DeleteFile {
    const NAME: &'static str = "delete_file";
    const DESCRIPTION: &'static str = "Delete one file, in place of rm. Not for folders.";
    const ACCESS: Access = Access::Write;

    fn is_offered(scope: &Scope) -> bool {
        !scope.model.prefers_apply_patch
    }

    fn prepare(self, scope: &Scope) -> Result<Prepared, ToolError> {
        let path = files::resolve_itself(scope, &self.path)?;
        let effects = vec![Effect::Write(path.clone())];
        Ok(draft::editing(scope.display(path.real()), effects, move |draft| draft.delete(path.real())))
    }
}
