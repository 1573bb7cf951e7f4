use std::{path::Path, time::SystemTime};

use rusqlite::{OptionalExtension, Transaction, TransactionBehavior::Immediate, params};

use super::database::{Database, Worth, damaged};
use crate::{
    Failure, Listing, Listings, StoreError, Tool, listing::FORGET_AFTER, milliseconds, time,
};

const SCHEMA: &str = "
    CREATE TABLE listings (
        server TEXT PRIMARY KEY,
        digest TEXT NOT NULL,
        listed_at INTEGER NOT NULL,
        protocol TEXT NOT NULL,
        instructions TEXT,
        problems TEXT NOT NULL,
        offers TEXT NOT NULL
    ) STRICT;
    CREATE TABLE tools (
        server TEXT NOT NULL,
        position INTEGER NOT NULL,
        name TEXT NOT NULL,
        definition TEXT NOT NULL,
        PRIMARY KEY (server, position)
    ) STRICT;
    CREATE TABLE failures (
        server TEXT PRIMARY KEY,
        failed_at INTEGER NOT NULL,
        reason TEXT NOT NULL
    ) STRICT;";

pub(crate) struct CatalogFile(Database);

impl CatalogFile {
    pub fn open(cache_dir: &Path) -> Result<Self, StoreError> {
        // A new format takes a new name, so that two releases never undo each other's work.
        Database::open(cache_dir.join("catalog-v2.sqlite"), &[SCHEMA], Worth::Cache).map(Self)
    }
}

impl Listings for CatalogFile {
    fn listing(&self, server: &str) -> Result<Option<Listing>, StoreError> {
        self.0.run(|connection| {
            // One transaction, or another gateway's write could fall between the two reads.
            let transaction = connection.transaction()?;
            let listing = transaction
                .prepare_cached(
                    "SELECT digest, listed_at, protocol, instructions, problems, offers
                     FROM listings WHERE server = ?",
                )?
                .query_row([server], |row| {
                    Ok(Listing {
                        digest: row.get(0)?,
                        listed_at: time(row.get(1)?),
                        protocol: row.get(2)?,
                        instructions: row.get(3)?,
                        problems: serde_json::from_str(row.get_ref(4)?.as_str()?)
                            .unwrap_or_default(),
                        offers: row.get(5)?,
                        tools: Vec::new(),
                    })
                })
                .optional()?;
            let Some(listing) = listing else { return Ok(None) };
            let tools = transaction
                .prepare_cached(
                    "SELECT name, definition FROM tools WHERE server = ? ORDER BY position",
                )?
                .query_map([server], |row| Ok(Tool { name: row.get(0)?, definition: row.get(1)? }))?
                .collect::<Result<Vec<_>, _>>()?;
            // Approvals go by the digest, so it must be that of these tools.
            if Tool::digest(&tools) != listing.digest {
                return Err(damaged());
            }
            Ok(Some(Listing { tools, ..listing }))
        })
    }

    fn save_listing(&self, server: &str, listing: &Listing) -> Result<(), StoreError> {
        self.0.run(|connection| {
            let transaction = connection.transaction_with_behavior(Immediate)?;
            let unchanged = transaction
                .prepare_cached("SELECT 1 FROM listings WHERE server = ? AND digest = ?")?
                .exists([server, &listing.digest])?;
            if !unchanged {
                transaction.execute("DELETE FROM tools WHERE server = ?", [server])?;
                let mut insert = transaction.prepare("INSERT INTO tools VALUES (?, ?, ?, ?)")?;
                for (position, tool) in (0_i64..).zip(&listing.tools) {
                    insert.execute(params![server, position, tool.name, tool.definition])?;
                }
            }
            transaction.execute(
                "INSERT OR REPLACE INTO listings VALUES (?, ?, ?, ?, ?, ?, ?)",
                params![
                    server,
                    listing.digest,
                    milliseconds(listing.listed_at),
                    listing.protocol,
                    listing.instructions,
                    serde_json::json!(listing.problems).to_string(),
                    listing.offers,
                ],
            )?;
            transaction.execute("DELETE FROM failures WHERE server = ?", [server])?;
            forget_before(&transaction, listing.listed_at - FORGET_AFTER)?;
            transaction.commit()
        })
    }

    fn failure(&self, server: &str) -> Result<Option<Failure>, StoreError> {
        self.0.run(|connection| {
            connection
                .prepare_cached("SELECT failed_at, reason FROM failures WHERE server = ?")?
                .query_row([server], |row| {
                    Ok(Failure { at: time(row.get(0)?), reason: row.get(1)? })
                })
                .optional()
        })
    }

    fn save_failure(&self, server: &str, failure: &Failure) -> Result<(), StoreError> {
        self.0.run(|connection| {
            let row = params![server, milliseconds(failure.at), failure.reason];
            connection.execute("INSERT OR REPLACE INTO failures VALUES (?, ?, ?)", row).map(drop)
        })
    }
}

fn forget_before(transaction: &Transaction, time: SystemTime) -> rusqlite::Result<()> {
    let statements = [
        "DELETE FROM tools WHERE server IN (SELECT server FROM listings WHERE listed_at < ?)",
        "DELETE FROM listings WHERE listed_at < ?",
        "DELETE FROM failures WHERE failed_at < ?",
    ];
    statements.iter().try_for_each(|sql| transaction.execute(sql, [milliseconds(time)]).map(drop))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(names: &[&str]) -> Listing {
        let tools =
            names.iter().map(|name| Tool { name: name.to_string(), definition: "{}".into() });
        Listing::new(tools.collect(), "2025-11-25".into(), None, vec!["a\nproblem".into()])
    }

    #[test]
    fn listings_that_nobody_refreshes_are_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let store = CatalogFile::open(folder.path()).unwrap();
        let listed_at = SystemTime::now() - 2 * FORGET_AFTER;
        store.save_listing("old", &Listing { listed_at, ..listing(&["a"]) }).unwrap();
        assert!(store.listing("old").unwrap().is_some());
        store.save_listing("new", &listing(&["a"])).unwrap();
        assert!(store.listing("old").unwrap().is_none());
    }
}
