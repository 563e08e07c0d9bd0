//! `list_dir`: what one folder holds.

use pinion_protocol::Access;
use pinion_workspace::search;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Prepared, ToolError, files};
use crate::turn::Scope;
use pinion_config::permission::Effect;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListDir {
    path: Option<String>,
}

impl BuiltIn for ListDir {
    const NAME: &'static str = "list_dir";
    const DESCRIPTION: &'static str = "List one folder; by default the root. To look deeper, use glob.";
    const ACCESS: Access = Access::Read;

    fn prepare(self, scope: &Scope) -> Result<Prepared, ToolError> {
        let path = files::resolve(scope, self.path.as_deref().filter(|path| !path.is_empty()).unwrap_or("."))?;
        let name = scope.display(path.real());
        Ok(Prepared::blocking(name.clone(), vec![Effect::Read(path.clone())], move |call| {
            let folder = path.real();
            if call.view.upper_entry(folder).map_or_else(|| folder.is_file(), |entry| entry.bytes().is_some()) {
                return Err(format!("{name} is a file. Use read_file.").into());
            }
            let listed = files::with_search(&call, &[], |scope| search::list_dir(scope, folder));
            let mut text = listed.map_err(|error| files::explain(&call, folder, error))?;
            let others: Vec<_> = call.roots().all().iter().skip(1).map(|root| call.display(root)).collect();
            if folder == call.roots().primary() && !others.is_empty() {
                text += &format!("\n[Other roots: {}]", others.join(", "));
            }
            Ok(text.into())
        }))
    }
}
