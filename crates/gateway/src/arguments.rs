//! The arguments of our own tools, read as leniently as their meaning allows.

use serde_json::Value;

/// Models fill in what they mean to leave out with null or an empty string.
pub(crate) fn given<'a>(arguments: &'a Value, key: &str) -> Option<&'a Value> {
    arguments.get(key).filter(|value| !value.is_null() && *value != "")
}

/// A number, or the text of one.
pub(crate) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}
