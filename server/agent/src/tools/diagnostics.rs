//! `diagnostics`: the problems that the user's editor shows.

use pinion_protocol::Access;
use pinion_workspace::syntax;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Prepared, ToolEnv, ToolError, register};
use pinion_config::permission::Effect;

#[derive(Deserialize, JsonSchema)]
struct Diagnostics {
    /// One file; default: all.
    path: Option<String>,
}

register!(Diagnostics);

impl BuiltIn for Diagnostics {
    const NAME: &'static str = "diagnostics";
    const DESCRIPTION: &'static str = "List the errors and warnings that the user's editor shows. Quicker than a build, \
        but it may know only open files, and it is no substitute for running the tests.";
    const ACCESS: Access = Access::Read;

    fn is_offered(env: &ToolEnv) -> bool {
        env.capabilities.has_editor
    }

    fn prepare(self, env: &ToolEnv) -> Result<Prepared, ToolError> {
        let path = self.path.as_deref().map(|path| env.roots().resolve(path)).transpose()?;
        let files: Vec<_> = path.iter().map(|path| path.real().to_owned()).collect();
        let effects = path.into_iter().map(Effect::Read).collect();
        Ok(Prepared::new(
            self.path.unwrap_or_else(|| "all files".into()),
            effects,
            |context| async move {
                let has_written = context.edits.has_written().await?;
                let mut text = match (
                    context.code.problems(&files, has_written).await,
                    files.first(),
                ) {
                    (Some(problems), _) if problems.is_empty() => {
                        "The editor shows no problems.".into()
                    }
                    (Some(problems), _) => context.code.describe_problems(&problems),
                    (None, Some(file)) => {
                        let name = context.env.display(file);
                        let source = context
                            .env
                            .view
                            .text(file)
                            .map_err(|error| format!("{name} {error}."))?;
                        let found = syntax::first_error(file, &source)
                            .map_or("no syntax error was found".into(), |line| {
                                format!("there is a syntax error at line {line}")
                            });
                        return Ok(
                        format!("No editor reports problems here; {found} in {name}. Build to learn more.").into()
                    );
                    }
                    (None, None) => {
                        return Err(
                            "No editor reports problems here. Run the build or the tests instead."
                                .into(),
                        );
                    }
                };
                if let Some(names) = context.env.name_paths(context.env.view.overlay().keys()) {
                    text += &format!("\nThe editor has not seen your pending edits to: {names}.");
                }
                Ok(text.into())
            },
        ))
    }
}
