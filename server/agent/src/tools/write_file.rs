//! `write_file`: making a file, or replacing its whole text.

use pinion_protocol::Access;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Prepared, ToolError, draft, files};
use crate::turn::Scope;
use pinion_config::permission::Effect;

#[derive(Deserialize, JsonSchema)]
pub(super) struct WriteFile {
    #[serde(alias = "file_path")]
    path: String,
    content: String,
}

impl BuiltIn for WriteFile {
    const NAME: &'static str = "write_file";
    const DESCRIPTION: &'static str = "Create a file and its folders, or replace the whole text of one that you have \
        read. Give all of the content, never a placeholder. To change a part, use edit_file.";
    const ACCESS: Access = Access::Write;

    fn is_offered(scope: &Scope) -> bool {
        !scope.model.prefers_apply_patch
    }

    fn prepare(self, scope: &Scope) -> Result<Prepared, ToolError> {
        let path = files::resolve_new(scope, &self.path)?;
        let effects = vec![Effect::Write(path.clone())];
        Ok(draft::editing(scope.display(path.real()), effects, move |draft| draft.write(path.real(), &self.content)))
    }
}
