//! The calls that a script has made, so that after a failure nobody makes them again.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError, atomic::AtomicUsize},
};

use toolsift_shape::text::{clip, count, one_line};

use crate::{CallFailure, CallRequest, ToolResult};

/// Of a longer run of like calls, only the ends are shown.
const LONGEST_RUN: usize = 4;
const MOST_LINES: usize = 40;
const LONGEST_TOTALS: usize = 4000;

pub(crate) struct Ledger {
    pub requests_left: AtomicUsize,
    calls: Mutex<Vec<Entry>>,
}

struct Entry {
    tool: String,
    arguments: String,
    outcome: &'static str,
    notes: Vec<String>,
}

impl Ledger {
    pub fn new(max_calls: usize) -> Self {
        Self { requests_left: max_calls.into(), calls: Mutex::default() }
    }

    pub fn open(&self, call: &CallRequest) -> usize {
        let mut calls = self.calls();
        calls.push(Entry {
            tool: clip(&one_line(&call.name), 100),
            arguments: clip(&call.arguments.to_string(), 100),
            outcome: "cancelled, and may have taken effect",
            notes: Vec::new(),
        });
        calls.len() - 1
    }

    /// Takes our own notes out of `result`, since they are for the model.
    pub fn close(&self, entry: usize, result: &mut Result<ToolResult, CallFailure>) {
        let entry = &mut self.calls()[entry];
        entry.outcome = match &*result {
            Ok(result) if !result.is_error() => "ok",
            Err(CallFailure::OutcomeUnknown { .. }) => "outcome unknown",
            Err(failure) if !failure.was_sent() => "not sent",
            _ => "failed",
        };
        entry.notes.extend(result.iter_mut().flat_map(|result| result.notes.drain(..)));
    }

    pub fn notes(&self) -> Vec<String> {
        self.calls().iter_mut().flat_map(|entry| entry.notes.drain(..)).collect()
    }

    pub fn account(&self) -> String {
        let calls = self.calls();
        if calls.is_empty() {
            return "It made no calls.".to_owned();
        }
        let line = |it: &Entry| format!("- {} {}: {}", it.tool, it.arguments, it.outcome);
        let runs = calls.chunk_by(|a, b| (&a.tool, a.outcome) == (&b.tool, b.outcome));
        let lines = runs.flat_map(|run| match run {
            [first, between @ .., last] if run.len() > LONGEST_RUN => {
                vec![line(first), format!("- … {} more like these", between.len()), line(last)]
            }
            _ => run.iter().map(line).collect(),
        });
        let mut lines: Vec<String> = lines.collect();
        if lines.len() > MOST_LINES {
            let gap = MOST_LINES / 2..lines.len() - MOST_LINES / 2;
            lines.splice(gap, ["- …".to_owned()]);
            lines.push(totals(&calls));
        }
        format!("It had made {}:\n{}", count(calls.len(), "call"), lines.join("\n"))
    }

    fn calls(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// So that no tool or outcome is lost in the gap of a long list.
fn totals(calls: &[Entry]) -> String {
    let mut totals = BTreeMap::<_, usize>::new();
    for call in calls {
        *totals.entry((call.outcome, &call.tool)).or_default() += 1;
    }
    let totals =
        totals.iter().map(|((outcome, tool), count)| format!("{count} × {tool}: {outcome}"));
    format!("In all: {}", clip(&totals.collect::<Vec<_>>().join("; "), LONGEST_TOTALS))
}
