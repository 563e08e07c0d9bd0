//! `move_file`: moving or renaming one file or link.

use pinion_protocol::Access;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Prepared, ToolEnv, ToolError, edit_batch, files, register};
use pinion_config::permission::Effect;

#[derive(Deserialize, JsonSchema)]
struct MoveFile {
    from: String,
    to: String,
}

register!(MoveFile);

impl BuiltIn for MoveFile {
    const NAME: &'static str = "move_file";
    const DESCRIPTION: &'static str =
        "Move or rename one file to a new path, in place of mv. Not for folders.";
    const ACCESS: Access = Access::Write;

    fn is_offered(env: &ToolEnv) -> bool {
        !env.model.prefers_apply_patch
    }

    fn prepare(self, env: &ToolEnv) -> Result<Prepared, ToolError> {
        let from = files::resolve_itself(env, &self.from)?;
        let to = env.roots().link_itself(&files::resolve_new(env, &self.to)?);
        let title = format!("{} → {}", env.display(from.real()), env.display(to.real()));
        let mut effects = vec![Effect::Write(to.clone())];
        effects.extend(files::edit_effects(&from));
        Ok(edit_batch::editing(title, effects, move |batch| batch.rename(from.real(), to.real())))
    }
}
