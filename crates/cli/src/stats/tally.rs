//! The call log, added up in one pass.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::{Duration, SystemTime},
};

use serde::Serialize;
use toolsift_store::{Event, Kind};

/// After this long, the same client is taken to have begun a new conversation.
const PAUSE: Duration = Duration::from_secs(30 * 60);
const MOST_REMEMBERED_HITS: usize = 200;

#[derive(Clone, Default, Serialize)]
pub struct Use {
    pub count: usize,
    pub failed: usize,
    /// Estimated tokens that came back.
    pub returned: usize,
    /// Those that reached a model or a shell: after shaping, and outside scripts.
    pub sent: usize,
    pub microseconds: u64,
}

#[derive(Default)]
pub struct ToolUse {
    pub all: Use,
    /// Calls that returned JSON outside scripts, which a contract would shape.
    pub shapeable: Use,
    /// How often a model searched for it and then called it.
    pub sought: usize,
}

#[derive(Default)]
pub struct Tally {
    pub span: Option<(SystemTime, SystemTime)>,
    /// Of MCP clients. Commands from a shell are in none.
    pub sessions: usize,
    pub sources: BTreeMap<&'static str, Use>,
    pub tools: BTreeMap<String, ToolUse>,
    clients: HashMap<Arc<str>, Client>,
}

#[derive(Default)]
struct Client {
    last_seen: Option<SystemTime>,
    /// Found, and not called since.
    hits: Vec<String>,
}

impl Use {
    fn add(&mut self, event: &Event) {
        let tokens = event.tokens.unwrap_or_default();
        self.count += 1;
        self.failed += usize::from(event.is_failure());
        // What is read, or a script returns, came back once already.
        let is_new = matches!(event.kind, Kind::Search | Kind::Call);
        self.returned += if is_new { tokens.before } else { 0 };
        self.sent += if event.is_in_script { 0 } else { tokens.after };
        self.microseconds += event.took.as_micros() as u64;
    }
}

impl Tally {
    pub fn add(&mut self, event: Event) {
        let (first, last) = self.span.unwrap_or((event.at, event.at));
        self.span = Some((first.min(event.at), last.max(event.at)));
        let source = match event.kind {
            _ if event.is_in_script => "inside scripts",
            Kind::Search => "searches",
            Kind::Call => "calls",
            Kind::Read => "reads",
            Kind::Script => "scripts",
        };
        self.sources.entry(source).or_default().add(&event);
        let was_sought =
            !event.is_in_script && *event.client != *Event::SHELL && self.follow(&event);
        if event.kind == Kind::Call && event.outcome != "unknown_tool" {
            let tool = self.tools.entry(event.subject.clone()).or_default();
            tool.all.add(&event);
            tool.sought += usize::from(was_sought);
            let is_left_alone = event.is_in_script || event.is_unshapeable;
            if event.outcome == "ok" && !is_left_alone && event.tokens.is_some() {
                tool.shapeable.add(&event);
            }
        }
    }

    /// Returns whether it is the first good call to a tool since a search found that tool.
    fn follow(&mut self, event: &Event) -> bool {
        let client = self.clients.entry(event.client.clone()).or_default();
        let last_seen = client.last_seen.replace(event.at);
        if last_seen.is_none_or(|last| event.at.duration_since(last).is_ok_and(|gap| gap > PAUSE)) {
            self.sessions += 1;
            client.hits.clear();
        }
        client.hits.splice(..0, event.hits.iter().cloned());
        client.hits.truncate(MOST_REMEMBERED_HITS);
        let (known, is_call) = (client.hits.len(), event.kind == Kind::Call);
        client.hits.retain(|hit| !(is_call && event.outcome == "ok" && *hit == event.subject));
        client.hits.len() < known
    }
}
