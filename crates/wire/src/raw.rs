use std::{fmt, mem::take, range::Range};

use rmcp::model::{CustomResult, ServerResult};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{MapAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

/// A JSON object whose members stay as text, so that one can change while the rest keep
/// every byte. Its largest member leaves in the buffer that it came in, since new memory costs
/// more than reading does.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RawObject(Vec<(String, String)>);

/// The members of an object, within the text that holds it.
#[derive(Default)]
pub(crate) struct Members<'a>(Vec<(String, &'a str)>);

/// Members that have been copied out of their text, but for the largest.
pub(crate) struct Cutting {
    object: RawObject,
    /// Its position among the members, and its place in the text.
    largest: Option<(usize, Range<usize>)>,
}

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

    /// The text of a member of the object that `result` carries, if it is one of ours.
    pub fn peek<'a>(result: &'a ServerResult, key: &str) -> Option<&'a str> {
        let [_, text] = carried(result)?.as_chunks().0.iter().rfind(|[own, _]| own == key)?;
        text.as_str()
    }

    /// Its text, between `before` and `after`.
    pub(crate) fn between(mut self, before: &str, after: &str) -> String {
        let largest = largest(&self.0);
        let mut body = largest.map(|it| take(&mut self.0[it].1)).unwrap_or_default();
        let mut frame = String::with_capacity(before.len() + self.bytes() + after.len() + 2);
        frame.extend([before, "{"]);
        let mut gap = 0;
        for (position, (key, text)) in self.0.iter().enumerate() {
            let key = serde_json::to_string(key).unwrap_or_default();
            frame.extend([if position > 0 { "," } else { "" }, &key, ":", text]);
            gap = if largest == Some(position) { frame.len() } else { gap };
        }
        frame.extend(["}", after]);
        // One more, for the end of the line.
        body.reserve_exact(frame.len() + 1);
        body.insert_str(0, &frame[..gap]);
        body + &frame[gap..]
    }
}

fn largest(members: &[(String, impl AsRef<str>)]) -> Option<usize> {
    (0..members.len()).max_by_key(|position| members[*position].1.as_ref().len())
}

/// The keys and texts of a result that is one of ours.
pub(crate) fn carried(result: &ServerResult) -> Option<&[Value]> {
    match result {
        ServerResult::CustomResult(CustomResult(Value::Array(parts))) => parts.get(1..),
        _ => None,
    }
}

impl Members<'_> {
    /// `text` is what they were read from.
    pub fn cut(mut self, text: &str) -> Cutting {
        let largest = largest(&self.0).and_then(|position| {
            let member = &mut self.0[position].1;
            let place = text.substr_range(member)?;
            *member = "";
            Some((position, place))
        });
        Cutting { object: self.into(), largest }
    }
}

impl Cutting {
    pub fn out_of(mut self, mut text: String) -> RawObject {
        if let Some((position, place)) = self.largest {
            text.truncate(place.end);
            text.drain(..place.start);
            self.object.0[position].1 = text;
        }
        self.object
    }
}

impl From<Members<'_>> for RawObject {
    fn from(members: Members) -> Self {
        Self(members.0.into_iter().map(|(key, text)| (key, text.to_owned())).collect())
    }
}

impl fmt::Display for RawObject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.clone().between("", ""))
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
        Members::deserialize(deserializer).map(Self::from)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Members<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members::default())
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, text)) = map.next_entry::<String, &RawValue>()? {
            self.0.push((key, text.get()));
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
