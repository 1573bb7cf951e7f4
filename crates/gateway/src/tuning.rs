//! Synonyms and phrases, proposed from searches that missed before a call succeeded.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use serde::Serialize;
use toolsift_search::{Query, keywords};
use toolsift_shape::Signature;
use toolsift_store::{Event, Kind, Seek, StoreError};

use crate::{Gateway, SearchError, snapshot::Snapshot};

/// A search and a call this far apart are not about one need.
const EPISODE: Duration = Duration::from_secs(5 * 60);
const MOST_RETRIES: usize = 3;
const LONGEST_PHRASE: usize = 12;
const LONGEST_SYNONYM: usize = 2;

#[derive(Debug, thiserror::Error)]
pub enum TuneError {
    #[error(transparent)]
    Log(#[from] StoreError),
    #[error(transparent)]
    Search(#[from] SearchError),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Proposal {
    Synonym { word: String, means: String },
    Phrase { tool: String, phrase: String },
}

struct Miss<'a> {
    query: &'a str,
    /// The query that found the tool.
    retry: &'a str,
    tool: &'a str,
}

impl Gateway {
    /// Each with the number of misses behind it. Misses that are now found are left out.
    pub fn proposals(&self) -> Result<Vec<(Proposal, usize)>, TuneError> {
        let snapshot = self.published.current();
        let log = self.call_log()?;
        let events = log.scan(Seek::OLDEST).map(|event| event.map(|(_, event)| event));
        let events = events.collect::<Result<Vec<_>, _>>()?;
        let mut clients = HashMap::<&str, Vec<&Event>>::new();
        events.iter().for_each(|event| clients.entry(&event.client).or_default().push(event));
        let mut proposals = BTreeMap::<Proposal, usize>::new();
        for miss in clients.values().flat_map(|events| misses(events)) {
            let is_found =
                self.answer_now(miss.query, false)?.hits.iter().any(|hit| hit == miss.tool);
            if let Some(proposal) = self.propose(&snapshot, &miss)?.filter(|_| !is_found) {
                *proposals.entry(proposal).or_default() += 1;
            }
        }
        Ok(proposals.into_iter().collect())
    }

    fn propose(&self, snapshot: &Snapshot, miss: &Miss) -> Result<Option<Proposal>, SearchError> {
        let [query, retry] = [miss.query, miss.retry].map(Query::without_values);
        let [words, retried] = [&query, &retry].map(|text| keywords(text));
        if snapshot.catalog().find(miss.tool).is_none()
            || !(1..=LONGEST_PHRASE).contains(&words.len())
        {
            return Ok(None);
        }
        let only_in = |these: &[(String, String)], those: &[(String, String)]| {
            let own = these.iter().filter(|(_, stem)| those.iter().all(|(_, other)| other != stem));
            own.map(|(word, _)| word.clone()).collect::<Vec<_>>()
        };
        let (dropped, added) = (only_in(&words, &retried), only_in(&retried, &words));
        // A synonym acts on every search, so it is only for words that now find nothing.
        let index = self.index(snapshot)?;
        let is_swap =
            [&dropped, &added].iter().all(|words| (1..=LONGEST_SYNONYM).contains(&words.len()))
                && dropped.len() < words.len()
                && !dropped.iter().any(|word| index.knows(word));
        Ok(Some(if is_swap {
            Proposal::Synonym { word: dropped.join(" "), means: added.join(" ") }
        } else {
            Proposal::Phrase { tool: miss.tool.to_owned(), phrase: query }
        }))
    }

    /// One line for each tool that has no phrases, from the phrasebook or the config.
    pub fn unphrased_tools(&self) -> Vec<(String, String)> {
        const LINE_TOKENS: usize = 120;
        let snapshot = self.published.current();
        let catalog = snapshot.catalog();
        let tools = catalog
            .tools
            .iter()
            .zip(catalog.documents())
            .filter(|(_, document)| !document.has_phrases());
        let line = |tool: &crate::catalog::Entry| {
            Signature::new(&tool.name, &tool.definition()).brief(LINE_TOKENS).text
        };
        tools.map(|(tool, _)| (snapshot.servers[tool.server].name.clone(), line(tool))).collect()
    }
}

/// The searches of one client that missed a tool which a later search found, and which was
/// then called with success.
fn misses<'a>(events: &[&'a Event]) -> Vec<Miss<'a>> {
    let is_near = |a: &Event, b: &Event| b.at.duration_since(a.at).is_ok_and(|gap| gap <= EPISODE);
    let called = |event: &&'a Event| {
        let is_call = matches!(event.kind, Kind::Call | Kind::Script);
        (is_call && event.outcome == "ok").then_some(event.subject.as_str())
    };
    let mut misses = Vec::new();
    for (at, tool) in events.iter().enumerate().filter_map(|(at, event)| Some((at, called(event)?)))
    {
        let before = events[..at]
            .iter()
            .rev()
            .take_while(|event| is_near(event, events[at]) && called(event).is_none());
        let is_answered = |event: &&&Event| {
            event.kind == Kind::Search
                && !event.subject.is_empty()
                && matches!(&*event.outcome, "ok" | "no_match")
        };
        let mut searches =
            before.filter(is_answered).map(|event| (event.subject.as_str(), &event.hits));
        let Some((retry, _)) = searches.find(|(_, hits)| hits.iter().any(|hit| hit == tool)) else {
            continue;
        };
        // A search whose own hit is called soon after was another step of the task.
        let later: Vec<&str> = events[at..]
            .iter()
            .take_while(|event| is_near(events[at], event))
            .take(50)
            .filter_map(called)
            .collect();
        let missed = searches
            .take(MOST_RETRIES)
            .filter(|(_, hits)| !hits.iter().any(|hit| later.contains(&hit.as_str())));
        misses.extend(missed.map(|(query, _)| Miss { query, retry, tool }));
    }
    misses
}
