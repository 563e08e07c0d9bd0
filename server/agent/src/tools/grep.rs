//! `grep`: finding lines by a regular expression.

use pinion_protocol::Access;
use pinion_workspace::search::{self, Glob};
use pinion_workspace::view::FileError;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Prepared, ToolError, files, glob};
use crate::turn::Scope;
use pinion_config::permission::Effect;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Grep {
    pattern: String,
    /// A file or folder.
    path: Option<String>,
    /// Such as *.ts or !*.md
    #[serde(alias = "include")]
    glob: Option<String>,
}

impl BuiltIn for Grep {
    const NAME: &'static str = "grep";
    const DESCRIPTION: &'static str = "Search file contents by regular expression (Rust syntax; (?i) ignores case), in \
        place of shell grep. Gives path:line:text. Skips ignored files unless path names them.";
    const ACCESS: Access = Access::Read;

    fn prepare(self, scope: &Scope) -> Result<Prepared, ToolError> {
        let filter = self.glob.filter(|glob| !glob.is_empty());
        let path = self.path.filter(|path| !path.is_empty()).map(|path| files::resolve(scope, &path)).transpose()?;
        let named = path.as_ref().map(|path| path.real().to_owned());
        let (places, filter) = match path {
            Some(path) => (vec![path], filter.map(|filter| Glob::filter(&filter))),
            None => {
                let (folders, below) = glob::split(scope, filter.as_deref().unwrap_or_default())?;
                (folders, filter.map(|_| Glob::new(&below)))
            }
        };
        let filter = filter.transpose()?;
        let starts: Vec<_> = places.iter().map(|place| place.real().to_owned()).collect();
        Ok(Prepared::blocking(self.pattern.clone(), places.into_iter().map(Effect::Read).collect(), move |call| {
            if let Some(missing) = named.filter(|path| !files::exists(&call, path)) {
                return Err(files::explain(&call, &missing, FileError::NotFound));
            }
            let sieves = call.turn.workspace.index(&call.config).sieves();
            let grep = |scope: search::Scope| search::grep(scope, &self.pattern, filter.as_ref(), sieves);
            Ok(files::with_search(&call, &starts, grep)?.into())
        }))
    }
}
