//! `list_dir`: what one folder holds.

use pinion_protocol::Access;
use pinion_workspace::search;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Prepared, ToolEnv, ToolError, files, register};
use pinion_config::permission::Effect;

#[derive(Deserialize, JsonSchema)]
struct ListDir {
    path: Option<String>,
}

register!(ListDir);

impl BuiltIn for ListDir {
    const NAME: &'static str = "list_dir";
    const DESCRIPTION: &'static str =
        "List one folder; by default the root. To look deeper, use glob.";
    const ACCESS: Access = Access::Read;

    fn prepare(self, env: &ToolEnv) -> Result<Prepared, ToolError> {
        let path = files::resolve(
            env,
            self.path.as_deref().filter(|path| !path.is_empty()).unwrap_or("."),
        )?;
        let name = env.display(path.real());
        Ok(Prepared::blocking(name.clone(), vec![Effect::Read(path.clone())], move |context| {
            let folder = path.real();
            if context
                .env
                .view
                .upper_entry(folder)
                .map_or_else(|| folder.is_file(), |entry| entry.bytes().is_some())
            {
                return Err(format!("{name} is a file. Use read_file.").into());
            }
            let listed = files::with_search(&context, &[], |scope| search::list_dir(scope, folder));
            let mut text = listed.map_err(|error| files::explain(&context, folder, error))?;
            let others: Vec<_> = context
                .env
                .roots()
                .all()
                .iter()
                .skip(1)
                .map(|root| context.env.display(root))
                .collect();
            if folder == context.env.roots().primary() && !others.is_empty() {
                text += &format!("\n[Other roots: {}]", others.join(", "));
            }
            Ok(text.into())
        }))
    }
}
