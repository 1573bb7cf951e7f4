use std::fmt;

use rmcp::model::{CustomResult, ServerResult};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{MapAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

/// A JSON object whose members stay as text, so that one can change while the rest keep
/// every byte. A large result is thus read once, and copied once on each side.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RawObject(Vec<(String, String)>);

impl RawObject {
    pub fn parse(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }

    /// Anything but an object gives an empty one.
    pub fn of(value: &impl Serialize) -> Self {
        Self::parse(&serde_json::to_string(value).unwrap_or_default()).unwrap_or_default()
    }

    /// The text of a member. `null` counts as absent, and of two with one key, the last.
    pub fn text(&self, key: &str) -> Option<&str> {
        let (_, text) = self.0.iter().rfind(|(own, _)| own == key)?;
        (text != "null").then_some(text)
    }

    /// A member, if it is present and of type `T`.
    pub fn get<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Option<T> {
        serde_json::from_str(self.text(key)?).ok()
    }

    pub fn set(&mut self, key: &str, value: &impl Serialize) {
        if let Ok(text) = serde_json::to_string(value) {
            self.set_text(key, text);
        }
    }

    /// `text` must be JSON.
    pub fn set_text(&mut self, key: &str, text: String) {
        match self.0.iter_mut().rfind(|(own, _)| own == key) {
            Some(member) => member.1 = text,
            None => self.0.push((key.to_owned(), text)),
        }
    }

    pub fn remove(&mut self, key: &str) {
        self.0.retain(|(own, _)| own != key);
    }

    /// About as many as its text has.
    pub fn bytes(&self) -> usize {
        self.0.iter().map(|(key, text)| key.len() + text.len() + 4).sum()
    }

    /// Writes the object that `result` carries, if it is one of ours, after `opening`.
    pub(crate) fn written(result: &ServerResult, opening: &str) -> Option<String> {
        let ServerResult::CustomResult(CustomResult(Value::Array(parts))) = result else {
            return None;
        };
        let members = parts.get(1..)?.as_chunks().0.iter();
        Some(write(opening, members.filter_map(|[key, text]| key.as_str().zip(text.as_str()))))
    }
}

fn write<'a>(opening: &str, members: impl Iterator<Item = (&'a str, &'a str)> + Clone) -> String {
    /// For the end of the message too.
    const SPARE: usize = 16;
    let size: usize = members.clone().map(|(key, text)| key.len() + text.len() + 4).sum();
    let mut json = String::with_capacity(opening.len() + size + SPARE);
    json.extend([opening, "{"]);
    for (position, (key, text)) in members.enumerate() {
        let key = serde_json::to_string(key).unwrap_or_default();
        json.extend([if position > 0 { "," } else { "" }, &key, ":", text]);
    }
    json + "}"
}

impl fmt::Display for RawObject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&write("", self.0.iter().map(|(key, text)| (&**key, &**text))))
    }
}

/// Inside rmcp it travels as an array: a mark, then each key and its text. MCP results are
/// objects, so it cannot be mistaken for one.
impl From<RawObject> for CustomResult {
    fn from(object: RawObject) -> Self {
        let members = object.0.into_iter().flat_map(|(key, text)| [key.into(), text.into()]);
        Self(std::iter::once(Value::Bool(true)).chain(members).collect())
    }
}

impl From<ServerResult> for RawObject {
    fn from(result: ServerResult) -> Self {
        let ServerResult::CustomResult(CustomResult(Value::Array(parts))) = result else {
            return Self::of(&result);
        };
        let mut parts = parts.into_iter().filter_map(|part| match part {
            Value::String(text) => Some(text),
            _ => None,
        });
        Self(std::iter::from_fn(|| parts.next().zip(parts.next())).collect())
    }
}

impl<'de> Deserialize<'de> for RawObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for RawObject {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, text)) = map.next_entry::<String, &RawValue>()? {
            self.0.push((key, text.get().to_owned()));
        }
        Ok(self)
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
        assert_eq!(object.to_string(), r#"{"z":[1E5, -0],"a":"\ud83d","new\"":true}"#);
    }
}
