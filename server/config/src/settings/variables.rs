//! `${NAME}` in a server's entry, as Claude Code and VS Code write it.

use std::path::Path;

pub fn expand_variables(text: &str, root: &Path) -> Result<String, String> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, (inside, after))) =
        rest.split_once("${").and_then(|(a, b)| Some((a, b.split_once('}')?)))
    {
        expanded.push_str(before);
        expanded.push_str(&value(inside, root)?);
        rest = after;
    }
    Ok(expanded + rest)
}

fn value(reference: &str, root: &Path) -> Result<String, String> {
    let (name, default) = reference
        .split_once(":-")
        .map_or((reference, None), |(name, default)| (name, Some(default)));
    let name = name.strip_prefix("env:").unwrap_or(name);
    let value = match name {
        "workspaceFolder" | "CLAUDE_PROJECT_DIR" => Some(root.to_string_lossy().into_owned()),
        "userHome" => crate::home::user_dir().map(|home| home.to_string_lossy().into_owned()),
        _ if name.starts_with("input:") => {
            return Err(format!(
                "Pinion can't ask for `${{{name}}}`. Put the value in a variable, and write `${{NAME}}`"
            ));
        }
        _ => std::env::var(name).ok().filter(|value| !value.is_empty() || default.is_none()),
    };
    value
        .or(default.map(str::to_owned))
        .ok_or_else(|| format!("the variable {name} is not set. Set it, and start Pinion again"))
}
