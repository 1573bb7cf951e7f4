use indexmap::IndexMap;
use rmcp::model::{CustomResult, ServerResult};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

/// The text of a JSON-RPC result, exactly as its sender wrote it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RawResult(String);

impl RawResult {
    pub(crate) fn new(json: &RawValue) -> Self {
        Self(json.get().to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The text that `result` carries, if it is one of ours.
    pub(crate) fn peek(result: &ServerResult) -> Option<&str> {
        match result {
            ServerResult::CustomResult(CustomResult(Value::String(text))) => Some(text),
            _ => None,
        }
    }
}

/// Inside rmcp the text travels as a JSON string. MCP results are objects, so it cannot be
/// mistaken for one.
impl From<RawResult> for CustomResult {
    fn from(raw: RawResult) -> Self {
        Self(Value::String(raw.0))
    }
}

impl TryFrom<ServerResult> for RawResult {
    type Error = serde_json::Error;

    fn try_from(result: ServerResult) -> Result<Self, Self::Error> {
        match result {
            ServerResult::CustomResult(CustomResult(Value::String(text))) => Ok(Self(text)),
            typed => serde_json::to_string(&typed).map(Self),
        }
    }
}

impl From<&Value> for RawResult {
    fn from(value: &Value) -> Self {
        Self(value.to_string())
    }
}

/// A JSON object whose members stay as text, so that one can change while the rest keep
/// every byte.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RawObject(IndexMap<String, Box<RawValue>>);

impl RawObject {
    pub fn parse(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }

    /// The text of a member. `null` counts as absent.
    pub fn text(&self, key: &str) -> Option<&str> {
        let text = self.0.get(key)?.get();
        (text != "null").then_some(text)
    }

    /// A member, if it is present and of type `T`.
    pub fn get<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Option<T> {
        serde_json::from_str(self.text(key)?).ok()
    }

    pub fn set(&mut self, key: &str, value: &impl Serialize) {
        if let Ok(raw) = serde_json::value::to_raw_value(value) {
            self.0.insert(key.to_owned(), raw);
        }
    }

    pub fn remove(&mut self, key: &str) {
        self.0.shift_remove(key);
    }
}

impl From<&RawObject> for RawResult {
    fn from(object: &RawObject) -> Self {
        let members = object.0.iter();
        let size: usize = members.map(|(key, value)| key.len() + value.get().len() + 4).sum();
        let mut text = String::with_capacity(size + 2);
        text.push('{');
        for (position, (key, value)) in object.0.iter().enumerate() {
            if position > 0 {
                text.push(',');
            }
            text.push_str(&Value::from(key.as_str()).to_string());
            text.push(':');
            text.push_str(value.get());
        }
        text.push('}');
        Self(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn editing_one_member_keeps_the_bytes_of_the_others() {
        let mut object = RawObject::parse(r#"{"z":[1E5, -0],"a":"\ud83d","gone":1}"#).unwrap();
        object.remove("gone");
        object.set("new\"", &true);
        assert_eq!(
            RawResult::from(&object).as_str(),
            r#"{"z":[1E5, -0],"a":"\ud83d","new\"":true}"#
        );
    }
}
