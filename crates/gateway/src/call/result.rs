//! A tool's result. Whatever need not change keeps the server's own bytes.

use std::fmt::Display;

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use toolsift_downstream::{Era, wants_input};
use toolsift_shape::text::{clip, one_line};
use toolsift_store::Document;
use toolsift_wire::RawObject;

use super::CallFailure;
use crate::results::document::{self, document};

#[derive(Clone, Default)]
pub struct ToolResult {
    members: RawObject,
    /// Our own words about it. A client gets them as further blocks.
    pub notes: Vec<String>,
}

/// A block of `content`, as far as it is text.
#[derive(Deserialize)]
struct Block<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    #[serde(borrow)]
    resource: Option<Box<Block<'a>>>,
}

impl<'a> Block<'a> {
    fn text(self) -> Option<&'a RawValue> {
        self.text.or(self.resource.and_then(|resource| resource.text))
    }
}

/// The blocks that are not text, such as images and links.
pub(crate) type Media = Vec<Box<RawValue>>;

fn text_block(text: &str) -> Option<Box<RawValue>> {
    serde_json::value::to_raw_value(&json!({ "type": "text", "text": text })).ok()
}

impl ToolResult {
    pub fn text(text: &str) -> Self {
        let mut result = Self::default();
        result.append(text);
        result
    }

    /// A number, a boolean or null, which as mere text would reach a script as a string.
    pub(crate) fn literal(json: &str) -> Self {
        let mut result = Self::text(json);
        if let Ok(value) = serde_json::from_str::<&RawValue>(json) {
            result.members.set("structuredContent", &value);
        }
        result
    }

    pub fn error(cause: impl Display) -> Self {
        let mut result = Self::text(&cause.to_string());
        result.members.set("isError", &true);
        result
    }

    pub(super) fn read(members: RawObject, server: &str) -> Result<Self, CallFailure> {
        let mut result = Self { members, notes: Vec::new() };
        match result.members.get::<String>("resultType").as_deref() {
            None | Some("complete") => {}
            Some("input_required") => return Ok(result),
            Some(kind) => {
                let kind = clip(&one_line(kind), 40);
                let reason = format!("its result is of a kind that was not offered ({kind})");
                return Err(CallFailure::OutcomeUnknown { server: server.to_owned(), reason });
            }
        }
        // Some clients show the model nothing but `content`.
        let is_empty = |list: &str| list.trim_start_matches('[').trim_start().starts_with(']');
        if result.members.text("content").is_none_or(is_empty) {
            match result.members.text("structuredContent").map(str::to_owned) {
                Some(structured) => result.append(&structured),
                None => result.members.set("content", &json!([])),
            }
        }
        Ok(result)
    }

    pub(crate) fn append(&mut self, text: &str) {
        let mut blocks: Vec<Box<RawValue>> = self.members.get("content").unwrap_or_default();
        blocks.extend(text_block(text));
        self.members.set("content", &blocks);
    }

    /// Puts `text` in place of the document that [`Self::parts`] gave with `media`.
    pub(crate) fn replace_text(&mut self, text: &str, media: Media) {
        let blocks = Vec::from_iter(text_block(text).into_iter().chain(media));
        self.members.set("content", &blocks);
        self.members.remove("structuredContent");
    }

    pub fn is_error(&self) -> bool {
        self.members.get("isError") == Some(true)
    }

    pub(crate) fn wants_input(&self) -> bool {
        wants_input(&self.members)
    }

    /// At least as many as its text has, and so as its tokens.
    pub(crate) fn bytes(&self) -> usize {
        let parts = ["content", "structuredContent"].map(|key| self.members.text(key));
        parts.into_iter().flatten().map(str::len).sum()
    }

    /// The JSON of `content`, or of the structured content if that is longer.
    pub(crate) fn body(&self) -> &str {
        let parts = ["structuredContent", "content"].map(|key| self.members.text(key));
        parts.into_iter().flatten().max_by_key(|part| part.len()).unwrap_or_default()
    }

    /// Whether its text starts as an object or a list of them does. It reads no further.
    pub(crate) fn opens_as_json(&self) -> bool {
        const OPENING: usize = 200;
        let blocks = self.members.text("content").unwrap_or_default();
        let text = blocks[..blocks.floor_char_boundary(OPENING)].split_once(r#""text":"#);
        // Line breaks and tabs are escaped there.
        let skipped = ['"', '[', ' ', '\\', 'n', 'r', 't'];
        text.is_some_and(|(_, text)| text.trim_start_matches(skipped).starts_with('{'))
    }

    pub(crate) fn document(&self) -> Document {
        self.parts().0
    }

    pub(crate) fn parts(&self) -> (Document, Media) {
        let mut media = Media::new();
        // Most results are all text, and then their bulk is read once and not twice.
        let blocks = self.members.get::<Vec<Block>>("content");
        let texts = blocks.and_then(|blocks| blocks.into_iter().map(Block::text).collect());
        let texts: Vec<&RawValue> = texts.unwrap_or_else(|| {
            let texts = self.raw_blocks().into_iter().filter_map(|block| {
                let text = serde_json::from_str(block.get()).ok().and_then(Block::text);
                media.extend(text.is_none().then(|| block.to_owned()));
                text
            });
            texts.collect()
        });
        let texts = texts.into_iter().map(RawValue::get);
        let texts = texts.map(|json| document::unquoted(json).unwrap_or_else(|| json.to_owned()));
        let text = texts.reduce(|text: String, next| text + "\n" + &next).unwrap_or_default();
        (document(text, self.members.text("structuredContent")), media)
    }

    /// What a script gets, as JSON: the data or the text, or with an image all the blocks.
    pub(crate) fn value(&self) -> String {
        let (document, media) = self.parts();
        match self.members.text("content") {
            Some(blocks)
                if !media.is_empty() && self.members.text("structuredContent").is_none() =>
            {
                blocks.to_owned()
            }
            _ => document::json(&document),
        }
    }

    /// Each block of `content`, or its text where that cannot be parsed.
    pub fn blocks(&self) -> Vec<Value> {
        let parse =
            |raw: &str| serde_json::from_str(raw).unwrap_or_else(|_| json!({ "text": raw }));
        self.raw_blocks().into_iter().map(|block| parse(block.get())).collect()
    }

    pub fn json(self) -> String {
        self.with_notes().to_string()
    }

    pub(crate) fn for_client(self, era: Era) -> RawObject {
        crate::era::fit(self.with_notes(), "tools/call", era)
    }

    fn with_notes(mut self) -> RawObject {
        std::mem::take(&mut self.notes).iter().for_each(|note| self.append(note));
        self.members
    }

    fn raw_blocks(&self) -> Vec<&RawValue> {
        self.members.get("content").unwrap_or_default()
    }
}
