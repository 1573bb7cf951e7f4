//! What the log suggests changing, and the lines that would do it.

use std::cmp::Reverse;

use serde::Serialize;
use serde_json::json;
use toolsift_config::{Config, is_safe};
use toolsift_gateway::{Offered, server_names};
use toolsift_shape::count_tokens;

use super::tally::Tally;

const MOST_OF_EACH: usize = 5;
const FEWEST_SEARCHES: usize = 3;
/// A pin is paid for in every session, so a heavy schema is better searched for.
const HEAVIEST_PIN: usize = 1500;
const LARGE_RESULT: usize = 1000;

#[derive(Serialize)]
pub struct Advice {
    pub unused_servers: Vec<Unused>,
    pub worth_pinning: Vec<Pin>,
    pub worth_a_contract: Vec<Contract>,
}

#[derive(Serialize)]
pub struct Unused {
    pub name: String,
    pub tools: usize,
    pub config: Paste,
}

#[derive(Serialize)]
pub struct Pin {
    pub name: String,
    pub searched_for: usize,
    pub schema_tokens: usize,
    /// It keeps the pins that there are, and has all those suggested before it.
    pub config: Paste,
}

#[derive(Serialize)]
pub struct Contract {
    pub name: String,
    pub calls: usize,
    pub mean_tokens: usize,
    pub config: Paste,
}

/// TOML cannot open a table twice, so lines come with their place.
#[derive(Serialize)]
pub struct Paste {
    pub place: String,
    pub lines: String,
}

impl Advice {
    pub fn new(tally: &Tally, config: &Config, offered: &[Offered]) -> Self {
        let keys = Vec::from_iter(config.servers.iter().map(|server| server.key.as_str()));
        let servers = Vec::from_iter(server_names(&keys).into_iter().zip(&config.servers));
        let used =
            Vec::from_iter(offered.iter().filter_map(|it| Some((it, tally.tools.get(it.name())?))));

        // Until something has been called, no server stands out.
        let unused = servers.iter().filter(|(name, _)| {
            !used.is_empty() && used.iter().all(|(tool, _)| tool.server != *name)
        });
        let unused = unused.map(|(name, server)| Unused {
            name: name.clone(),
            tools: offered.iter().filter(|tool| tool.server == *name).count(),
            config: Paste {
                place: format!("Under [servers.{}], in place of any `enabled`", key(&server.key)),
                lines: "enabled = false".to_owned(),
            },
        });

        let mut sought = used.clone();
        sought.retain(|(tool, usage)| {
            usage.sought >= FEWEST_SEARCHES.max(tally.sessions.div_ceil(2))
                && !config.pins.iter().any(|pin| pin == tool.name())
        });
        sought.sort_by_key(|(_, usage)| Reverse(usage.sought));
        let mut pins = Vec::from_iter(config.pins.iter().map(|pin| json!(pin).to_string()));
        let worth_pinning = sought.into_iter().filter_map(|(tool, usage)| {
            let tokens = Some(count_tokens(&tool.schema_text()));
            let schema_tokens = tokens.filter(|tokens| *tokens <= HEAVIEST_PIN)?;
            pins.push(json!(tool.name()).to_string());
            let config = Paste {
                place: "At the top, in place of any `pin`".to_owned(),
                lines: format!("pin = [{}]", pins.join(", ")),
            };
            let name = tool.name().to_owned();
            Some(Pin { name, searched_for: usage.sought, schema_tokens, config })
        });

        let mut large = used.clone();
        large.retain(|(tool, usage)| {
            let own = config.tools.get(tool.name());
            usage.shapeable.count > 1
                && usage.shapeable.returned >= LARGE_RESULT * usage.shapeable.count
                && own.is_none_or(|own| own.select.is_none() && own.compact.is_none())
                && !servers.iter().any(|(name, server)| *name == tool.server && server.is_compact)
        });
        large.sort_by_key(|(_, usage)| Reverse(usage.shapeable.returned));
        let worth_a_contract = large.into_iter().map(|(tool, usage)| Contract {
            name: tool.name().to_owned(),
            calls: usage.shapeable.count,
            mean_tokens: usage.shapeable.returned / usage.shapeable.count,
            config: contract(tool.name(), config),
        });

        Self {
            unused_servers: unused.filter(|server| server.tools > 0).collect(),
            worth_pinning: worth_pinning.take(MOST_OF_EACH).collect(),
            worth_a_contract: worth_a_contract.take(MOST_OF_EACH).collect(),
        }
    }
}

fn contract(tool: &str, config: &Config) -> Paste {
    let (table, lines) = (format!("[tools.{}]", key(tool)), "compact = true".to_owned());
    match config.tools.contains_key(tool) {
        true => Paste { place: format!("Under {table}"), lines },
        false => Paste { place: "At the end".to_owned(), lines: format!("{table}\n{lines}") },
    }
}

/// A JSON string is a TOML string too.
fn key(name: &str) -> String {
    if name.chars().all(is_safe) { name.to_owned() } else { json!(name).to_string() }
}
