//! The JSON Schema, the loader and the example, kept in step.

use std::collections::BTreeSet;

use serde_json::Value;
use toolsift_config::{Config, Environment};

const EXAMPLE: &str = include_str!("../../config/example.toml");

fn schema() -> Value {
    serde_json::from_str(include_str!("../../config/schema.json")).unwrap()
}

/// Each table of the schema that has fixed keys: its heading, and those keys.
fn tables(schema: &Value, path: &[&str]) -> Vec<(String, BTreeSet<String>)> {
    let Some(properties) = schema["properties"].as_object() else {
        let each = &schema["additionalProperties"];
        return if each.is_object() { tables(each, &[path, &["x"]].concat()) } else { Vec::new() };
    };
    let within = properties.iter().flat_map(|(key, inner)| tables(inner, &[path, &[key]].concat()));
    within.chain([(path.join("."), properties.keys().cloned().collect())]).collect()
}

#[test]
fn the_schema_has_exactly_the_keys_that_the_loader_takes() {
    let tables = tables(&schema(), &[]);
    for (heading, keys) in &tables {
        let text = match heading.as_str() {
            "" => "zzz = 1".to_owned(),
            "servers.x.oauth" => "servers.x = { url = 'u', oauth.zzz = 1 }".to_owned(),
            _ => format!("[{heading}]\nzzz = 1"),
        };
        // The loader answers an unknown key with all that it knows there.
        let error = Config::parse("a.toml".as_ref(), &text, &Environment::default()).unwrap_err();
        let error = error.to_string();
        let known = error.split_once("the settings here are ").unwrap().1.split(", ");
        assert_eq!(&BTreeSet::from_iter(known.map(str::to_owned)), keys, "[{heading}]");
        for key in keys {
            let forms = [format!("{key} = "), format!("[{key}]"), format!("[{key}.")];
            assert!(forms.iter().any(|form| EXAMPLE.contains(form)), "the example lacks {key}");
        }
    }
    assert_eq!(tables.len(), 15);
}

#[test]
fn the_schema_and_the_loader_agree_on_values() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    for (text, is_valid) in [
        (EXAMPLE, true),
        (include_str!("../../config/demo.toml"), true),
        ("servers.a = { command = 'x', env = { A = 1, B = { unset = true } } }", true),
        ("servers.a = { url = 'u', oauth = { scopes = 'a', callback_port = 1 } }", true),
        ("servers.a = {}", false),
        ("servers.a = { command = ['x'] }", false),
        ("servers.a = { url = 'u', args = [] }", false),
        ("servers.a = { url = 'u', transport = 'ws' }", false),
        ("timeout = 0", false),
        ("search.reply_tokens = 199", false),
        ("search.embeddings = 'on'", false),
        ("log.max_mb = 2001", false),
        ("catalog.concurrency = 0", false),
    ] {
        let json = serde_json::to_value(text.parse::<toml::Table>().unwrap()).unwrap();
        let loads = Config::parse("a.toml".as_ref(), text, &Environment::default()).is_ok();
        assert_eq!((validator.is_valid(&json), loads), (is_valid, is_valid), "{text}");
    }
}
