use std::{collections::HashMap, path::Path};

use rusqlite::{OptionalExtension, TransactionBehavior::Immediate};

use super::database::{Database, Worth};
use crate::{Masks, StoreError};

/// Past this many, those that were seen longest ago go.
const MOST_VALUES: i64 = 1_000_000;

const MIGRATIONS: &[&str] = &["
    CREATE TABLE secret (key BLOB NOT NULL) STRICT;
    INSERT INTO secret VALUES (randomblob(32));
    CREATE TABLE masks (placeholder TEXT NOT NULL UNIQUE, value TEXT NOT NULL) STRICT;"];

pub(crate) struct MasksFile {
    database: Database,
    key: [u8; 32],
}

impl MasksFile {
    pub fn open(state_dir: &Path) -> Result<Self, StoreError> {
        let database = Database::open(state_dir.join("masks.sqlite"), MIGRATIONS, Worth::Cache)?;
        let key =
            database.run(|it| it.query_row("SELECT key FROM secret", [], |row| row.get(0)))?;
        Ok(Self { database, key })
    }
}

impl Masks for MasksFile {
    fn key(&self) -> &[u8; 32] {
        &self.key
    }

    fn put(&self, values: &HashMap<String, String>) -> Result<(), StoreError> {
        self.database.run(|connection| {
            let transaction = connection.transaction_with_behavior(Immediate)?;
            for pair in values {
                transaction.prepare_cached("REPLACE INTO masks VALUES (?, ?)")?.execute(pair)?;
            }
            let oldest = "DELETE FROM masks WHERE rowid <= (SELECT max(rowid) FROM masks) - ?";
            transaction.execute(oldest, [MOST_VALUES])?;
            transaction.commit()
        })
    }

    fn get(&self, placeholder: &str) -> Result<Option<String>, StoreError> {
        self.database.run(|connection| {
            let mut select =
                connection.prepare_cached("SELECT value FROM masks WHERE placeholder = ?")?;
            select.query_row([placeholder], |row| row.get(0)).optional()
        })
    }
}
