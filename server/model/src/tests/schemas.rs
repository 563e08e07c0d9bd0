//! Tool schemas in the form that every provider takes.

use serde_json::json;

use crate::schema::portable;

#[test]
fn schemas_are_made_portable() {
    let object = |properties| json!({"type": "object", "properties": properties});
    let optional = json!({"description": "d", "anyOf": [{"$ref": "#/$defs/Kind"}, {"type": "null"}], "default": null});
    for (schema, expected) in [
        (json!(true), object(json!({}))),
        (
            json!({"$schema": "x", "properties": {"kind": optional}, "$defs": {"Kind": {"type": "string", "const": "a"}}}),
            object(json!({"kind": {"description": "d", "type": "string", "enum": ["a"]}})),
        ),
        (
            object(
                json!({"title": {"type": ["integer", "null"], "format": "uint32"}, "all": {"type": "array"}}),
            ),
            object(json!({"title": {"type": "integer"}, "all": {"type": "array", "items": {}}})),
        ),
        (
            json!({"oneOf": [{"properties": {"a": {}}, "required": ["a"]}, {"properties": {"b": {}}}]}),
            object(json!({"a": {}, "b": {}})),
        ),
    ] {
        assert_eq!(portable(&schema), expected);
    }
}

#[test]
fn a_recursive_schema_stays_small() {
    let properties: serde_json::Map<_, _> =
        ('a'..='j').map(|name| (name.to_string(), json!({"$ref": "#"}))).collect();
    assert!(
        portable(&json!({"type": "object", "properties": properties})).to_string().len() < 50_000
    );
}
