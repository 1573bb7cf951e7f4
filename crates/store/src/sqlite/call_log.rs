use std::{path::Path, time::Duration};

use rusqlite::{Connection, Row, TransactionBehavior::Immediate, params};

use super::database::{Database, Worth};
use crate::{CallLog, Event, Kind, Position, Seek, StoreError, Tokens, milliseconds, time};

const MIGRATIONS: &[&str] = &[
    "CREATE TABLE events (
        id INTEGER PRIMARY KEY,
        at INTEGER NOT NULL,
        client TEXT NOT NULL,
        microseconds INTEGER NOT NULL,
        kind TEXT NOT NULL,
        subject TEXT NOT NULL,
        outcome TEXT NOT NULL,
        hits TEXT
    ) STRICT;",
    "ALTER TABLE events ADD COLUMN identity TEXT;
     ALTER TABLE events ADD COLUMN in_script INTEGER NOT NULL DEFAULT 0;
     ALTER TABLE events ADD COLUMN tokens_before INTEGER;
     ALTER TABLE events ADD COLUMN tokens_after INTEGER;
     ALTER TABLE events ADD COLUMN arguments TEXT;
     ALTER TABLE events ADD COLUMN result TEXT;",
    "ALTER TABLE events ADD COLUMN unshapeable INTEGER NOT NULL DEFAULT 0;",
];

const INSERT: &str = "
    INSERT INTO events (at, client, microseconds, kind, subject, outcome, hits, identity,
        in_script, tokens_before, tokens_after, arguments, result, unshapeable)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";

pub(crate) struct LogFile(Database);

impl LogFile {
    pub fn open(state_dir: &Path) -> Result<Self, StoreError> {
        Database::open(state_dir.join("log.sqlite"), MIGRATIONS, Worth::Record).map(Self)
    }
}

impl CallLog for LogFile {
    fn append(&self, events: &[Event], max_bytes: usize) -> Result<(), StoreError> {
        self.0.run(|connection| {
            let transaction = connection.transaction_with_behavior(Immediate)?;
            let mut insert = transaction.prepare_cached(INSERT)?;
            for event in events {
                insert.execute(params![
                    milliseconds(event.at),
                    &*event.client,
                    event.took.as_micros() as i64,
                    event.kind.name(),
                    event.subject,
                    event.outcome,
                    (event.kind == Kind::Search).then(|| serde_json::json!(event.hits).to_string()),
                    event.identity,
                    event.is_in_script,
                    event.tokens.map(|tokens| tokens.before as i64),
                    event.tokens.map(|tokens| tokens.after as i64),
                    event.arguments,
                    event.result,
                    event.is_unshapeable,
                ])?;
            }
            drop(insert);
            let oldest_tenth = "DELETE FROM events
                WHERE id <= (SELECT min(id) + (max(id) - min(id)) / 10 FROM events)";
            while used_bytes(&transaction)? > max_bytes
                && transaction.execute(oldest_tenth, [])? > 0
            {}
            transaction.commit()
        })
    }

    fn read(&self, from: Seek, most: usize) -> Result<Vec<(Position, Event)>, StoreError> {
        let (range, Position(position, _)) = match from {
            Seek::After(position) => ("id > ? ORDER BY id", position),
            Seek::Before(position) => ("id < ? ORDER BY id DESC", position),
        };
        let query = format!(
            "SELECT id, at, client, microseconds, kind, subject, outcome, hits, identity, in_script,
                tokens_before, tokens_after, arguments, result, unshapeable
             FROM events WHERE kind IN ('search', 'call', 'read', 'script') AND {range} LIMIT ?"
        );
        let most = i64::try_from(most).unwrap_or(i64::MAX);
        self.0.run(|connection| {
            let placed = |row: &Row| Ok((Position(row.get(0)?, 0), event(row)?));
            connection.prepare_cached(&query)?.query_map([position, most], placed)?.collect()
        })
    }
}

fn event(row: &Row) -> rusqlite::Result<Event> {
    let number = |column| row.get::<_, Option<i64>>(column).map(|it| it.map(i64::unsigned_abs));
    let (kind, hits): (String, Option<String>) = (row.get(4)?, row.get(7)?);
    let tokens = number(10)?.zip(number(11)?);
    Ok(Event {
        at: time(row.get(1)?),
        client: row.get(2)?,
        took: Duration::from_micros(number(3)?.unwrap_or_default()),
        kind: Kind::ALL.into_iter().find(|known| known.name() == kind).unwrap_or(Kind::Call),
        subject: row.get(5)?,
        outcome: row.get::<_, String>(6)?.into(),
        hits: hits.and_then(|hits| serde_json::from_str(&hits).ok()).unwrap_or_default(),
        identity: row.get(8)?,
        is_in_script: row.get(9)?,
        is_unshapeable: row.get(14)?,
        tokens: tokens.map(|(before, after)| Tokens { before: before as _, after: after as _ }),
        arguments: row.get(12)?,
        result: row.get(13)?,
    })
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
        let event = Event::new(Kind::Call, format!("server__tool{number}"), "c".into());
        Event { at: time(number), took: Duration::from_micros(7), ..event }
    }

    fn all(log: &dyn CallLog, from: Seek) -> Vec<Event> {
        log.scan(from).map(|event| event.unwrap().1).collect()
    }

    #[test]
    fn the_limit_bounds_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let log = LogFile::open(folder.path()).unwrap();
        for batch in 0..40 {
            log.append(&Vec::from_iter((batch * 500..(batch + 1) * 500).map(call)), 100_000)
                .unwrap();
        }
        assert!(all(&log, Seek::OLDEST).len() > 1000);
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
        let search = Event {
            kind: Kind::Search,
            subject: "q".into(),
            outcome: "no_match".into(),
            hits: vec!["a__b".into()],
            ..call(0)
        };
        let newer = Event {
            kind: Kind::Read,
            identity: Some("ann".into()),
            is_in_script: true,
            is_unshapeable: true,
            tokens: Some(Tokens { before: 9, after: 4 }),
            arguments: Some("{}".into()),
            result: Some("text".into()),
            ..call(2)
        };
        let log = LogFile::open(folder.path()).unwrap();
        log.append(std::slice::from_ref(&newer), 100_000).unwrap();
        assert_eq!(all(&log, Seek::OLDEST), [search, call(1), newer]);
    }

    /// Likewise for version 2.
    #[test]
    fn a_log_of_version_2_opens_whole() {
        let folder = tempfile::tempdir().unwrap();
        let written = "
            CREATE TABLE events (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, client TEXT NOT NULL,
                microseconds INTEGER NOT NULL, kind TEXT NOT NULL, subject TEXT NOT NULL,
                outcome TEXT NOT NULL, hits TEXT, identity TEXT,
                in_script INTEGER NOT NULL DEFAULT 0, tokens_before INTEGER, tokens_after INTEGER,
                arguments TEXT, result TEXT) STRICT;
            INSERT INTO events
                VALUES (1, 1, 'c', 7, 'call', 'server__tool1', 'ok', NULL, 'i', 1, 9, 4, '{}', 't');
            PRAGMA user_version = 2;";
        Connection::open(folder.path().join("log.sqlite")).unwrap().execute_batch(written).unwrap();
        let expected = Event {
            identity: Some("i".into()),
            is_in_script: true,
            tokens: Some(Tokens { before: 9, after: 4 }),
            arguments: Some("{}".into()),
            result: Some("t".into()),
            ..call(1)
        };
        assert_eq!(all(&LogFile::open(folder.path()).unwrap(), Seek::OLDEST), [expected]);
    }

    #[test]
    fn a_damaged_log_is_set_aside() {
        let folder = tempfile::tempdir().unwrap();
        let junk = "junk".repeat(2000);
        std::fs::write(folder.path().join("log.sqlite"), &junk).unwrap();
        assert_eq!(all(&LogFile::open(folder.path()).unwrap(), Seek::OLDEST), []);
        let mut files =
            folder.path().read_dir().unwrap().map(|file| std::fs::read(file.unwrap().path()));
        assert!(files.any(|content| content.unwrap() == junk.as_bytes()));
    }
}
