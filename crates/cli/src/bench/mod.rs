//! What a catalogue costs, measured, and what a session with it would cost, modelled.

mod session;
mod write;

use std::cmp::Reverse;

use anyhow::Result;
use serde::Serialize;
use toolsift_gateway::{Gateway, State};
use toolsift_search::keywords;
use toolsift_shape::{TOKENIZER, count_tokens};

use crate::tokens::Tokens;
pub use session::Session;
use session::{Caching, Setup};

const MOST_PROBES: usize = 50;

#[derive(Serialize)]
pub struct Receipt {
    tokenizer: &'static str,
    tools: usize,
    pub tokens: usize,
    share_of_context: f64,
    servers: Vec<Server>,
    heaviest_tools: Vec<Tool>,
    /// The servers that should have been counted, but have no listing.
    pub not_counted: Vec<String>,
    /// Those that are down, and are counted as they last listed themselves.
    from_last_listing: Vec<String>,
    search_replies: Replies,
    session: Session,
    direct: Priced,
    toolsift: Priced,
    deferred: Priced,
    /// The tokens of schemas above which toolsift costs less than loading them all.
    break_even: Both<usize>,
    too_small_to_gain: bool,
}

#[derive(Serialize)]
struct Server {
    name: String,
    tools: usize,
    tokens: usize,
}

#[derive(Serialize)]
struct Tool {
    name: String,
    tokens: usize,
}

#[derive(Serialize)]
struct Replies {
    queries: usize,
    are_own_queries: bool,
    mean: usize,
    largest: usize,
}

#[derive(Serialize)]
struct Priced {
    #[serde(flatten)]
    setup: Setup,
    dollars: Both<f64>,
}

#[derive(Serialize)]
struct Both<T> {
    cached: T,
    uncached: T,
}

impl<T> Both<T> {
    fn of(value: impl Fn(Caching) -> T) -> Self {
        Self { cached: value(Caching::On), uncached: value(Caching::Off) }
    }
}

impl Receipt {
    pub fn new(
        gateway: &Gateway,
        session: &Session,
        queries: Option<Vec<String>>,
        top: usize,
    ) -> Result<Self> {
        let tokens = Tokens::of(gateway);
        let by_server = tokens.tools.chunk_by(|(a, _), (b, _)| a.server == b.server);
        let mut servers = Vec::from_iter(by_server.map(|tools| Server {
            name: tools[0].0.server.clone(),
            tools: tools.len(),
            tokens: tools.iter().map(|(_, tokens)| tokens).sum(),
        }));
        servers.sort_by_key(|server| Reverse(server.tokens));
        let mut tools = Vec::from_iter(&tokens.tools);
        tools.sort_by_key(|(_, tokens)| Reverse(tokens));
        let heaviest = tools.iter().take(top);
        let (listed, mut unlisted): (Vec<_>, Vec<_>) =
            gateway.status().into_iter().partition(|server| server.listed_at.is_some());
        unlisted.retain(|server| server.state != State::Disabled);
        let down = listed.into_iter().filter(|it| it.state == State::Failed && it.tools > 0);

        let replies = Replies::measure(gateway, &tokens, queries)?;
        let names = String::from_iter(tokens.tools.iter().flat_map(|(it, _)| [it.name(), "\n"]));
        let priced = |up_front, per_search| {
            let setup = Setup { up_front, per_search };
            Priced { setup, dollars: Both::of(|caching| session.cost(setup, caching)) }
        };
        let (direct, toolsift) =
            (priced(tokens.direct, None), priced(tokens.ours, Some(replies.mean)));
        Ok(Self {
            tokenizer: TOKENIZER,
            tools: tools.len(),
            tokens: tokens.direct,
            share_of_context: tokens.direct as f64 / session.context as f64,
            servers,
            heaviest_tools: heaviest
                .map(|(tool, tokens)| Tool { name: tool.name().to_owned(), tokens: *tokens })
                .collect(),
            not_counted: unlisted.into_iter().map(|server| server.name).collect(),
            from_last_listing: down.map(|server| server.name).collect(),
            search_replies: replies,
            session: session.settled(),
            deferred: priced(count_tokens(&names), Some(tokens.direct / tools.len().max(1))),
            break_even: Both::of(|caching| session.break_even(toolsift.setup, caching)),
            too_small_to_gain: toolsift.dollars.cached >= direct.dollars.cached,
            direct,
            toolsift,
        })
    }
}

impl Replies {
    /// Without queries, it asks in words for tools from all over the catalogue.
    fn measure(gateway: &Gateway, tokens: &Tokens, own: Option<Vec<String>>) -> Result<Self> {
        let are_own_queries = own.is_some();
        let queries = own.unwrap_or_else(|| {
            let probed = tokens.tools.iter().step_by(tokens.tools.len() / MOST_PROBES + 1);
            let words = |name| keywords(name).into_iter().map(|(word, _)| word);
            probed.map(|(tool, _)| Vec::from_iter(words(tool.name())).join(" ")).collect()
        });
        let size = |query: &String| Ok(count_tokens(&gateway.answer_now(query, false)?.text));
        let sizes = queries.iter().map(size).collect::<Result<Vec<usize>>>()?;
        Ok(Self {
            queries: sizes.len(),
            are_own_queries,
            mean: sizes.iter().sum::<usize>() / sizes.len().max(1),
            largest: sizes.into_iter().max().unwrap_or_default(),
        })
    }
}
