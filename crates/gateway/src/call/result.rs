//! A tool's result. Whatever need not change keeps the server's own bytes.

use std::fmt::Display;

use serde_json::{Value, json, value::RawValue};
use toolsift_downstream::{Era, wants_input};
use toolsift_shape::text::{clip, one_line};
use toolsift_wire::{RawObject, RawResult};

use super::CallFailure;

pub struct ToolResult(RawObject);

impl ToolResult {
    pub fn text(text: &str) -> Self {
        let mut result = Self(RawObject::default());
        result.append(text);
        result
    }

    pub fn error(cause: impl Display) -> Self {
        let mut result = Self::text(&cause.to_string());
        result.0.set("isError", &true);
        result
    }

    pub(super) fn read(result: RawObject, server: &str) -> Result<Self, CallFailure> {
        let mut result = Self(result);
        match result.0.get::<String>("resultType").as_deref() {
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
        if result.0.text("content").is_none_or(is_empty) {
            match result.0.text("structuredContent").map(str::to_owned) {
                Some(structured) => result.append(&structured),
                None => result.0.set("content", &json!([])),
            }
        }
        Ok(result)
    }

    pub(super) fn append(&mut self, text: &str) {
        let mut blocks: Vec<Box<RawValue>> = self.0.get("content").unwrap_or_default();
        blocks.extend(serde_json::value::to_raw_value(&json!({ "type": "text", "text": text })));
        self.0.set("content", &blocks);
    }

    pub fn is_error(&self) -> bool {
        self.0.get("isError") == Some(true)
    }

    /// Each block of `content`, or its text where that cannot be parsed.
    pub fn blocks(&self) -> Vec<Value> {
        let blocks: Vec<&RawValue> = self.0.get("content").unwrap_or_default();
        let parse =
            |raw: &str| serde_json::from_str(raw).unwrap_or_else(|_| json!({ "text": raw }));
        blocks.into_iter().map(|block| parse(block.get())).collect()
    }

    pub fn json(&self) -> String {
        RawResult::from(&self.0).as_str().to_owned()
    }

    pub(super) fn wants_input(&self) -> bool {
        wants_input(&self.0)
    }

    pub(crate) fn for_client(self, era: Era) -> RawResult {
        crate::era::fit(self.0, "tools/call", era)
    }
}
