//! The summary, as a person reads it.

use std::{path::Path, time::Duration};

use super::{Named, Summary, advice::Paste};
use crate::report::{Block, Report, Row, Table, counted, duration, grouped};

const TITLE: &str = "Where the tokens went";

impl Summary {
    pub fn report(&self, top: usize, config: &Path) -> Report {
        let Some((from, to)) = self.from.as_ref().zip(self.to.as_ref()) else {
            let text = match self.has_older_entries {
                true => "The log has no entry that recent.",
                false => {
                    "The log has nothing to count. Searches and calls fill it, unless \
                     `log.max_mb` is 0."
                }
            };
            return Report { title: TITLE, blocks: vec![Block::Text(text.to_owned())] };
        };
        let total = |of: fn(&Named) -> usize| self.sources.iter().map(of).sum::<usize>();
        let (returned, sent) = (total(|it| it.usage.returned), total(|it| it.usage.sent));
        let minute = |time: &str| time[.."2000-01-01T00:00".len()].replace('T', " ");
        let mut blocks = vec![
            Block::Figures(vec![
                (grouped(returned), "estimated tokens came back"),
                (grouped(sent), "were sent on"),
                (grouped(self.up_front), "start each session"),
            ]),
            Block::Text(format!(
                "From {} to {} UTC, in {} and any commands, {} tokens came back. After shaping \
                 and scripts, {} were sent on. Without `--passthrough`, each session also starts \
                 with {} of ours. All are estimates of o200k tokens; other models' counts differ.",
                minute(from),
                minute(to),
                counted(self.sessions, "session"),
                grouped(returned),
                grouped(sent),
                grouped(self.up_front),
            )),
            Block::Table(usage("Source", &self.sources)),
        ];
        if !self.tools.is_empty() {
            let tools = &self.tools[..top.min(self.tools.len())];
            blocks.extend([Block::Heading("Tools"), Block::Table(usage("Tool", tools))]);
        }
        let advice = [self.pins(), self.contracts(), self.unused()];
        let advice = Vec::from_iter(advice.into_iter().flatten().flatten());
        let closing = match config.extension().is_some_and(|ending| ending == "toml") {
            _ if advice.is_empty() => "The log suggests no change to the config.".to_owned(),
            true => format!("These lines go into {}.", config.display()),
            false => "These lines go into a config.toml, which `toolsift import` makes.".to_owned(),
        };
        blocks.extend(advice.into_iter().chain([Block::Text(closing)]));
        Report { title: TITLE, blocks }
    }

    fn pins(&self) -> Option<[Block; 4]> {
        let pins = &self.advice.worth_pinning;
        Some(section(
            "Tools worth pinning",
            "A pinned tool needs no search, which saves a request. Every session pays for its schema.",
            &["Tool", "Searched for", "Schema tokens"],
            pins.iter().map(|it| (&it.name, vec![it.searched_for, it.schema_tokens])),
            [&pins.last()?.config].into_iter(),
        ))
    }

    fn contracts(&self) -> Option<[Block; 4]> {
        let contracts = &self.advice.worth_a_contract;
        contracts.first()?;
        Some(section(
            "Results worth a contract",
            "These return JSON. `compact` drops its empty members and writes lists as tables. To keep \
             only some fields, add a jq filter such as `select = \".[] | {id, title}\"`.",
            &["Tool", "Mean tokens", "Calls"],
            contracts.iter().map(|it| (&it.name, vec![it.mean_tokens, it.calls])),
            contracts.iter().map(|it| &it.config),
        ))
    }

    fn unused(&self) -> Option<[Block; 4]> {
        let servers = &self.advice.unused_servers;
        servers.first()?;
        Some(section(
            "Unused servers",
            "None of their tools was called in this time. Each costs little more than its name, \
             but its tools compete in every search.",
            &["Server", "Tools"],
            servers.iter().map(|it| (&it.name, vec![it.tools])),
            servers.iter().map(|it| &it.config),
        ))
    }
}

fn usage(of: &'static str, all: &[Named]) -> Table {
    let row = |Named { name, usage }: &Named| {
        let numbers = [usage.count, usage.failed, usage.returned, usage.sent].map(grouped);
        let mean = duration(Duration::from_micros(usage.microseconds / usage.count.max(1) as u64));
        let cells = [name.clone()].into_iter().chain(numbers).chain([mean]).collect();
        Row { cells, bars: vec![usage.returned, usage.sent] }
    };
    Table {
        head: vec![of, "Count", "Failed", "Came back", "Sent on", "Mean time"],
        rows: all.iter().map(row).collect(),
        legend: &["Tokens that came back", "Tokens sent on"],
    }
}

/// The bars show the first number of each row.
fn section<'a>(
    heading: &'static str,
    reason: &str,
    head: &'static [&'static str],
    rows: impl Iterator<Item = (&'a String, Vec<usize>)>,
    pastes: impl Iterator<Item = &'a Paste>,
) -> [Block; 4] {
    let rows = rows.map(|(name, numbers)| Row {
        bars: numbers[..1].to_vec(),
        cells: [name.clone()].into_iter().chain(numbers.into_iter().map(grouped)).collect(),
    });
    let pastes = pastes.map(|Paste { place, lines }| format!("# {place}:\n{lines}"));
    [
        Block::Heading(heading),
        Block::Text(reason.to_owned()),
        Block::Table(Table { head: head.to_vec(), rows: rows.collect(), legend: &head[1..2] }),
        Block::Code(Vec::from_iter(pastes).join("\n")),
    ]
}
