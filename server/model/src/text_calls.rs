//! Recovers tool calls that a model wrote as text, because its server did not recognise them.

use serde_json::{Map, Value};

use crate::message::ToolCall;
use crate::request::ToolSpec;

const OPEN: &str = "<tool_call>";
const CLOSE: &str = "</tool_call>";
const FUNCTION: &str = "<function=";

/// The text that is left and the calls, without ids. Only a whole call to an offered tool counts,
/// and not one in a code fence or span, where it is being talked about.
pub(crate) fn recover(text: &str, tools: &[ToolSpec]) -> Option<(String, Vec<ToolCall>)> {
    if let Some((call, rest)) = json_call(text, tools)
        && rest.trim().is_empty()
    {
        return Some((String::new(), vec![call]));
    }
    let mut kept = String::new();
    let mut calls = Vec::new();
    let mut rest = text;
    let mut is_quoted = false;
    while let Some(start) = rest.find(['<', '`']) {
        let (before, candidate) = rest.split_at(start);
        kept.push_str(before);
        let is_call =
            !is_quoted && (candidate.starts_with(OPEN) || candidate.starts_with(FUNCTION));
        if is_call {
            // One broken call among several means that the model's plan would be carried out in
            // part.
            let (call, after) = tagged_call(candidate, tools)?;
            calls.push(call);
            rest = after;
            continue;
        }
        let backticks = candidate.bytes().take_while(|&byte| byte == b'`').count();
        is_quoted ^= backticks % 2 == 1;
        let (mark, after) = candidate.split_at(backticks.max(1));
        kept.push_str(mark);
        rest = after;
    }
    kept.push_str(rest);
    (!calls.is_empty()).then(|| (kept.trim().to_owned(), calls))
}

fn tagged_call<'a>(text: &'a str, tools: &[ToolSpec]) -> Option<(ToolCall, &'a str)> {
    let body = text.strip_prefix(OPEN).unwrap_or(text).trim_start();
    let (call, rest) =
        if body.starts_with(FUNCTION) { xml_call(body, tools)? } else { json_call(body, tools)? };
    Some((call, rest.trim_start().strip_prefix(CLOSE).unwrap_or(rest)))
}

/// `{"name":…,"arguments":…}`
fn json_call<'a>(text: &'a str, tools: &[ToolSpec]) -> Option<(ToolCall, &'a str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Map<String, Value>>();
    let written = values.next()?.ok()?;
    let tool =
        tools.iter().find(|tool| written.get("name").is_some_and(|name| *name == tool.name))?;
    let arguments = match written.get("arguments")? {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    Some((
        ToolCall { id: String::new(), name: tool.name.clone(), arguments },
        text.get(values.byte_offset()..)?,
    ))
}

/// `<function=NAME><parameter=KEY>VALUE</parameter></function>`
fn xml_call<'a>(text: &'a str, tools: &[ToolSpec]) -> Option<(ToolCall, &'a str)> {
    let (name, mut rest) = text.strip_prefix(FUNCTION)?.split_once('>')?;
    let tool = tools.iter().find(|tool| tool.name == name.trim())?;
    let schema = crate::schema::portable(&tool.parameters);
    let mut arguments = Map::new();
    while let Some(parameter) = rest.trim_start().strip_prefix("<parameter=") {
        let (key, after_key) = parameter.split_once('>')?;
        let (value, after_value) = after_key.split_once("</parameter>")?;
        // The format puts a line break of its own on each side of the value.
        let value = value
            .strip_prefix('\n')
            .map_or(value, |value| value.strip_suffix('\n').unwrap_or(value));
        arguments.insert(key.trim().to_owned(), typed(value, &schema["properties"][key.trim()]));
        rest = after_value;
    }
    let call = ToolCall {
        id: String::new(),
        name: tool.name.clone(),
        arguments: Value::Object(arguments).to_string(),
    };
    Some((call, rest.trim_start().strip_prefix("</function>")?))
}

fn typed(text: &str, schema: &Value) -> Value {
    let parsed = match schema["type"].as_str() {
        None | Some("string") => None,
        Some("boolean") => text.trim().to_ascii_lowercase().parse().ok().map(Value::Bool),
        Some(_) => serde_json::from_str(text).ok(),
    };
    parsed.unwrap_or_else(|| text.into())
}
