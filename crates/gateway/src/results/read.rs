//! `read_result`: filter a stored result, and give one page of what is left.

use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use toolsift_script::{Failure, Filter};
use toolsift_shape::fitting;
use toolsift_store::{Document, Kind, StoreError};

use super::{LONGEST_FILTER, document, retention};
use crate::{
    Gateway, ToolResult,
    arguments::{given, number},
    call::Reader,
    team::owned,
};

/// For the note that says how to go on.
const NOTE_TOKENS: usize = 40;
const SMALLEST_PAGE: usize = 50;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("`{key}` must be {kind}.")]
    BadArgument { key: &'static str, kind: &'static str },
    #[error(
        "No result has this handle: it is mistyped, or has expired. Results are kept for {age}, \
         and the oldest go once they take {megabytes} MiB. Repeat the call only if that does no harm."
    )]
    Expired { age: String, megabytes: usize },
    #[error("The filter failed: {0}. The result is still stored.")]
    Filter(#[from] Failure),
    #[error("`offset` is past the end, which is at {0}.")]
    PastTheEnd(usize),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Default)]
pub struct ReadRequest {
    pub handle: String,
    pub select: Option<String>,
    pub grep: Option<String>,
    /// In bytes of what the filters leave.
    pub offset: usize,
    pub reader: Reader,
}

impl ReadRequest {
    pub(crate) fn parse(arguments: &Value) -> Result<Self, ReadError> {
        let given = |key| given(arguments, key);
        let wrong = |key, kind| ReadError::BadArgument { key, kind };
        let text = |key| {
            let text =
                given(key).map(|value| value.as_str().filter(|it| it.len() <= LONGEST_FILTER));
            text.map(|text| text.map(str::to_owned).ok_or(wrong(key, "text of up to 16 KiB")))
                .transpose()
        };
        let offset = given("offset").map(|offset| {
            number(offset)
                .filter(|it| *it >= 0.0)
                .ok_or(wrong("offset", "a number of bytes, from 0"))
        });
        Ok(Self {
            handle: text("handle")?.ok_or(wrong("handle", "the handle of a stored result"))?,
            select: text("select")?,
            grep: text("grep")?,
            offset: offset.transpose()?.unwrap_or_default() as usize,
            reader: Reader::Model,
        })
    }
}

impl Gateway {
    pub async fn read_result(&self, request: ReadRequest) -> Result<ToolResult, ReadError> {
        let mut record = self.record(Kind::Read, &request.handle, request.reader);
        let ReadRequest { select, grep, offset, .. } = &request;
        record.arguments(&json!({ "select": select, "grep": grep, "offset": offset }));
        let page = self.page(request).await;
        record.finish(&page);
        page
    }

    async fn page(&self, request: ReadRequest) -> Result<ToolResult, ReadError> {
        let ReadRequest { handle, select, grep, offset, reader } = request;
        let (settings, stored) =
            (self.published.current().settings.clone(), self.stored(&handle).await?);
        let input = if select.is_some() { document::json(&stored) } else { stored.text };
        let text = match (select, grep) {
            (None, None) => input,
            (select, grep) => Filter { select, grep }.apply(input, settings.limits()).await?,
        };
        if offset > text.len() {
            return Err(ReadError::PastTheEnd(text.len()));
        }
        let start = text.floor_char_boundary(offset);
        let end = match settings.budget().filter(|_| reader == Reader::Model) {
            Some(budget) => {
                start
                    + fitting(&text[start..], budget.saturating_sub(NOTE_TOKENS).max(SMALLEST_PAGE))
            }
            None => text.len(),
        };
        let mut page =
            ToolResult::text(if start == end { "(no output)" } else { &text[start..end] });
        let span = format!("Bytes {start} to {end} of {}", text.len());
        if end < text.len() {
            page.notes.push(format!("{span}. For more, repeat with offset: {end}"));
        } else if start > 0 {
            page.notes.push(format!("{span}. That is the end."));
        }
        Ok(page)
    }

    /// Masks that were added since it was stored hold for it too.
    pub(crate) async fn stored(&self, handle: &str) -> Result<Document, ReadError> {
        let settings = self.published.current().settings.clone();
        let (store, keep) = (self.keeper.store.clone(), retention(&settings.results));
        let handle = owned(&self.owner, handle.trim().trim_start_matches("handle:").trim());
        let get = move || {
            let mut stored = store.get(&handle, keep)?;
            for Document { text, data } in stored.iter_mut().filter(|_| settings.masker.is_on()) {
                for text in data.iter_mut().chain([text]) {
                    *text = settings.masker.mask(text).into_owned();
                }
            }
            Ok::<_, StoreError>(stored)
        };
        let (age, megabytes) = (humantime::format_duration(keep.age), keep.bytes >> 20);
        let age = age.to_string().replace("day", " day");
        spawn_blocking(get).await.unwrap_or(Ok(None))?.ok_or(ReadError::Expired { age, megabytes })
    }
}
