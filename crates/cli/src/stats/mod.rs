//! Where the tokens went, by the call log.

mod advice;
mod tally;
mod write;

use std::{cmp::Reverse, time::SystemTime};

use anyhow::Result;
use serde::Serialize;
use toolsift_config::Config;
use toolsift_gateway::{Gateway, schema_text};
use toolsift_shape::count_tokens;
use toolsift_store::Seek;

use advice::Advice;
use tally::{Tally, Use};

#[derive(Serialize)]
pub struct Summary {
    tokens_are_estimates: bool,
    from: Option<String>,
    to: Option<String>,
    #[serde(skip)]
    has_older_entries: bool,
    sessions: usize,
    /// Of the tool list and instructions that each session starts with.
    up_front: usize,
    sources: Vec<Named>,
    tools: Vec<Named>,
    #[serde(flatten)]
    advice: Advice,
}

#[derive(Serialize)]
struct Named {
    name: String,
    #[serde(flatten)]
    usage: Use,
}

impl Summary {
    pub fn new(gateway: &Gateway, config: &Config, start: SystemTime) -> Result<Self> {
        let (mut tally, mut has_older_entries) = (Tally::default(), false);
        for entry in gateway.call_log()?.scan(Seek::OLDEST) {
            let (_, event) = entry?;
            if event.at >= start {
                tally.add(event);
            } else {
                has_older_entries = true;
            }
        }
        let time = |time| humantime::format_rfc3339_seconds(time).to_string();
        let ours = Vec::from_iter(gateway.tools().iter().map(schema_text)).concat();
        Ok(Self {
            tokens_are_estimates: true,
            from: tally.span.map(|(first, _)| time(first)),
            to: tally.span.map(|(_, last)| time(last)),
            has_older_entries,
            sessions: tally.sessions,
            up_front: count_tokens(&(ours + &gateway.instructions())),
            sources: ranked(tally.sources.iter().map(|(name, usage)| (*name, usage))),
            tools: ranked(tally.tools.iter().map(|(name, usage)| (name.as_str(), &usage.all))),
            advice: Advice::new(&tally, config, &gateway.offered()),
        })
    }
}

fn ranked<'a>(all: impl Iterator<Item = (&'a str, &'a Use)>) -> Vec<Named> {
    let named = all.map(|(name, usage)| Named { name: name.to_owned(), usage: usage.clone() });
    let mut named = Vec::from_iter(named);
    named.sort_by_key(|it| Reverse((it.usage.sent, it.usage.returned)));
    named
}
