//! `use_tool`: finds and calls the MCP and custom tools that are not in the fixed tool list.

use pinion_protocol::Access;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{BuiltIn, Prepared, ToolError, schema};
use crate::plugins::offer;
use crate::turn::Scope;

#[derive(Deserialize, JsonSchema)]
pub(super) struct UseTool {
    name: Option<String>,
    arguments: Option<Map<String, Value>>,
    #[serde(alias = "query")]
    search: Option<String>,
}

impl BuiltIn for UseTool {
    const NAME: &'static str = "use_tool";
    const DESCRIPTION: &'static str = "Call an MCP or custom tool that is not in your list, by name and arguments. \
        Or give only search, a few words or a name, to find such tools and the arguments that they take.";
    const ACCESS: Access = Access::Execute;

    fn is_offered(scope: &Scope) -> bool {
        offer::is_anything_configured(scope)
    }

    /// Only a search gets here: the route has turned any other call into that of the tool it names.
    fn prepare(self, _: &Scope) -> Result<Prepared, ToolError> {
        let query = self.search.unwrap_or_default();
        Ok(Prepared::blocking(query.clone(), Vec::new(), move |call| Ok(offer::search(&call, &query).into())))
    }
}

/// The tool and arguments that a call stands for, so that rules, hooks and the user all see the real one.
pub(crate) fn real_call(name: &str, arguments: Value) -> Result<(String, Value), ToolError> {
    if name == UseTool::NAME {
        let call = schema::parse::<UseTool>(name, arguments.clone())?;
        match call.name {
            Some(inner) if inner == UseTool::NAME => return Err("Name the tool to call, not use_tool itself.".into()),
            Some(inner) if !inner.is_empty() => return Ok((inner, call.arguments.unwrap_or_default().into())),
            _ => {}
        }
    }
    Ok((name.to_owned(), arguments))
}
