//! Reads the conversation out of a request, whatever its format.

use serde_json::Value;

use crate::Format;

pub(crate) enum Item {
    System(String),
    User(String),
    Assistant(String),
    Image(String),
    Reasoning(String),
    Signature(String),
    Call { id: String, name: String },
    Result { id: String, name: String, text: String },
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn owned(value: &Value) -> String {
    string(value).to_owned()
}

/// The key under which a format keeps its messages.
pub(crate) fn messages_key(format: Format) -> &'static str {
    match format {
        Format::OpenAiResponses => "input",
        Format::Gemini => "contents",
        _ => "messages",
    }
}

pub(crate) fn read(format: Format, body: &Value) -> Vec<Item> {
    let mut items = Vec::new();
    for system in [&body["system"], &body["instructions"], &body["systemInstruction"]["parts"]] {
        content("system", system, &mut items);
    }
    for message in list(&body[messages_key(format)]) {
        match format {
            Format::OpenAiChat | Format::Ollama => chat_message(message, &mut items),
            Format::OpenAiResponses => responses_item(message, &mut items),
            Format::Anthropic => content(string(&message["role"]), &message["content"], &mut items),
            Format::Gemini => content(string(&message["role"]), &message["parts"], &mut items),
        }
    }
    items
}

fn chat_message(message: &Value, items: &mut Vec<Item>) {
    let reasoning = [&message["reasoning_content"], &message["thinking"]].map(string);
    items.extend(
        reasoning
            .iter()
            .filter(|text| !text.trim().is_empty())
            .map(|&text| Item::Reasoning(text.to_owned())),
    );
    if message["role"] == "tool" {
        result(&message["tool_call_id"], &message["tool_name"], &message["content"], items);
    } else {
        content(string(&message["role"]), &message["content"], items);
    }
    items.extend(list(&message["images"]).iter().map(|image| Item::Image(owned(image))));
    for call in list(&message["tool_calls"]) {
        items.push(Item::Call { id: owned(&call["id"]), name: owned(&call["function"]["name"]) });
    }
}

fn responses_item(item: &Value, items: &mut Vec<Item>) {
    match string(&item["type"]) {
        "function_call" | "custom_tool_call" => {
            items.push(Item::Call { id: owned(&item["call_id"]), name: owned(&item["name"]) });
        }
        "function_call_output" | "custom_tool_call_output" => {
            result(&item["call_id"], &Value::Null, &item["output"], items);
        }
        "reasoning" => {
            items.push(Item::Reasoning(flatten(&item["summary"])));
            items.push(Item::Signature(owned(&item["encrypted_content"])));
        }
        _ => content(string(&item["role"]), &item["content"], items),
    }
}

/// Reads a string, or a list of the parts of any format.
fn content(role: &str, content: &Value, items: &mut Vec<Item>) {
    let text = |text: &Value| match role {
        "system" | "developer" => Item::System(owned(text)),
        "user" => Item::User(owned(text)),
        _ => Item::Assistant(owned(text)),
    };
    if !string(content).is_empty() {
        items.push(text(content));
    }
    for part in list(content) {
        if let Some(signature) = part.get("signature").or(part.get("thoughtSignature")) {
            items.push(Item::Signature(owned(signature)));
        }
        if part["type"] == "thinking" || part["thought"] == true {
            items.push(Item::Reasoning(owned(part.get("thinking").unwrap_or(&part["text"]))));
        } else if let Some(call) =
            part.get("functionCall").or((part["type"] == "tool_use").then_some(part))
        {
            items.push(Item::Call { id: owned(&call["id"]), name: owned(&call["name"]) });
        } else if part["type"] == "tool_result" {
            result(&part["tool_use_id"], &Value::Null, &part["content"], items);
        } else if let Some(answer) = part.get("functionResponse") {
            let response = &answer["response"];
            result(
                &answer["id"],
                &answer["name"],
                response.get("output").unwrap_or(&response["error"]),
                items,
            );
        } else if let Some(words) = part.get("text") {
            items.push(text(words));
        } else {
            items.extend(image(part));
        }
    }
}

fn result(id: &Value, name: &Value, content: &Value, items: &mut Vec<Item>) {
    items.push(Item::Result { id: owned(id), name: owned(name), text: flatten(content) });
    items.extend(list(content).iter().filter_map(image));
}

fn image(part: &Value) -> Option<Item> {
    let places = [
        &part["image_url"]["url"],
        &part["image_url"],
        &part["source"]["data"],
        &part["inlineData"]["data"],
    ];
    let found = places.into_iter().find_map(Value::as_str)?;
    Some(Item::Image(found.split_once("base64,").map_or(found, |(_, data)| data).to_owned()))
}

fn flatten(content: &Value) -> String {
    match content {
        Value::Array(parts) => {
            parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        _ => owned(content),
    }
}
