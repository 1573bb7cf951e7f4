use std::{
    path::Path,
    time::{Duration, SystemTime},
};

use rusqlite::{Connection, Row, TransactionBehavior::Immediate, params};

use crate::{
    StoreError,
    database::{Database, Worth},
    milliseconds, time,
};

const MIGRATIONS: &[&str] = &["
    CREATE TABLE events (
        id INTEGER PRIMARY KEY,
        at INTEGER NOT NULL,
        client TEXT NOT NULL,
        microseconds INTEGER NOT NULL,
        kind TEXT NOT NULL,
        subject TEXT NOT NULL,
        outcome TEXT NOT NULL,
        hits TEXT
    ) STRICT;"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    pub at: SystemTime,
    /// Tells one client's events from those of others running at the same time.
    pub client: String,
    pub took: Duration,
    pub what: Happening,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Happening {
    Search {
        query: String,
        hits: Vec<String>,
        is_good_match: bool,
    },
    /// `outcome` is `ok`, or a word for the failure.
    Call {
        tool: String,
        outcome: String,
    },
}

/// Searches and calls, without arguments or results.
pub struct CallLog(Database);

impl CallLog {
    pub fn open(state_dir: &Path) -> Result<Self, StoreError> {
        Database::open(state_dir.join("log.sqlite"), MIGRATIONS, Worth::Record).map(Self)
    }

    /// Adds `events`, and drops the oldest until the log takes at most `max_bytes`.
    pub fn append(&self, events: &[Event], max_bytes: usize) -> Result<(), StoreError> {
        self.0.run(|connection| {
            let transaction = connection.transaction_with_behavior(Immediate)?;
            for event in events {
                let (kind, subject, outcome, hits) = match &event.what {
                    Happening::Call { tool, outcome } => ("call", tool, outcome.as_str(), None),
                    Happening::Search { query, hits, is_good_match } => {
                        let outcome = if *is_good_match { "ok" } else { "no_match" };
                        ("search", query, outcome, Some(serde_json::json!(hits).to_string()))
                    }
                };
                let took = event.took.as_micros() as i64;
                transaction
                    .prepare_cached(
                        "INSERT INTO events (at, client, microseconds, kind, subject, outcome, hits)
                         VALUES (?, ?, ?, ?, ?, ?, ?)",
                    )?
                    .execute(params![milliseconds(event.at), event.client, took, kind, subject, outcome, hits])?;
            }
            let oldest_tenth = "DELETE FROM events
                WHERE id <= (SELECT min(id) + (max(id) - min(id)) / 10 FROM events)";
            while used_bytes(&transaction)? > max_bytes && transaction.execute(oldest_tenth, [])? > 0 {}
            transaction.commit()
        })
    }

    /// Oldest first.
    pub fn events(&self) -> Result<Vec<Event>, StoreError> {
        self.0.run(|connection| {
            let known = "SELECT * FROM events WHERE kind IN ('search', 'call') ORDER BY at, id";
            connection.prepare(known)?.query_map([], event)?.collect()
        })
    }
}

fn event(row: &Row) -> rusqlite::Result<Event> {
    let (subject, outcome): (String, String) = (row.get("subject")?, row.get("outcome")?);
    let what = match row.get::<_, Option<String>>("hits")? {
        Some(hits) => {
            let hits = serde_json::from_str(&hits).unwrap_or_default();
            Happening::Search { query: subject, hits, is_good_match: outcome == "ok" }
        }
        None => Happening::Call { tool: subject, outcome },
    };
    let took = Duration::from_micros(row.get::<_, i64>("microseconds")?.unsigned_abs());
    Ok(Event { at: time(row.get("at")?), client: row.get("client")?, took, what })
}

/// Freed pages are used again, so this also bounds the file.
fn used_bytes(connection: &Connection) -> rusqlite::Result<usize> {
    let used = "SELECT (page_count - freelist_count) * page_size
                FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    connection.query_row(used, [], |row| Ok(row.get::<_, i64>(0)? as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(number: i64) -> Event {
        let what = Happening::Call { tool: format!("server__tool{number}"), outcome: "ok".into() };
        Event { at: time(number), client: "c".into(), took: Duration::from_micros(7), what }
    }

    #[test]
    fn the_oldest_events_go_when_the_log_is_full() {
        let folder = tempfile::tempdir().unwrap();
        let log = CallLog::open(folder.path()).unwrap();
        for batch in 0..40 {
            log.append(&Vec::from_iter((batch * 500..(batch + 1) * 500).map(call)), 100_000)
                .unwrap();
        }
        let events = log.events().unwrap();
        assert_eq!(events, Vec::from_iter((20_000 - events.len() as i64..20_000).map(call)));
        assert!(events.len() > 1000);
        drop(log);
        assert!(folder.path().join("log.sqlite").metadata().unwrap().len() < 140_000);
    }

    /// The SQL here is what version 1 wrote, and must not change.
    #[test]
    fn a_log_of_version_1_opens_whole() {
        let folder = tempfile::tempdir().unwrap();
        let written = r#"
            CREATE TABLE events (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, client TEXT NOT NULL,
                microseconds INTEGER NOT NULL, kind TEXT NOT NULL, subject TEXT NOT NULL,
                outcome TEXT NOT NULL, hits TEXT) STRICT;
            INSERT INTO events VALUES (1, 0, 'c', 7, 'search', 'q', 'no_match', '["a__b"]'),
                (2, 1, 'c', 7, 'call', 'server__tool1', 'ok', NULL);
            PRAGMA user_version = 1;"#;
        Connection::open(folder.path().join("log.sqlite")).unwrap().execute_batch(written).unwrap();
        let what = Happening::Search {
            query: "q".into(),
            hits: vec!["a__b".into()],
            is_good_match: false,
        };
        let events = CallLog::open(folder.path()).unwrap().events().unwrap();
        assert_eq!(events, [Event { what, ..call(0) }, call(1)]);
    }

    #[test]
    fn a_damaged_log_is_set_aside() {
        let folder = tempfile::tempdir().unwrap();
        let junk = "junk".repeat(2000);
        std::fs::write(folder.path().join("log.sqlite"), &junk).unwrap();
        assert_eq!(CallLog::open(folder.path()).unwrap().events().unwrap(), []);
        let mut files =
            folder.path().read_dir().unwrap().map(|file| std::fs::read(file.unwrap().path()));
        assert!(files.any(|content| content.unwrap() == junk.as_bytes()));
    }
}
