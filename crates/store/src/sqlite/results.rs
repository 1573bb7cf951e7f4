use std::{
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use rusqlite::{Connection, OptionalExtension, TransactionBehavior::Immediate, params};

use super::database::{Database, Worth};
use crate::{Document, Results, Retention, StoreError, milliseconds, results::cutoff};

const MIGRATIONS: &[&str] = &[
    "CREATE TABLE results (
        handle TEXT NOT NULL UNIQUE,
        stored_at INTEGER NOT NULL,
        bytes INTEGER NOT NULL,
        text TEXT NOT NULL,
        data TEXT
    ) STRICT;",
    // Without it, making room reads a page of every result.
    "CREATE INDEX sizes ON results (stored_at, bytes);",
];

/// No result is held in memory alone, where no other run would find it.
pub(crate) struct ResultsFile {
    database: Database,
    file: PathBuf,
}

impl ResultsFile {
    pub fn open(state_dir: &Path) -> Self {
        let file = state_dir.join("results.sqlite");
        Self { database: Database::durable(file.clone(), MIGRATIONS, Worth::Cache), file }
    }
}

impl Results for ResultsFile {
    fn put(&self, handle: &str, it: &Document, keep: Retention) -> Result<(), StoreError> {
        self.database.run(|connection| {
            let transaction = connection.transaction_with_behavior(Immediate)?;
            expire(&transaction, keep.age, keep.bytes.saturating_sub(it.bytes()))?;
            let now = milliseconds(SystemTime::now());
            let row = params![handle, now, it.bytes() as i64, it.text, it.data];
            transaction.execute("INSERT INTO results VALUES (?, ?, ?, ?, ?)", row)?;
            transaction.commit()
        })
    }

    fn sweep(&self, keep: Retention) -> Result<(), StoreError> {
        if !self.file.exists() {
            return Ok(());
        }
        self.database.run(|connection| {
            let transaction = connection.transaction_with_behavior(Immediate)?;
            expire(&transaction, keep.age, keep.bytes)?;
            transaction.commit()?;
            let pages =
                |kind| connection.pragma_query_value(None, kind, |row| row.get::<_, i64>(0));
            if pages("freelist_count")? > pages("page_count")? * 3 / 4 {
                connection.execute_batch("VACUUM")?;
            }
            Ok(())
        })
    }

    fn get(&self, handle: &str, keep: Retention) -> Result<Option<Document>, StoreError> {
        self.database.run(|connection| {
            let select = "SELECT text, data FROM results WHERE handle = ? AND stored_at > ?";
            let document =
                |row: &rusqlite::Row| Ok(Document { text: row.get(0)?, data: row.get(1)? });
            connection.query_row(select, params![handle, cutoff(keep.age)], document).optional()
        })
    }
}

fn expire(connection: &Connection, age: Duration, room: usize) -> rusqlite::Result<()> {
    // Otherwise the text stays in the file until its pages are used again.
    connection.pragma_update(None, "secure_delete", true)?;
    connection.execute("DELETE FROM results WHERE stored_at <= ?", [cutoff(age)])?;
    let bytes = |sql| connection.query_row(sql, [], |row| row.get::<_, i64>(0));
    let mut held = bytes("SELECT ifnull(sum(bytes), 0) FROM results")?;
    while held > room as i64 {
        held -= bytes(
            "DELETE FROM results WHERE rowid = (SELECT min(rowid) FROM results) RETURNING bytes",
        )?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The SQL here is what version 1 wrote, and must not change.
    #[test]
    fn results_of_version_1_open_whole() {
        let folder = tempfile::tempdir().unwrap();
        let written = "
            CREATE TABLE results (handle TEXT NOT NULL UNIQUE, stored_at INTEGER NOT NULL,
                bytes INTEGER NOT NULL, text TEXT NOT NULL, data TEXT) STRICT;
            INSERT INTO results VALUES ('h', 1, 3, 't', '{}');
            PRAGMA user_version = 1;";
        let file = Connection::open(folder.path().join("results.sqlite")).unwrap();
        file.execute_batch(written).unwrap();
        let found =
            ResultsFile::open(folder.path()).get("h", Retention { age: Duration::MAX, bytes: 9 });
        assert_eq!(found.unwrap(), Some(Document { text: "t".into(), data: Some("{}".into()) }));
    }
}
