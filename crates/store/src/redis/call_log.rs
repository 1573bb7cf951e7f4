use std::time::Duration;

use redis::{Value, cmd, from_redis_value};
use serde::{Deserialize, Serialize};

use super::{Redis, script};
use crate::{CallLog, Event, Kind, Position, Seek, StoreError, Tokens, milliseconds, time};

/// Redis caps a stream by its length, so the bytes are counted beside it. A tenth goes at once.
const APPEND: &str = "
    local length = redis.call('XLEN', KEYS[1])
    local total = length > 0 and tonumber(redis.call('GET', KEYS[2])) or 0
    for i = 2, #ARGV do
        redis.call('XADD', KEYS[1], '*', 'event', ARGV[i])
        total, length = total + #ARGV[i], length + 1
    end
    while total > tonumber(ARGV[1]) and length > 0 do
        local most = math.min(math.ceil(length / 10), 1000)
        for _, entry in ipairs(redis.call('XRANGE', KEYS[1], '-', '+', 'COUNT', most)) do
            total = total - #entry[2][2]
        end
        length = length - most
        redis.call('XTRIM', KEYS[1], 'MAXLEN', length)
    end
    redis.call('SET', KEYS[2], string.format('%d', total))";

#[derive(Serialize, Deserialize)]
struct Record {
    at: i64,
    client: String,
    microseconds: u64,
    kind: String,
    subject: String,
    outcome: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    hits: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    identity: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    in_script: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    unshapeable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens: Option<(usize, usize)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<String>,
}

impl Record {
    fn of(event: Event) -> Self {
        Self {
            at: milliseconds(event.at),
            client: event.client.to_string(),
            microseconds: event.took.as_micros() as u64,
            kind: event.kind.name().to_owned(),
            subject: event.subject,
            outcome: event.outcome.into_owned(),
            hits: event.hits,
            identity: event.identity,
            in_script: event.is_in_script,
            unshapeable: event.is_unshapeable,
            tokens: event.tokens.map(|tokens| (tokens.before, tokens.after)),
            arguments: event.arguments,
            result: event.result,
        }
    }

    fn event(self) -> Option<Event> {
        Some(Event {
            at: time(self.at),
            client: self.client.into(),
            took: Duration::from_micros(self.microseconds),
            kind: Kind::ALL.into_iter().find(|known| known.name() == self.kind)?,
            subject: self.subject,
            outcome: self.outcome.into(),
            hits: self.hits,
            identity: self.identity,
            is_in_script: self.in_script,
            is_unshapeable: self.unshapeable,
            tokens: self.tokens.map(|(before, after)| Tokens { before, after }),
            arguments: self.arguments,
            result: self.result,
        })
    }
}

impl CallLog for Redis {
    fn append(&self, events: &[Event], max_bytes: usize) -> Result<(), StoreError> {
        let mut append = script(APPEND, &[&self.key("log", "events"), &self.key("log", "bytes")]);
        append.arg(max_bytes);
        for event in events {
            append.arg(serde_json::to_string(&Record::of(event.clone())).unwrap_or_default());
        }
        self.link.run(&append)
    }

    fn read(&self, from: Seek, most: usize) -> Result<Vec<(Position, Event)>, StoreError> {
        let (range, mut last, end) = match from {
            Seek::After(position) => ("XRANGE", position, "+"),
            Seek::Before(position) => ("XREVRANGE", position, "-"),
        };
        let mut events = Vec::new();
        while events.len() < most {
            let (start, count) = (last, (most - events.len()).min(i64::MAX as usize));
            let past = format!("({}-{}", start.0, start.1);
            let page: Vec<Value> = self.link.run(cmd(range).arg((
                self.key("log", "events"),
                past,
                end,
                "COUNT",
                count,
            )))?;
            for (position, record) in page.into_iter().filter_map(entry) {
                last = position;
                events.extend(record.and_then(Record::event).map(|event| (position, event)));
            }
            if last == start {
                break;
            }
        }
        Ok(events)
    }
}

fn entry(value: Value) -> Option<(Position, Option<Record>)> {
    let (id, fields): (String, Vec<Vec<u8>>) = from_redis_value(value).ok()?;
    let (time, serial) = id.split_once('-')?;
    let record = fields.get(1).and_then(|record| serde_json::from_slice(record).ok());
    Some((Position(time.parse().ok()?, serial.parse().ok()?), record))
}
