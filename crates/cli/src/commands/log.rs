use std::{
    process::ExitCode,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use serde_json::json;
use toolsift_config::{Config, ConfigError};
use toolsift_gateway::{is_under, server_names};
use toolsift_shape::text::{clip, one_line, visible_json};
use toolsift_store::{CallLog, Event, Kind, Position, Seek, Store, Tokens};

use crate::{
    context::Context,
    output,
    report::{duration, grouped},
};

const POLL: Duration = Duration::from_millis(250);
const LONGEST_QUERY: usize = 200;
const HEAD: [&str; 6] = ["TIME (UTC)", "KIND", "OUTCOME", "TOOK", "TOKENS (EST.)", "WHAT"];

#[derive(clap::Args)]
pub struct Log {
    /// How many of the latest entries to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    last: usize,
    /// Go on showing entries as they are written
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    since: Since,
    /// Only these kinds
    #[arg(long, value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Kind::ALL.map(Kind::name)))]
    kind: Vec<String>,
    /// Only calls to this server, and searches that found its tools
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// Only calls to this tool, and searches that found it
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only what failed, and searches with no good match
    #[arg(long)]
    failed: bool,
    /// Only one run of `serve`, by its `session` in --json, or `shell` for commands
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Print a line of JSON for each entry
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Since {
    /// Only what is at most this old, such as 30m or 7d
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    since: Option<Duration>,
}

impl Since {
    pub fn start(&self) -> SystemTime {
        self.since.and_then(|age| SystemTime::now().checked_sub(age)).unwrap_or(UNIX_EPOCH)
    }
}

impl Log {
    pub async fn run(mut self, context: &Context) -> Result<ExitCode> {
        let settings = match context.config() {
            Ok(config) => {
                self.server = self.server.map(|key| name_of(key, &config));
                config.store
            }
            Err(ConfigError::Missing(_)) => None,
            Err(error) => {
                output::say(&format!(
                    "Reading this machine's log, since the config is broken: {error}"
                ));
                None
            }
        };
        let store = Store::open(settings.as_ref(), &context.paths)?;
        let (open, start) = (|| store.call_log(), self.since.start());
        let log = open()?;
        let mut seen = newest(&*log)?;
        let entries = log.scan(Seek::NEWEST).filter(|entry| {
            entry.as_ref().map_or(true, |(at, event)| *at <= seen && self.wants(event, start))
        });
        let latest = entries.take(self.last).collect::<Result<Vec<_>, _>>()?;
        drop(log);
        if latest.is_empty() && !self.follow {
            output::say(match seen == Position::default() {
                true => "The log is empty. Searches and calls fill it, unless log.max_mb is 0.",
                false => "No entry matches.",
            });
        } else if !self.json {
            output::print(&row(HEAD))?;
        }
        let mut is_read = self.print(latest.iter().rev().map(|(_, event)| event))?;
        while self.follow && is_read {
            tokio::time::sleep(POLL).await;
            // The file may have been deleted, and begun anew.
            let log = open()?;
            if newest(&*log)? < seen {
                seen = Position::default();
            }
            for entry in log.scan(Seek::After(seen)) {
                let (position, event) = entry?;
                seen = position;
                is_read &= self.print([&event].into_iter().filter(|it| self.wants(it, start)))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn wants(&self, event: &Event, start: SystemTime) -> bool {
        let called = (event.kind == Kind::Call).then_some(&event.subject);
        let tools = || called.into_iter().chain(&event.hits);
        event.at >= start
            && (self.kind.is_empty() || self.kind.iter().any(|kind| kind == event.kind.name()))
            && self.server.as_ref().is_none_or(|server| tools().any(|it| is_under(it, server)))
            && self.tool.as_ref().is_none_or(|tool| tools().any(|it| it == tool))
            && self.session.as_ref().is_none_or(|session| **session == *event.client)
            && (!self.failed || event.is_failure())
    }

    /// Returns whether anyone is still reading.
    fn print<'a>(&self, events: impl Iterator<Item = &'a Event>) -> Result<bool> {
        let write = if self.json { as_json } else { as_text };
        let lines = String::from_iter(events.map(|event| write(event) + "\n"));
        Ok(lines.is_empty() || output::write(&lines)?)
    }
}

/// A server may be given by its key in the config, and the log has its name.
fn name_of(server: String, config: &Config) -> String {
    let keys = Vec::from_iter(config.servers.iter().map(|server| server.key.as_str()));
    let mut names = keys.iter().zip(server_names(&keys));
    names.find(|(key, _)| **key == server).map_or(server, |(_, name)| name)
}

fn newest(log: &dyn CallLog) -> Result<Position> {
    Ok(log.read(Seek::NEWEST, 1)?.first().map(|(position, _)| *position).unwrap_or_default())
}

fn row([time, kind, outcome, took, tokens, what]: [&str; 6]) -> String {
    format!("{time:19}  {kind:6}  {outcome:15} {took:>7}  {tokens:>15}  {what}")
}

fn as_text(event: &Event) -> String {
    let time = humantime::format_rfc3339_seconds(event.at).to_string().replace('T', " ");
    let tokens = match event.tokens {
        None => "-".to_owned(),
        Some(Tokens { before, after }) if before == after => grouped(after),
        Some(Tokens { before, after }) => format!("{} → {}", grouped(before), grouped(after)),
    };
    let mut what = match (event.kind, one_line(&event.hits.join(", "))) {
        (Kind::Search, hits) if hits.is_empty() => quoted(&event.subject),
        (Kind::Search, hits) => format!("{} → {hits}", quoted(&event.subject)),
        _ => one_line(&event.subject),
    };
    what.extend(event.is_in_script.then_some(" (in a script)"));
    what.extend(event.identity.iter().map(|identity| format!(" (for {})", one_line(identity))));
    for (label, text) in [("arguments", &event.arguments), ("result", &event.result)] {
        what.extend(text.iter().map(|text| format!("\n    {label}: {}", one_line(text))));
    }
    let (time, took) = (time.trim_end_matches('Z'), duration(event.took));
    row([time, event.kind.name(), &event.outcome, &took, &tokens, &what])
}

fn quoted(query: &str) -> String {
    format!("\"{}\"", clip(&one_line(query), LONGEST_QUERY))
}

fn as_json(event: &Event) -> String {
    let entry = json!({
        "at": humantime::format_rfc3339_millis(event.at).to_string(),
        "session": event.client,
        "identity": event.identity,
        "kind": event.kind.name(),
        "subject": event.subject,
        "outcome": event.outcome,
        "microseconds": event.took.as_micros() as u64,
        "hits": event.hits,
        "in_script": event.is_in_script,
        "estimated_tokens": event.tokens.map(|it| json!({ "before": it.before, "after": it.after })),
        "arguments": event.arguments,
        "result": event.result,
    });
    visible_json(&entry.to_string())
}
