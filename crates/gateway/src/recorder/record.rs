//! What the call path does for the log: it notes names, times and lengths.

use std::{
    fmt::Display,
    sync::{Arc, LazyLock},
    time::{Instant, SystemTime},
};

use serde::Serialize;
use toolsift_store::{Event, Kind};

use super::{Note, Sample, privacy};
use crate::{
    CallFailure, Gateway, ReadError, Reader, Route, SearchError, SearchReply, ToolResult,
    metrics::Tally,
};

static SHELL: LazyLock<Arc<str>> = LazyLock::new(|| Event::SHELL.into());

/// A failure, with a word for the log.
pub(crate) trait Fault: Display {
    fn outcome(&self) -> &'static str;
}

impl Fault for CallFailure {
    fn outcome(&self) -> &'static str {
        self.kind()
    }
}

impl Fault for ReadError {
    fn outcome(&self) -> &'static str {
        match self {
            Self::Expired { .. } => "expired",
            Self::Store(_) => "failed",
            _ => "bad_arguments",
        }
    }
}

impl Fault for SearchError {
    fn outcome(&self) -> &'static str {
        if matches!(self, Self::Index(_)) { "failed" } else { "bad_arguments" }
    }
}

/// Something under way. It is logged when dropped: as cancelled, unless it was finished.
pub(crate) struct Record<'a> {
    gateway: &'a Gateway,
    started: Instant,
    keeps_arguments: bool,
    keeps_results: bool,
    /// Absent while the log is off.
    note: Option<Note>,
    tally: Option<Tally>,
}

impl Gateway {
    pub(crate) fn record(&self, kind: Kind, subject: &str, reader: Reader) -> Record<'_> {
        let settings = self.published.current().settings.log.clone();
        let note = (settings.max_bytes > 0).then(|| {
            let client = self.recorder.client.get().unwrap_or_else(|| &SHELL).clone();
            let event = Event {
                outcome: "cancelled".into(),
                identity: (!self.owner.is_empty()).then(|| self.owner.as_str().into()),
                is_in_script: reader == Reader::Script,
                ..Event::new(kind, privacy::opening(subject), client)
            };
            Note { event, unshaped: None, shaped: None }
        });
        Record {
            gateway: self,
            started: Instant::now(),
            keeps_arguments: settings.keeps_arguments,
            keeps_results: settings.keeps_results,
            note,
            tally: self.tally(kind, subject),
        }
    }

    /// For a call to `tool` that does not get as far as the call path.
    pub(crate) fn record_refusal(&self, tool: &str, failure: &CallFailure) {
        self.record(Kind::Call, tool, Reader::Model).fail(failure);
    }
}

impl Record<'_> {
    pub fn arguments(&mut self, arguments: &impl Serialize) {
        if let Some(note) = self.note.as_mut().filter(|_| self.keeps_arguments) {
            note.event.arguments = Some(privacy::json_opening(arguments));
        }
    }

    pub fn unshaped(&mut self, result: &ToolResult, route: Route) {
        if let Some(note) = &mut self.note {
            note.event.is_unshapeable = route == Route::Passthrough || !result.opens_as_json();
            note.unshaped = Some(self.gateway.recorder.sample(|read| Sample::result(result, read)));
        }
    }

    pub fn finish(mut self, result: &Result<ToolResult, impl Fault>) {
        let result = match result {
            Ok(result) => result,
            Err(fault) => return self.fail(fault),
        };
        let outcome = match result {
            _ if result.is_error() => "tool_error",
            _ if result.wants_input() => "input_required",
            _ => "ok",
        };
        let Some(note) = &mut self.note else { return self.end(outcome) };
        let sample = || Some(self.gateway.recorder.sample(|read| Sample::result(result, read)));
        match &note.unshaped {
            None => note.unshaped = sample(),
            Some(unshaped) if !unshaped.is_as_long_as(result) => note.shaped = sample(),
            Some(_) => {}
        }
        note.event.result = self.keeps_results.then(|| privacy::opening(result.body()));
        self.end(outcome);
    }

    /// Each query is an event of its own.
    pub fn finish_search(mut self, reply: &Result<SearchReply, SearchError>) {
        let reply = match reply {
            Ok(reply) => reply,
            Err(fault) => return self.fail(fault),
        };
        self.said(&reply.text);
        if reply.queries.is_empty() {
            return self.end("ok");
        }
        let is_good = reply.queries.iter().all(|answered| answered.is_good_match);
        self.tally.iter_mut().for_each(|it| it.outcome = if is_good { "ok" } else { "no_match" });
        let Some(Note { mut event, mut unshaped, .. }) = self.close() else { return };
        let mut result = event.result.take();
        for answered in &reply.queries {
            let event = Event {
                subject: privacy::opening(&answered.query),
                outcome: if answered.is_good_match { "ok" } else { "no_match" }.into(),
                hits: answered.hits.clone(),
                result: result.take(),
                ..event.clone()
            };
            self.gateway.enqueue(Note { event, unshaped: unshaped.take(), shaped: None });
        }
    }

    pub fn end(mut self, outcome: &'static str) {
        self.tally.iter_mut().for_each(|tally| tally.outcome = outcome);
        self.note.iter_mut().for_each(|note| note.event.outcome = outcome.into());
    }

    fn fail(mut self, fault: &impl Fault) {
        self.said(&fault.to_string());
        self.end(fault.outcome());
    }

    /// What came back is our own `text`.
    fn said(&mut self, text: &str) {
        if let Some(note) = &mut self.note {
            note.unshaped = Some(self.gateway.recorder.sample(|read| Sample::text(text, read)));
            note.event.result = self.keeps_results.then(|| privacy::opening(text));
        }
    }

    fn close(&mut self) -> Option<Note> {
        let mut note = self.note.take()?;
        (note.event.at, note.event.took) = (SystemTime::now(), self.started.elapsed());
        Some(note)
    }
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        self.close().into_iter().for_each(|note| self.gateway.enqueue(note));
    }
}
