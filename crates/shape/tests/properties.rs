//! What holds for generated schemas, and for any JSON at all.

mod oracle;

use oracle::loses_nothing;
use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use serde_json::{Map, Value, json};
use toolsift_shape::{Rendered, Signature, count_tokens};

fn tool(schema: Value) -> Value {
    json!({"description": "Does one thing well. It has a second sentence.", "inputSchema": schema})
}

fn name() -> impl Strategy<Value = String> + Clone {
    #[rustfmt::skip]
    const NAMES: &[&str] = &[
        "id", "page_size", "type", "$ref", "$defs", "definitions", "properties", "required", "",
        "a b", "a?", "x: y", "q\"uote", "a // b", "two\nlines", "[key: string]", "}", "a|b", "名前",
        "0", "\u{202e}", "@odata.type",
    ];
    select(NAMES).prop_map(String::from)
}

fn scalar() -> impl Strategy<Value = Value> + Clone {
    prop_oneof![
        4 => name().prop_map(Value::from),
        1 => any::<i64>().prop_map(Value::from),
        1 => select(vec![json!(null), json!(true), json!(false), json!(-0.5)]),
    ]
}

fn object(value: BoxedStrategy<Value>) -> impl Strategy<Value = Value> {
    (vec((name(), value, any::<bool>()), 0..5), vec(name(), 0..2)).prop_map(
        |(fields, mut required)| {
            required.extend(fields.iter().filter(|field| field.2).map(|field| field.0.clone()));
            let properties: Map<_, _> =
                fields.into_iter().map(|field| (field.0, field.1)).collect();
            json!({"type": "object", "properties": properties, "required": required})
        },
    )
}

fn schema() -> BoxedStrategy<Value> {
    const PROSE: [&str; 3] = [
        "Short.",
        "Two\nlines, with } and // in them.",
        "A description so long that a second field refers back to the first one.",
    ];
    let leaf = prop_oneof![
        select(vec![json!("string"), json!("integer"), json!(["boolean", "null"])])
            .prop_map(|name| json!({"type": name})),
        vec(scalar(), 1..12).prop_map(|values| json!({"enum": values})),
        scalar().prop_map(|value| json!({"const": value})),
        select(vec!["#", "#/$defs/a", "#/$defs/b", "#/$defs/x.a"])
            .prop_map(|to| json!({"$ref": to})),
    ];
    let nested = leaf.prop_recursive(4, 24, 3, |inner| {
        let several = || vec(inner.clone(), 1..4);
        prop_oneof![
            3 => object(inner.clone()),
            1 => inner.clone().prop_map(|item| json!({"type": "array", "items": item})),
            1 => inner.clone().prop_map(|value| json!({"type": "object", "additionalProperties": value})),
            1 => (select(vec!["items", "prefixItems"]), several())
                .prop_map(|(key, items)| json!({"type": "array", key: items})),
            3 => (select(vec!["anyOf", "oneOf", "allOf"]), several())
                .prop_map(|(key, parts)| json!({key: parts})),
            2 => (inner.clone(), select(&PROSE[..])).prop_map(|(mut schema, prose)| {
                schema["description"] = prose.into();
                schema
            }),
        ]
    });
    nested.boxed()
}

fn input_schema() -> impl Strategy<Value = Value> {
    let root = prop_oneof![4 => object(schema()), 1 => schema()];
    (root, schema(), schema(), schema()).prop_map(|(mut root, a, b, namesake)| {
        root["$defs"] = json!({"a": a, "b": b, "x.a": namesake});
        root
    })
}

/// JSON in which keywords hold anything but what they should.
fn nonsense() -> impl Strategy<Value = Value> {
    const WORDS: &str = "type properties required items prefixItems additionalItems enum const \
        additionalProperties patternProperties anyOf oneOf allOf not $ref default description title \
        minimum exclusiveMinimum maxLength pattern format nullable object array string \
        # #/items #/allOf/0 #/properties #/%ff";
    let word = || select(WORDS.split(' ').collect::<Vec<_>>()).prop_map(String::from);
    let text = vec(any::<char>(), 0..12).prop_map(String::from_iter);
    let leaf = prop_oneof![scalar(), word().prop_map(Value::from), text.prop_map(Value::from)];
    leaf.prop_recursive(5, 80, 6, move |inner| {
        prop_oneof![
            1 => vec(inner.clone(), 0..4).prop_map(Value::from),
            3 => vec((word(), inner), 0..8).prop_map(Value::from_iter),
        ]
    })
}

fn assert_fits(form: &Rendered, budget: usize) {
    assert_eq!(form.tokens, count_tokens(&form.text) + 1);
    assert!(form.tokens <= budget || form.text == "t(…)", "over {budget}: {}", form.text);
    assert!(!form.text.contains(|c: char| c.is_control() && c != '\n'), "{:?}", form.text);
    // Only a hit's first line may look like the start of one.
    assert!(form.text.starts_with("t("));
    assert!(form.text.lines().skip(1).all(|line| line.starts_with([' ', '}'])), "{}", form.text);
}

fn assert_budgets_hold(schema: Value, budget: usize) {
    let tool = tool(schema);
    let signature = Signature::new("t", &tool);
    let (full, within, brief) =
        (signature.full(), signature.within(budget), signature.brief(budget));
    assert_fits(&full, usize::MAX);
    assert_fits(&within, budget);
    assert_fits(&brief, budget);
    assert!(!full.trimmed && !brief.text.contains('\n'));
    assert_eq!(within.trimmed, full.tokens > budget);
    assert_eq!(within.trimmed, within.text != full.text);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn full_loses_nothing(schema in input_schema()) {
        let text = Signature::new("t", &tool(schema.clone())).full().text;
        prop_assert!(loses_nothing(&schema, &text), "{text}");
    }

    #[test]
    fn schemas_fit_any_budget(schema in input_schema(), budget in 0..300_usize) {
        assert_budgets_hold(schema, budget);
    }

    #[test]
    fn nonsense_fits_any_budget(schema in nonsense(), budget in 0..100_usize) {
        assert_budgets_hold(schema, budget);
    }

    #[test]
    fn the_json_form_is_the_schema(schema in nonsense()) {
        let text = Signature::new("t", &tool(schema.clone())).json().text;
        prop_assert_eq!(serde_json::from_str::<Value>(text.split_once('\n').unwrap().1)?, schema);
    }
}

#[test]
fn the_oracle_notices_each_kind_of_loss() {
    let schema = json!({"type": "object", "required": ["a"], "properties": {
        "a": {"enum": ["x", "y"]},
        "b": {"type": "array", "items": {"properties": {"c": {"type": "string"}}}},
    }});
    let text = r#"t({a: "x"|"y", b?: {c?: string}[]})"#;
    assert!(loses_nothing(&schema, text));
    for (right, wrong) in
        [("a:", "a?:"), ("c?:", "c:"), (r#"|"y""#, ""), ("c?", "d?"), ("[]", ""), ("string", "any")]
    {
        assert!(!loses_nothing(&schema, &text.replace(right, wrong)), "{right} as {wrong}");
    }
}
