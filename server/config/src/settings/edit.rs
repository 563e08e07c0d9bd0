//! Changes one key in a config file's text and leaves the rest as the user wrote it.

use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;

use super::source::SYNTAX;

pub fn set(text: &str, keys: &[&str], value: Value) -> Result<String, String> {
    let root = CstRootNode::parse(text, &SYNTAX).map_err(|error| error.to_string())?;
    let (last, parents) = keys.split_last().ok_or("no key was given")?;
    let parent = parents
        .iter()
        .fold(root.object_value_or_set(), |object, key| object.object_value_or_set(key));
    match (parent.get(last), value) {
        (Some(property), Value::Null) => property.remove(),
        (Some(property), value) => property.set_value(to_input(value)),
        (None, Value::Null) => return Ok(text.to_owned()),
        (None, value) => drop(parent.append(last, to_input(value))),
    }
    Ok(root.to_string())
}

fn to_input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(value),
        Value::Number(value) => CstInputValue::Number(value.to_string()),
        Value::String(value) => CstInputValue::String(value),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(to_input).collect()),
        Value::Object(map) => CstInputValue::Object(
            map.into_iter().map(|(key, value)| (key, to_input(value))).collect(),
        ),
    }
}
