//! The config's JSON Schema, and the manual's table of keys that is made from it.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use super::Config;

/// In draft 7 with nothing behind a reference, which every editor's JSON support reads.
pub fn schema() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let for_editors = RecursiveTransform(|schema: &mut schemars::Schema| {
        if schema.get("properties").is_some() {
            schema.remove("default");
            schema.insert("additionalProperties".into(), false.into());
        }
        schema.remove("format");
        if let Some(Value::Array(values)) =
            schema.get_mut("enum").filter(|values| values[0] == "openai-chat")
        {
            values.insert(1, "openai-compatible".into());
        }
    });
    let mut schema = settings
        .with_transform(for_editors)
        .into_generator()
        .into_root_schema_for::<Config>()
        .to_value();
    schema["properties"]["$schema"] = json!({ "type": "string" });
    schema["allowComments"] = true.into();
    schema["allowTrailingCommas"] = true.into();
    schema
}

#[cfg(test)]
mod tests {
    use pinion_protocol::generate::assert_fresh;

    use super::*;

    const TABLE_HEAD: &str = "| key | type | default | meaning |\n| --- | --- | --- | --- |\n";

    fn type_of(schema: &Value) -> String {
        let variants =
            schema["oneOf"].as_array().into_iter().flatten().map(|variant| &variant["const"]);
        let values = schema["enum"]
            .as_array()
            .into_iter()
            .flatten()
            .chain(variants)
            .filter_map(Value::as_str);
        let values: Vec<String> = values.map(|value| format!("`{value}`")).collect();
        match schema["type"].as_str().or(schema["type"][0].as_str()) {
            _ if !values.is_empty() => values.join(", "),
            Some("array") => "list".into(),
            other => other.unwrap_or_default().into(),
        }
    }

    fn rows(prefix: &str, schema: &Value, table: &mut String) {
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let Some(meaning) = property["description"].as_str() else { continue };
            let key = format!("{prefix}{name}");
            if property["properties"].is_null() || name == "prices" {
                let default = Some(&property["default"])
                    .filter(|it| !it.is_null() && **it != json!([]) && **it != json!({}));
                let default = default.map(|default| format!("`{default}`")).unwrap_or_default();
                table.push_str(&format!(
                    "| `{key}` | {} | {default} | {meaning} |\n",
                    type_of(property)
                ));
            }
            let entry = &property["additionalProperties"];
            rows(&format!("{key}."), property, table);
            rows(&format!("{key}[]."), &property["items"], table);
            rows(&format!("{key}.NAME."), entry, table);
            rows(&format!("{key}.EVENT[]."), &entry["items"], table);
        }
    }

    #[test]
    fn generated_schema_and_key_reference_are_fresh() {
        assert_fresh("extension/schemas/config.schema.json", &format!("{:#}\n", schema()));

        let text = include_str!("../../../../docs/configuration.md");
        let mut fresh = format!("{}{TABLE_HEAD}", text.split_once(TABLE_HEAD).unwrap().0);
        rows("", &schema(), &mut fresh);
        assert_fresh("docs/configuration.md", &fresh);
    }
}
