use std::path::Path;

use rusqlite::{OptionalExtension, TransactionBehavior::Immediate, params};

use super::database::{Database, Worth};
use crate::{Approvals, Approved, StoreError, Tool};

const MIGRATIONS: &[&str] = &["
    CREATE TABLE approvals (
        server TEXT PRIMARY KEY,
        digest TEXT NOT NULL,
        instructions TEXT,
        tools TEXT NOT NULL
    ) STRICT;"];

/// It is never held in memory alone, where every run would take its listing for the first.
pub(crate) struct ApprovalsFile(Database);

impl ApprovalsFile {
    pub fn open(state_dir: &Path) -> Self {
        Self(Database::durable(state_dir.join("approvals.sqlite"), MIGRATIONS, Worth::Record))
    }
}

impl Approvals for ApprovalsFile {
    fn digest(&self, server: &str) -> Result<Option<String>, StoreError> {
        self.0.run(|connection| stored_digest(connection, server))
    }

    fn get(&self, server: &str) -> Result<Option<Approved>, StoreError> {
        self.0.run(|connection| {
            let select = "SELECT digest, instructions, tools FROM approvals WHERE server = ?";
            let approved = connection.query_row(select, [server], |row| {
                // What cannot be read approves nothing.
                let tools: Vec<(String, String)> =
                    serde_json::from_slice(row.get_ref(2)?.as_bytes()?).unwrap_or_default();
                let tools = tools.into_iter().map(|(name, definition)| Tool { name, definition });
                let instructions = row.get(1).unwrap_or_default();
                Ok(Approved { digest: row.get(0)?, instructions, tools: tools.collect() })
            });
            approved.optional()
        })
    }

    fn replace(
        &self,
        server: &str,
        expected: Option<&str>,
        new: &Approved,
    ) -> Result<bool, StoreError> {
        let tools = new.tools.iter().map(|tool| [&*tool.name, &*tool.definition]);
        let tools = serde_json::Value::from_iter(tools).to_string();
        self.0.run(|connection| {
            let transaction = connection.transaction_with_behavior(Immediate)?;
            if stored_digest(&transaction, server)?.as_deref() != expected {
                return Ok(false);
            }
            let row = params![server, new.digest, new.instructions, tools];
            let insert = "INSERT OR REPLACE INTO approvals (server, digest, instructions, tools)
                          VALUES (?, ?, ?, ?)";
            transaction.execute(insert, row)?;
            transaction.commit().map(|()| true)
        })
    }

    fn file(&self) -> Option<&Path> {
        Some(&self.0.path)
    }

    fn lost(&self) -> Option<String> {
        self.0.set_aside().map(|path| path.display().to_string())
    }
}

fn stored_digest(
    connection: &rusqlite::Connection,
    server: &str,
) -> rusqlite::Result<Option<String>> {
    let mut select = connection.prepare_cached("SELECT digest FROM approvals WHERE server = ?")?;
    select.query_row([server], |row| row.get(0)).optional()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The SQL here is what version 1 wrote, and must not change.
    #[test]
    fn a_record_of_version_1_opens_whole() {
        let folder = tempfile::tempdir().unwrap();
        let written = r#"
            CREATE TABLE approvals (server TEXT PRIMARY KEY, digest TEXT NOT NULL,
                instructions TEXT, tools TEXT NOT NULL) STRICT;
            INSERT INTO approvals VALUES ('s', 'd', 'Be brief.', '[["a","{\"name\":\"a\"}"]]');
            PRAGMA user_version = 1;"#;
        let file = rusqlite::Connection::open(folder.path().join("approvals.sqlite"));
        file.unwrap().execute_batch(written).unwrap();
        let tools = vec![Tool { name: "a".into(), definition: r#"{"name":"a"}"#.into() }];
        assert_eq!(
            ApprovalsFile::open(folder.path()).get("s").unwrap(),
            Some(Approved { digest: "d".into(), instructions: Some("Be brief.".into()), tools })
        );
    }
}
