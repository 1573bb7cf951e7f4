//! Schemas that would hang a naive writer or overflow its stack.

use serde_json::{Map, Value, json};
use toolsift_shape::Signature;

/// The full signature, once the shorter forms have been seen to fit.
fn full(schema: Value) -> String {
    let tool = Value::from_iter([("inputSchema", schema)]);
    let signature = Signature::new("t", &tool);
    assert!(signature.within(200).tokens <= 200);
    assert!(signature.brief(60).tokens <= 60);
    signature.full().text
}

/// `count` definitions, each made from a reference to the next.
fn chain(count: usize, link: impl Fn(Value) -> Value) -> Value {
    let to = |index: usize| json!({"$ref": format!("#/$defs/d{index}")});
    let mut definitions: Map<_, _> =
        (0..count).map(|at| (format!("d{at}"), link(to(at + 1)))).collect();
    definitions.insert(format!("d{count}"), json!({"const": "end"}));
    json!({"properties": {"first": to(0)}, "required": ["first"], "$defs": definitions})
}

fn nested(depth: usize, core: Value, wrap: impl Fn(Value) -> Value) -> Value {
    (0..depth).fold(core, |inner, _| wrap(inner))
}

#[test]
fn cycles_end() {
    assert_eq!(full(json!({"$ref": "#"})), "t(Arguments)\n type Arguments = Arguments");
    let through_all_of = json!({"$ref": "#/$defs/a", "$defs": {
        "a": {"allOf": [{"$ref": "#/$defs/b"}, {"properties": {"x": {"type": "string"}}}]},
        "b": {"allOf": [{"$ref": "#/$defs/a"}, {"$ref": "#/$defs/a"}]},
    }});
    assert_eq!(full(through_all_of), "t(A)\n type A = A & {x?: string}");
}

#[test]
fn references_that_double_at_each_step_stay_small() {
    let links: [fn(Value) -> Value; 3] = [
        |next| json!({"properties": {"a": next, "b": next}, "required": ["a", "b"]}),
        |next| json!({"anyOf": [next, {"items": next}]}),
        |next| json!({"allOf": [next, {"prefixItems": [next, next]}]}),
    ];
    for link in links {
        let text = full(chain(100, link));
        assert!(text.contains("\"end\"") && text.len() < 5_000, "{text}");
    }
}

#[test]
fn a_long_chain_of_references_is_followed_to_its_end() {
    assert!(full(chain(5_000, |next| next)).contains("\"end\""));
    let deep = |next: Value| {
        nested(120, json!([next, next]), |inner| match inner {
            Value::Array(_) => json!({"prefixItems": inner}),
            _ => Value::from_iter([("items", inner)]),
        })
    };
    assert!(full(chain(8, deep)).contains("\"end\""));
}

#[test]
fn deep_nesting_is_written_to_the_bottom() {
    let wraps: [fn(Value) -> Value; 3] = [
        |inner| json!({"properties": {"a": inner}, "required": ["a"]}),
        |inner| json!({"type": ["array", "array", "null"], "items": inner}),
        |inner| json!({"anyOf": [{"type": "string"}, {"additionalProperties": inner}]}),
    ];
    for wrap in wraps {
        assert!(full(nested(120, json!({"const": "end"}), wrap)).contains("\"end\""));
    }
}

#[test]
fn a_hundred_thousand_parameters_are_all_there() {
    let properties: Map<_, _> = (0..100_000).map(|at| (format!("p{at}"), json!(true))).collect();
    let tool = json!({"inputSchema": {"properties": properties, "required": ["p99999"]}});
    let signature = Signature::new("t", &tool);
    assert_eq!(signature.full().text.matches(": any").count(), 100_000);
    assert!(signature.brief(200).text.ends_with("p99999: any, …99975 more})"));
}

#[test]
fn malformed_schemas_show_what_they_can() {
    for (schema, expected) in [
        (json!(null), "t(any)"),
        (json!([1]), "t(any)"),
        (json!(false), "t(never)"),
        (json!({"type": "string"}), "t(string)"),
        (json!({"type": "object", "properties": 3}), "t()"),
        (json!({"type": "dict", "properties": {"a": 3}, "required": "a"}), "t({a?: any})"),
        (json!({"properties": {"a": {"required": true}}}), "t({a: any})"),
        (json!({"required": [1, null, "a", "a", ["b"]]}), "t({a: any})"),
    ] {
        assert_eq!(full(schema), expected);
    }
}
