//! `delete_file`: removing one file or link.

use pinion_protocol::Access;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Prepared, ToolEnv, ToolError, edit_batch, files, register};
use pinion_config::permission::Effect;

#[derive(Deserialize, JsonSchema)]
struct DeleteFile {
    path: String,
}

register!(DeleteFile);

impl BuiltIn for DeleteFile {
    const NAME: &'static str = "delete_file";
    const DESCRIPTION: &'static str = "Delete one file, in place of rm. Not for folders.";
    const ACCESS: Access = Access::Write;

    fn is_offered(env: &ToolEnv) -> bool {
        !env.model.prefers_apply_patch
    }

    fn prepare(self, env: &ToolEnv) -> Result<Prepared, ToolError> {
        let path = files::resolve_itself(env, &self.path)?;
        let effects = vec![Effect::Write(path.clone())];
        Ok(edit_batch::editing(env.display(path.real()), effects, move |batch| {
            batch.delete(path.real())
        }))
    }
}
