//! Keeping results out of the model's context: the budget, and output contracts.

pub(crate) mod document;
mod read;

use std::{sync::Arc, time::Duration};

use dashmap::DashSet;
use tokio::{task::spawn_blocking, time::sleep};
use toolsift_config::ResultSettings;
use toolsift_script::{Failure, Filter, Limits};
use toolsift_shape::{COMPACT_LEGEND, compact, fits, text::clip};
use toolsift_store::{Document, Results, Retention};

use crate::{
    CallFailure, CallRequest, Gateway, Route, ToolResult, call::Reader, gateway::or_warn,
    snapshot::Settings, team::owned, tools::READ_RESULT,
};
use document::glimpse;
pub use read::{ReadError, ReadRequest};

/// With our own words, a preview stays within 1,500 tokens.
const PREVIEW_TOKENS: usize = 1380;
const OUR_WORDS: usize = 120;
/// Enough to show why a filter failed.
const HINT_TOKENS: usize = 300;
const LONGEST_FILTER: usize = 16 << 10;
const MOST_CHECKED: usize = 1024;
const SWEEP_EVERY: Duration = Duration::from_secs(10 * 60);

pub(crate) struct Keeper {
    store: Arc<dyn Results>,
    /// Filters that are known to compile.
    checked: DashSet<blake3::Hash>,
}

/// What is to be done to one result.
#[derive(Default)]
pub(crate) struct Contract {
    select: Option<String>,
    is_compact: bool,
    max_tokens: Option<usize>,
}

impl Keeper {
    pub fn new(store: Arc<dyn Results>) -> Self {
        Self { store, checked: DashSet::new() }
    }
}

impl Settings {
    pub(crate) fn limits(&self) -> Limits {
        Limits { time: self.scripts.time, memory: self.scripts.memory }
    }

    pub(crate) fn budget(&self) -> Option<usize> {
        Some(self.results.max_tokens).filter(|tokens| *tokens > 0)
    }
}

impl Contract {
    pub fn budget(settings: &Settings, reader: Reader) -> Self {
        Self {
            max_tokens: settings.budget().filter(|_| reader == Reader::Model),
            ..Self::default()
        }
    }

    pub fn is_for_every_byte(&self) -> bool {
        self.select.is_none() && !self.is_compact && self.max_tokens.is_none()
    }

    /// What the config asks for the tool `name`.
    pub fn configured(settings: &Settings, name: &str, reader: Reader) -> Self {
        let own = settings.tools.get(name);
        let of_server =
            || settings.compact_servers.iter().any(|it| crate::naming::is_under(name, it));
        Self {
            select: own.and_then(|own| own.select.clone()),
            is_compact: own.and_then(|own| own.compact).unwrap_or_else(of_server),
            ..Self::budget(settings, reader)
        }
    }
}

impl Gateway {
    /// Settled before the call is sent, so that a malformed filter costs no side effect.
    pub(crate) async fn contract(&self, request: &CallRequest) -> Result<Contract, CallFailure> {
        if request.reader == Reader::Script || request.route == Route::Passthrough {
            return Ok(Contract::default());
        }
        let settings = self.published.current().settings.clone();
        let mut contract = Contract::configured(&settings, &request.name, request.reader);
        contract.select = request.select.clone().or(contract.select);
        let Some(select) = &contract.select else { return Ok(contract) };
        let (digest, checked) = (blake3::hash(select.as_bytes()), &self.keeper.checked);
        if !checked.contains(&digest) {
            let whose = if request.select.is_some() { "`select`" } else { "the config's `select`" };
            let refusal = |cause: String| CallFailure::BadFilter { whose, cause };
            if select.len() > LONGEST_FILTER {
                return Err(refusal(format!("it is over {LONGEST_FILTER} bytes")));
            }
            let filter = Filter { select: Some(select.clone()), grep: None };
            Box::pin(filter.check(settings.limits()))
                .await
                .map_err(|cause| refusal(cause.to_string()))?;
            if checked.len() < MOST_CHECKED {
                checked.insert(digest);
            }
        }
        Ok(contract)
    }

    /// Nothing is taken out of a result until all of it is stored.
    pub(crate) async fn shape(&self, result: &mut ToolResult, contract: &Contract) {
        let budget = contract.max_tokens.unwrap_or(usize::MAX);
        let is_plain = contract.select.is_none() && !contract.is_compact;
        if (is_plain && result.bytes() <= budget) || result.is_error() || result.wants_input() {
            return;
        }
        Box::pin(self.reshape(result, contract, budget)).await;
    }

    async fn reshape(&self, result: &mut ToolResult, contract: &Contract, budget: usize) {
        let (whole, media) = result.parts();
        let whole = Arc::new(whole);
        let compacted = async |it: &Arc<Document>| {
            let it =
                Some(it.clone()).filter(|it| contract.is_compact && !says_more_than_data(it))?;
            let work = move || compact(&document::data(&it)?).filter(|text| fits(text, budget));
            spawn_blocking(work).await.ok()?
        };
        let (text, note) = match &contract.select {
            None => {
                let compacted = compacted(&whole).await;
                if compacted.is_none() && fits(&whole.text, budget) {
                    return;
                }
                let Some(handle) = self.keep(&whole).await else { return };
                match compacted {
                    Some(text) => (text, Some(label(COMPACT_LEGEND, &handle))),
                    None => (partial(whole, &handle, budget).await, None),
                }
            }
            Some(select) => {
                let Some(handle) = self.keep(&whole).await else { return };
                let filter = Filter { select: Some(select.clone()), grep: None };
                let limits = self.published.current().settings.limits();
                let how = format!("Selected by `{}`.", clip(select, 200));
                match filter.apply(document::json(&whole), limits).await {
                    Err(cause) => (failed(whole, &handle, cause).await, None),
                    Ok(text) => {
                        let part = Arc::new(Document { text, data: None });
                        if let Some(text) = compacted(&part).await {
                            (text, Some(label(&format!("{how} {COMPACT_LEGEND}"), &handle)))
                        } else if fits(&part.text, budget) {
                            (part.text.clone(), Some(label(&how, &handle)))
                        } else {
                            let Some(own) = self.keep(&part).await else { return };
                            let note = format!("{how} The original's handle is {handle}.");
                            (
                                partial(part, &own, budget.saturating_sub(OUR_WORDS)).await,
                                Some(note),
                            )
                        }
                    }
                }
            }
        };
        result.replace_text(if text.is_empty() { "(no output)" } else { &text }, media);
        result.notes.extend(note);
    }

    /// Erases expired results in the background, even if no new one comes to push them out.
    pub(crate) fn keep_swept(self: &Arc<Self>) {
        let gateway = self.clone();
        tokio::spawn(self.closing.clone().run_until_cancelled_owned(async move {
            loop {
                let keep = retention(&gateway.published.current().settings.results);
                let store = gateway.keeper.store.clone();
                let _ = spawn_blocking(move || or_warn(store.sweep(keep))).await;
                sleep(SWEEP_EVERY).await;
            }
        }));
    }

    /// Returns the handle, unless it cannot be stored.
    async fn keep(&self, document: &Arc<Document>) -> Option<String> {
        let keep = retention(&self.published.current().settings.results);
        let mut random = [0; 16];
        getrandom::fill(&mut random).ok().filter(|()| document.bytes() <= keep.bytes)?;
        let (store, document, handle) =
            (self.keeper.store.clone(), document.clone(), crate::letters(&random));
        let key = owned(&self.owner, &handle);
        let put = move || or_warn(store.put(&key, &document, keep).map(|()| Some(handle)));
        spawn_blocking(put).await.ok()?
    }
}

fn retention(settings: &ResultSettings) -> Retention {
    Retention { age: settings.keep, bytes: settings.max_bytes }
}

/// Compacting its data would drop the words before it.
fn says_more_than_data(document: &Document) -> bool {
    document.data.as_ref().is_some_and(|data| document.text.ends_with(data.as_str()))
}

fn label(how: &str, handle: &str) -> String {
    format!("Shaped result. {how} The original is stored.\nhandle: {handle}")
}

async fn partial(document: Arc<Document>, handle: &str, budget: usize) -> String {
    let tokens = budget.saturating_sub(OUR_WORDS).clamp(50, PREVIEW_TOKENS);
    let (bytes, preview) = (document.text.len(), glimpse(document, tokens).await);
    format!(
        "Partial result: this is a preview of {bytes} stored bytes. Get the rest with {READ_RESULT}, not \
         by calling again.\nhandle: {handle}\n\n{preview}"
    )
}

async fn failed(document: Arc<Document>, handle: &str, cause: Failure) -> String {
    let preview = glimpse(document, HINT_TOKENS).await;
    format!(
        "The call succeeded, so do not repeat it, but `select` failed: {cause}. The result is \
         stored for {READ_RESULT}, and previewed below.\nhandle: {handle}\n\n{preview}"
    )
}
