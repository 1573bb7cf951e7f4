//! Each form as the model reads it.

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_shape::Signature;

fn create_ticket() -> Value {
    json!({
        "description": "Opens a ticket in a project.\n\nThe people who watch the project are told \
            by e-mail, unless the ticket is a draft. Search first, as duplicates are not detected.",
        "inputSchema": {
            "type": "object",
            "required": ["project", "title", "reporter"],
            "properties": {
                "project": {"type": "string", "pattern": "^[A-Z]{2,8}$", "description": "The project's key."},
                "title": {"type": "string", "minLength": 1, "maxLength": 200},
                "reporter": {"$ref": "#/$defs/person"},
                "priority": {"enum": ["low", "normal", "urgent"], "default": "normal"},
                "due": {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}], "default": null},
                "watchers": {"type": "array", "items": {"$ref": "#/$defs/person"}, "maxItems": 10},
                "notify": {
                    "type": "object",
                    "description": "How the watchers are told.",
                    "properties": {
                        "digest": {"type": "boolean", "description": "Whether to wait for the \
                            daily digest, which goes out at nine in each watcher's own time zone."},
                        "retry": {"properties": {"times": {"type": "integer", "minimum": 0}}},
                    },
                },
            },
            "$defs": {"person": {
                "type": "object",
                "required": ["email"],
                "properties": {"email": {"type": "string", "format": "email"}, "name": {"type": "string"}},
            }},
        },
    })
}

/// The full form, and the brief one below it.
fn forms(schema: Value) -> String {
    let tool = json!({"inputSchema": schema});
    let signature = Signature::new("demo__tool", &tool);
    format!("{}\n\n{}", signature.full().text, signature.brief(200).text)
}

#[test]
fn full() {
    assert_snapshot!(Signature::new("desk__create_ticket", &create_ticket()).full().text);
}

#[test]
fn json() {
    assert_snapshot!(Signature::new("desk__create_ticket", &create_ticket()).json().text);
}

#[test]
fn brief() {
    let tool = create_ticket();
    let signature = Signature::new("desk__create_ticket", &tool);
    let lines = [100, 50, 30, 20, 0].map(|n| format!("{n}: {}", signature.brief(n).text));
    assert_snapshot!(lines.join("\n"));
}

#[test]
fn trimmed() {
    let tool = create_ticket();
    let signature = Signature::new("desk__create_ticket", &tool);
    let forms = [180, 140, 100, 50].map(|n| format!("{n}: {}", signature.within(n).text));
    assert_snapshot!(forms.join("\n\n"));
}

#[test]
fn unions_and_intersections() {
    let schema = json!({
        "type": "object",
        "required": ["target", "mode"],
        "oneOf": [{"required": ["port"]}, {"required": ["both"]}],
        "properties": {
            "target": {"description": "Where to go.", "oneOf": [
                {"description": "By address.", "properties": {"url": {"type": "string"}}, "required": ["url"]},
                {"type": "string", "description": "A bookmark's name."},
            ]},
            "mode": {"type": "string", "oneOf": [
                {"const": "r", "title": "Read"}, {"const": "w", "description": "Write"},
            ]},
            "port": {"anyOf": [
                {"type": "integer", "maximum": 80}, {"type": "integer", "minimum": 1024},
            ]},
            "both": {"type": "array", "items": {"allOf": [
                {"properties": {"a": {"type": "string"}}}, {"properties": {"b": {"type": "number"}}},
            ]}},
            "id": {"anyOf": [{"type": "string", "format": "uuid"}, {"type": "string"}]},
            "zod": {"anyOf": [{"not": {}}, {"type": "string", "nullable": true}]},
        },
    });
    assert_snapshot!(forms(schema));
}

#[test]
fn collections_and_bounds() {
    let schema = json!({"description": "Give at least one.", "properties": {
        "point": {"prefixItems": [{"type": "number", "minimum": -90, "maximum": 90}, {"type": "number"}]},
        "command": {"items": [{"const": "run"}], "additionalItems": {"type": "string"}},
        "tags": {"items": {"type": "string", "maxLength": 20}, "uniqueItems": true, "contains": {"const": "a"}},
        "env": {"additionalProperties": {"type": "string"}, "propertyNames": {"type": "string"}},
        "headers": {"patternProperties": {"^x-": {"type": "string"}}},
        "ratio": {"type": "number", "minimum": 0, "exclusiveMinimum": true, "exclusiveMaximum": 1},
        "count": {"type": "integer", "minimum": i32::MIN, "maximum": i32::MAX, "title": "Count"},
        "size": {"type": "integer", "maximum": 9_007_199_254_740_991_u64, "title": "Size in bytes"},
        "code": {"type": "string", "minLength": 4, "maxLength": 4, "pattern": "^a  \n$", "examples": ["a"]},
        "If-Match": {"$ref": "https://example.com/etag.json", "deprecated": true},
        "preset": {"enum": [{"a": 1}, [2], null]},
    }});
    assert_snapshot!(forms(schema));
}

#[test]
fn recursion() {
    let schema = json!({
        "properties": {"where": {"$ref": "#/$defs/query.filter"}},
        "$defs": {"query.filter": {"description": "A test, or all of several.", "anyOf": [
            {"properties": {"field": {"type": "string"}, "equals": {}}, "required": ["field"]},
            {"properties": {"and": {"items": {"$ref": "#/$defs/query.filter"}}}, "required": ["and"]},
        ]}},
    });
    assert_snapshot!(forms(schema));
}

#[test]
fn long_notes_are_said_once() {
    let time = json!({
        "type": "string",
        "pattern": "^[0-9]{4}-(0[1-9]|1[012])-(0[1-9]|[12][0-9]|3[01])T[0-9]{2}:[0-9]{2}Z$",
        "description": "A time in UTC, to the minute. Times in the past are refused with an error.",
    });
    // Once another `start` is nearer, the name no longer leads to the first.
    let shadowing = json!({"properties": {"start": {"type": "integer"}, "at": time}});
    assert_snapshot!(forms(
        json!({"properties": {"start": time, "end": time, "repeat": shadowing}})
    ));
}

#[test]
fn a_vast_enum_does_not_cost_the_descriptions() {
    let zones: Vec<String> = (0..2_000).map(|index| format!("z{index}")).collect();
    let tool = json!({"inputSchema": {"required": ["zone"], "properties": {
        "zone": {"enum": zones},
        "exact": {"type": "boolean", "description": "Whether to round."},
    }}});
    let text = Signature::new("t", &tool).within(400).text;
    assert!(text.contains("|…1950 more\n exact?: boolean // Whether to round."), "{text}");
}
