//! `grep`: finding lines by a regular expression.

use pinion_protocol::Access;
use pinion_workspace::disk::FileError;
use pinion_workspace::search::{self, Glob};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Prepared, ToolEnv, ToolError, files, glob, register};
use pinion_config::permission::Effect;

#[derive(Deserialize, JsonSchema)]
struct Grep {
    pattern: String,
    /// A file or folder.
    path: Option<String>,
    /// Such as *.ts or !*.md
    #[serde(alias = "include")]
    glob: Option<String>,
}

register!(Grep);

impl BuiltIn for Grep {
    const NAME: &'static str = "grep";
    const DESCRIPTION: &'static str = "Search file contents by regular expression (Rust syntax; (?i) ignores case), in \
        place of shell grep. Gives path:line:text. Skips ignored files unless path names them.";
    const ACCESS: Access = Access::Read;

    fn prepare(self, env: &ToolEnv) -> Result<Prepared, ToolError> {
        let filter = self.glob.filter(|glob| !glob.is_empty());
        let path = self
            .path
            .filter(|path| !path.is_empty())
            .map(|path| files::resolve(env, &path))
            .transpose()?;
        let named = path.as_ref().map(|path| path.real().to_owned());
        let (places, filter) = match path {
            Some(path) => (vec![path], filter.map(|filter| Glob::filter(&filter))),
            None => {
                let (folders, below) = glob::split(env, filter.as_deref().unwrap_or_default())?;
                (folders, filter.map(|_| Glob::new(&below)))
            }
        };
        let filter = filter.transpose()?;
        let starts: Vec<_> = places.iter().map(|place| place.real().to_owned()).collect();
        Ok(Prepared::blocking(
            self.pattern.clone(),
            places.into_iter().map(Effect::Read).collect(),
            move |context| {
                if let Some(missing) = named.filter(|path| !files::exists(&context, path)) {
                    return Err(files::explain(&context, &missing, FileError::NotFound));
                }
                let index = context.code.index().search_index();
                let secrets = context.env.masker.secrets();
                let grep = |scope: search::SearchScope| {
                    search::grep(scope, &self.pattern, filter.as_ref(), index, &|text| {
                        secrets.mask(text)
                    })
                };
                Ok(files::with_search(&context, &starts, grep)?.into())
            },
        ))
    }
}
