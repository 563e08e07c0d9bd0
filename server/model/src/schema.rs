//! Rewrites a tool's JSON Schema into a form that every provider takes. Arguments are still checked
//! against the original, so this may loosen a schema but never tightens one.

use serde_json::{Map, Value, json};

/// References can recurse, or multiply at each level.
const DEEPEST: usize = 12;
const MOST_REFERENCES: usize = 200;
const COMBINERS: [&str; 3] = ["anyOf", "oneOf", "allOf"];
const KEPT: [&str; 11] = [
    "description",
    "required",
    "enum",
    "default",
    "minimum",
    "maximum",
    "minItems",
    "maxItems",
    "minLength",
    "maxLength",
    "pattern",
];

/// The size of a tool's schema in a request, where references are inlined.
pub fn sent_schema_bytes(schema: &Value) -> usize {
    portable(schema).to_string().len()
}

pub(crate) fn portable(schema: &Value) -> Value {
    let mut root = Rewriter { root: schema, references: 0 }.rewrite(schema, 0);
    let mut properties = match root.shift_remove("properties") {
        Some(Value::Object(properties)) => properties,
        _ => Map::new(),
    };
    // No provider takes alternatives at the root, so their properties are pooled.
    for branches in COMBINERS.iter().filter_map(|combiner| root.shift_remove(*combiner)) {
        let inner = branches
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|branch| branch["properties"].as_object());
        for (name, property) in inner.flatten() {
            properties.entry(name).or_insert_with(|| property.clone());
        }
    }
    let mut portable = json!({"type": "object", "properties": properties});
    if let Some(required) = root.shift_remove("required").filter(Value::is_array) {
        portable["required"] = required;
    }
    portable
}

struct Rewriter<'a> {
    root: &'a Value,
    references: usize,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, schema: &Value, depth: usize) -> Map<String, Value> {
        let mut rewritten = Map::new();
        let Some(schema) = schema.as_object().filter(|_| depth < DEEPEST) else { return rewritten };
        let target = schema
            .get("$ref")
            .and_then(|reference| self.root.pointer(reference.as_str()?.strip_prefix('#')?));
        if let Some(target) = target.filter(|_| self.references < MOST_REFERENCES) {
            self.references += 1;
            rewritten = self.rewrite(target, depth + 1);
        }
        for (keyword, value) in schema {
            let value = match (keyword.as_str(), value) {
                (_, Value::Null) => continue,
                ("type", Value::Array(types)) => {
                    match types.iter().filter(|name| *name != "null").collect::<Vec<_>>().as_slice()
                    {
                        [only] => (*only).clone(),
                        _ => continue,
                    }
                }
                ("properties", Value::Object(properties)) => properties
                    .iter()
                    .map(|(name, property)| (name.clone(), self.rewrite(property, depth + 1)))
                    .collect(),
                ("items" | "additionalProperties", Value::Object(_)) => {
                    self.rewrite(value, depth + 1).into()
                }
                ("const", Value::String(_)) => {
                    rewritten.insert("enum".to_owned(), json!([value]));
                    continue;
                }
                ("enum", Value::Array(values)) => {
                    values.iter().filter(|value| !value.is_null()).cloned().collect()
                }
                (keyword, Value::Array(branches)) if COMBINERS.contains(&keyword) => {
                    let branches = branches.iter().filter(|branch| branch["type"] != "null");
                    let mut branches: Vec<_> =
                        branches.map(|branch| self.rewrite(branch, depth + 1)).collect();
                    if branches.len() > 1 {
                        let keyword = if keyword == "oneOf" { "anyOf" } else { keyword };
                        rewritten.insert(keyword.to_owned(), branches.into());
                        continue;
                    }
                    for (keyword, value) in branches.pop().into_iter().flatten() {
                        rewritten.entry(keyword).or_insert(value);
                    }
                    continue;
                }
                (keyword, _) if keyword == "type" || KEPT.contains(&keyword) => value.clone(),
                _ => continue,
            };
            rewritten.insert(keyword.clone(), value);
        }
        if rewritten.get("type").is_some_and(|name| name == "array") {
            rewritten.entry("items").or_insert_with(|| json!({}));
        }
        rewritten
    }
}
