use std::path::Path;

use rusqlite::{OptionalExtension, TransactionBehavior::Immediate, params};

use super::database::{Database, Worth};
use crate::{StoreError, VectorCache, vectors::key};

/// Past this many the oldest go, which bounds the file at some 200 MB.
const MOST_VECTORS: i64 = 400_000;

const SCHEMA: &str =
    "CREATE TABLE vectors (key BLOB NOT NULL UNIQUE, vector BLOB NOT NULL) STRICT;";

pub(crate) struct VectorsFile {
    database: Database,
    model: blake3::Hash,
}

impl VectorsFile {
    pub fn open(cache_dir: &Path, model: &str) -> Result<Self, StoreError> {
        let database =
            Database::open(cache_dir.join("vectors-v1.sqlite"), &[SCHEMA], Worth::Cache)?;
        Ok(Self { database, model: blake3::hash(model.as_bytes()) })
    }
}

impl VectorCache for VectorsFile {
    fn get(&self, texts: &[&str]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        self.database.run(|connection| {
            let transaction = connection.transaction()?;
            let mut select =
                transaction.prepare_cached("SELECT vector FROM vectors WHERE key = ?")?;
            texts
                .iter()
                .map(|text| select.query_row([key(&self.model, text)], |row| row.get(0)).optional())
                .collect()
        })
    }

    fn put(&self, vectors: &[(&str, &[u8])]) -> Result<(), StoreError> {
        self.database.run(|connection| {
            let transaction = connection.transaction_with_behavior(Immediate)?;
            for (text, vector) in vectors {
                let mut insert =
                    transaction.prepare_cached("INSERT OR IGNORE INTO vectors VALUES (?, ?)")?;
                insert.execute(params![key(&self.model, text), vector])?;
            }
            let oldest = "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?";
            transaction.execute(oldest, [MOST_VECTORS])?;
            transaction.commit()
        })
    }
}
