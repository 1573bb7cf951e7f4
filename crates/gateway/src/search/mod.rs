//! `search_tools`: wait for servers that are starting, rank, and write the reply.

mod browse;
mod explanation;
mod hits;
mod notices;
mod page;
mod passages;
mod request;
mod signatures;

use std::{sync::Arc, time::Duration};

use serde::Serialize;
use tokio::time::{Instant, timeout, timeout_at};
use toolsift_search::{Index, Meaning, Query};
use toolsift_shape::text::{clip, one_line};
use toolsift_store::Kind;

use crate::{
    Gateway, Reader,
    naming::server_names,
    snapshot::{Health, ServerEntry, Snapshot},
};
pub use explanation::{Candidate, Explanation};
use hits::Step;
use page::Page;
pub(crate) use passages::Passages;
pub use request::{Format, SearchRequest};
use request::{LONGEST_QUERY, MOST_QUERIES};
pub(crate) use signatures::Signatures;

/// How long searches wait for a first listing. A server that failed last time gets less.
const WAIT: Duration = Duration::from_secs(10);
const WAIT_AFTER_FAILURE: Duration = Duration::from_secs(3);
const QUICK_QUERY: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error("`{key}` must be {kind}.")]
    BadArgument { key: &'static str, kind: &'static str },
    #[error("A search takes at most {MOST_QUERIES} queries. Search for the rest afterwards.")]
    TooManyQueries,
    #[error("A query may have at most {LONGEST_QUERY} bytes. Name the service, action and object.")]
    QueryTooLong,
    #[error("There is no server named {name}. Servers: {known}.")]
    UnknownServer { name: String, known: String },
    #[error("{0}")]
    Index(String),
}

#[derive(Debug, Default, Serialize)]
pub struct SearchReply {
    /// What the model reads.
    pub text: String,
    /// The names of the tools in it, in order.
    pub hits: Vec<String>,
    /// For each query, where the request asks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub explanations: Vec<Explanation>,
    #[serde(skip)]
    pub queries: Vec<Answered>,
}

/// What one query got.
#[derive(Debug)]
pub struct Answered {
    pub query: String,
    pub hits: Vec<String>,
    pub is_good_match: bool,
}

impl Gateway {
    pub async fn search(
        self: &Arc<Self>,
        request: SearchRequest,
    ) -> Result<SearchReply, SearchError> {
        self.search_for(Reader::Model, request).await
    }

    pub(crate) async fn search_for(
        self: &Arc<Self>,
        reader: Reader,
        request: SearchRequest,
    ) -> Result<SearchReply, SearchError> {
        let query = request.queries.first().map_or("", String::as_str);
        let record = self.record(Kind::Search, query, reader);
        let reply = self.find(request).await;
        record.finish_search(&reply);
        reply
    }

    async fn find(self: &Arc<Self>, request: SearchRequest) -> Result<SearchReply, SearchError> {
        let request = request.checked()?;
        let is_first = self.first_search.get().is_none();
        self.wait_for_listings(&request).await?;
        let snapshot = self.published.current();
        let reply = if is_quick(&snapshot, &request) {
            self.reply(&snapshot, &request)?
        } else {
            // Building an index or running the model must not hold up calls.
            let gateway = self.clone();
            drop(snapshot);
            let reply = tokio::task::spawn_blocking(move || {
                // The first answer of a run is never held up for the model.
                if !is_first {
                    gateway.published.current().settings.embeddings.wait_for_loading();
                }
                gateway.reply(&gateway.published.current(), &request)
            });
            reply.await.map_err(|error| SearchError::Index(error.to_string()))??
        };
        if let Some(save) = saving_signatures(&self.published.current()) {
            tokio::task::spawn_blocking(save);
        }
        Ok(reply)
    }

    /// The reply that `query` gets as things stand. It blocks, and is not logged.
    pub fn answer_now(&self, query: &str, explain: bool) -> Result<SearchReply, SearchError> {
        let request =
            SearchRequest { queries: vec![query.to_owned()], explain, ..Default::default() };
        self.reply(&self.published.current(), &request.checked()?)
    }

    /// Builds the index and the signatures now, so that later searches and gateways only read them.
    pub fn prepare_search(&self) -> Result<(), SearchError> {
        let snapshot = self.published.current();
        self.index(&snapshot)?;
        if let Some(save) = saving_signatures(&snapshot) {
            save();
        }
        Ok(())
    }

    pub(crate) fn index<'a>(&self, snapshot: &'a Snapshot) -> Result<&'a Index, SearchError> {
        let index = snapshot.catalog().index(&self.index_dir, &Default::default());
        index.map_err(|error| SearchError::Index(error.to_string()))
    }

    async fn wait_for_listings(&self, request: &SearchRequest) -> Result<(), SearchError> {
        let snapshot = self.published.current();
        let only = chosen_server(&snapshot, request)?;
        let start = *self.first_search.get_or_init(Instant::now);
        if let Some(server) = only.map(|position| &snapshot.servers[position]) {
            // Asked for by name, it goes ahead of the queue, and gets another try if it failed.
            if let (None, Some(link)) = (&server.listing, &server.link) {
                let _ = timeout(WAIT, link.server.list()).await;
            }
            return Ok(());
        }
        let has_enough = |snapshot: &Snapshot, is_awaited: fn(&ServerEntry) -> bool| {
            let is_known = |query: &String| snapshot.catalog().find(query.trim()).is_some();
            let is_name = |query: &String| query.contains("__") && is_known(query);
            !snapshot.servers.iter().any(|server| server.is_starting() && is_awaited(server))
                || (!request.queries.is_empty() && request.queries.iter().all(is_name))
        };
        let all = self.published.wait_for(|snapshot| has_enough(snapshot, |_| true));
        let _ = timeout_at(start + WAIT_AFTER_FAILURE, all).await;
        let has_not_failed = |server: &ServerEntry| matches!(server.health, Health::Unasked(None));
        let rest = self.published.wait_for(|snapshot| has_enough(snapshot, has_not_failed));
        let _ = timeout_at(start + WAIT, rest).await;
        Ok(())
    }

    fn reply(
        &self,
        snapshot: &Snapshot,
        request: &SearchRequest,
    ) -> Result<SearchReply, SearchError> {
        let only = chosen_server(snapshot, request)?;
        let catalog = snapshot.catalog();
        let mut steps = Vec::new();
        for query in &request.queries {
            let index = self.index(snapshot)?;
            let is_eligible =
                |tool: usize| only.is_none_or(|only| catalog.tools[tool].server == only);
            let read = Query::new(query, &snapshot.settings.synonyms);
            let vectors = snapshot.settings.embeddings.meaning(snapshot, &read);
            let meaning = vectors.as_ref().map(|(tools, query)| Meaning { tools, query });
            let ranking = index.rank(&read, meaning, is_eligible);
            steps.push(Step { query, ranking });
        }

        let mut page = Page::new(snapshot.settings.search.reply_tokens);
        notices::write(&mut page, snapshot, &steps, only);
        match only {
            _ if !steps.is_empty() => hits::write(&mut page, snapshot, &steps, request),
            Some(server) => browse::server(&mut page, snapshot, server),
            None => browse::servers(&mut page, snapshot),
        }
        let explained = steps.iter().filter(|_| request.explain);
        Ok(SearchReply {
            explanations: explained.map(|step| Explanation::new(snapshot, step)).collect(),
            ..page.finish()
        })
    }
}

/// The work of saving them, if they are missing and no server is about to outdate them.
fn saving_signatures(snapshot: &Snapshot) -> Option<impl FnOnce() + use<>> {
    let is_settled = !snapshot.servers.iter().any(|server| server.is_starting());
    let is_due = is_settled && snapshot.catalog().signatures.get()?.claim();
    let snapshot = is_due.then(|| snapshot.unlinked())?;
    Some(move || {
        let catalog = snapshot.catalog();
        catalog.signatures.get().into_iter().for_each(|signatures| signatures.save(catalog));
    })
}

/// Whether the reply takes little longer than handing it to another thread would.
fn is_quick(snapshot: &Snapshot, request: &SearchRequest) -> bool {
    matches!(&request.queries[..], [query] if query.len() <= QUICK_QUERY)
        && snapshot.is_indexed()
        && snapshot.settings.embeddings.is_out_of_play()
}

/// The position of the server that the request names, by its name or key, in any case. It
/// holds for this snapshot alone.
fn chosen_server(
    snapshot: &Snapshot,
    request: &SearchRequest,
) -> Result<Option<usize>, SearchError> {
    let Some(name) = request.server.as_deref() else { return Ok(None) };
    let as_key = server_names(&[name]).concat();
    let find = |is_it: &dyn Fn(&str) -> bool| {
        snapshot.servers.iter().position(|server| server.is_offered() && is_it(&server.name))
    };
    let found =
        find(&|known| known == name).or_else(|| find(&|known| known.eq_ignore_ascii_case(&as_key)));
    found.map(Some).ok_or_else(|| {
        let known = snapshot.server_list(snapshot.settings.search.reply_tokens);
        SearchError::UnknownServer { name: clip(&one_line(name), 80), known }
    })
}
