//! Whether a schema's `x-mcp-header` marks can be followed. The protocol has a client leave
//! out a tool whose marks cannot, since whatever routes by them would misroute its calls.

use std::collections::HashSet;

use reqwest::header::HeaderName;
use serde_json::Value;
use toolsift_wire::headers::MARK;

/// Completes "an x-mcp-header …".
#[derive(Debug, thiserror::Error)]
pub enum BadMark {
    #[error("that is no header's name")]
    Name,
    #[error("that is used twice")]
    Repeated,
    #[error("on something other than a string, an integer or a boolean")]
    Type,
    #[error("that is not on a plain property")]
    Place,
}

pub fn check_header_marks(schema: &Value) -> Result<(), BadMark> {
    check(schema, Place::Root, &mut HashSet::new())
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Root,
    /// Reached from the root through `properties` alone.
    Property,
    Elsewhere,
}

fn check(schema: &Value, place: Place, seen: &mut HashSet<HeaderName>) -> Result<(), BadMark> {
    if let Value::Array(schemas) = schema {
        return schemas.iter().try_for_each(|schema| check(schema, Place::Elsewhere, seen));
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let mut each = |place| {
            let mut schemas = value.as_object().into_iter().flat_map(|named| named.values());
            schemas.try_for_each(|schema| check(schema, place, seen))
        };
        match keyword.as_str() {
            MARK if place != Place::Property => return Err(BadMark::Place),
            MARK if !is_primitive(&schema["type"]) => return Err(BadMark::Type),
            MARK => {
                let name = value.as_str().and_then(|name| name.parse().ok());
                if !seen.insert(name.ok_or(BadMark::Name)?) {
                    return Err(BadMark::Repeated);
                }
            }
            "properties" if place != Place::Elsewhere => each(Place::Property)?,
            "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
                each(Place::Elsewhere)?;
            }
            // Data, in which the mark is just a key.
            "default" | "const" | "enum" | "examples" | "dependentRequired" => {}
            _ => check(value, Place::Elsewhere, seen)?,
        }
    }
    Ok(())
}

/// It may also allow null, for which no header is sent.
fn is_primitive(kind: &Value) -> bool {
    match kind {
        Value::Array(kinds) => {
            kinds.iter().any(is_primitive)
                && kinds.iter().all(|kind| kind == "null" || is_primitive(kind))
        }
        kind => matches!(kind.as_str(), Some("string" | "integer" | "boolean")),
    }
}
