//! One entry of the call log.

use std::{
    borrow::Cow,
    sync::Arc,
    time::{Duration, SystemTime},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    /// When it ended.
    pub at: SystemTime,
    /// Tells one client's events from those of others running at the same time.
    pub client: Arc<str>,
    /// Who the client acts for, where that is known.
    pub identity: Option<String>,
    pub took: Duration,
    pub kind: Kind,
    /// The query, the tool, or the handle that was read.
    pub subject: String,
    /// `ok`, or a word for the failure.
    pub outcome: Cow<'static, str>,
    /// The tools that a search found.
    pub hits: Vec<String>,
    /// A script asked for it, so no model read what came back.
    pub is_in_script: bool,
    /// No contract would shorten its result, which is not JSON or was passed through.
    pub is_unshapeable: bool,
    /// Of a search with several queries, the first has those of the whole reply.
    pub tokens: Option<Tokens>,
    pub arguments: Option<String>,
    pub result: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Search,
    Call,
    Read,
    Script,
}

/// Estimates of what came back, before and after it was shaped.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tokens {
    pub before: usize,
    pub after: usize,
}

impl Event {
    /// The client of commands from a shell. They follow one another, so they count as one.
    pub const SHELL: &str = "shell";

    pub fn is_failure(&self) -> bool {
        !matches!(&*self.outcome, "ok" | "input_required")
    }

    /// One that succeeded just now.
    pub fn new(kind: Kind, subject: String, client: Arc<str>) -> Self {
        Self {
            at: SystemTime::now(),
            client,
            identity: None,
            took: Duration::ZERO,
            kind,
            subject,
            outcome: "ok".into(),
            hits: Vec::new(),
            is_in_script: false,
            is_unshapeable: false,
            tokens: None,
            arguments: None,
            result: None,
        }
    }
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Search, Self::Call, Self::Read, Self::Script];

    pub fn name(self) -> &'static str {
        match self {
            Self::Search => "search",
            Self::Call => "call",
            Self::Read => "read",
            Self::Script => "script",
        }
    }
}
