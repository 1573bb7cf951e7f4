//! A SQLite file that several processes open at once, and that may be thrown away.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use rusqlite::{Connection, ErrorCode, TransactionBehavior::Immediate};

const FORMAT_VERSION: i64 = 1;
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
#[error("the cache at {} cannot be used ({cause}); free some space there, or delete it", path.display())]
pub struct StoreError {
    path: PathBuf,
    cause: rusqlite::Error,
}

pub(crate) struct Database {
    path: PathBuf,
    schema: &'static str,
    connection: Mutex<Connection>,
}

impl Database {
    pub fn open(path: PathBuf, schema: &'static str) -> Result<Self, StoreError> {
        let connection = match connect(&path, schema) {
            Err(cause) if is_damage(&cause) => replace(&path, schema),
            other => other,
        };
        let connection = connection.or_else(|cause| {
            let error = StoreError { path: path.clone(), cause };
            tracing::warn!("{error}. Servers will be listed at every start");
            prepare(Connection::open_in_memory()?, schema)
        });
        match connection {
            Ok(connection) => Ok(Self { path, schema, connection: Mutex::new(connection) }),
            Err(cause) => Err(StoreError { path, cause }),
        }
    }

    pub fn run<T>(
        &self,
        work: impl Fn(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let result = match work(&mut connection) {
            Err(cause) if is_damage(&cause) => replace(&self.path, self.schema).and_then(|fresh| {
                *connection = fresh;
                work(&mut connection)
            }),
            other => other,
        };
        result.map_err(|cause| StoreError { path: self.path.clone(), cause })
    }
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

fn replace(path: &Path, schema: &str) -> rusqlite::Result<Connection> {
    tracing::warn!("the cache at {} is damaged; rebuilding it", path.display());
    for ending in ["sqlite", "sqlite-wal", "sqlite-shm"] {
        // Whatever cannot be removed makes the next line fail, with a better cause.
        let _ = fs::remove_file(path.with_extension(ending));
    }
    connect(path, schema)
}

fn connect(path: &Path, schema: &str) -> rusqlite::Result<Connection> {
    let mut folder = fs::DirBuilder::new();
    // Tool definitions can describe private systems.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    let _ = folder.recursive(true).create(path.parent().unwrap_or(path));

    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // SQLite does not wait when two processes switch a new file to WAL together.
    let deadline = Instant::now() + BUSY_TIMEOUT;
    while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || Instant::now() > deadline {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    // Each row is read once and then held by the caller, so a page cache only costs memory.
    connection.pragma_update(None, "cache_size", -256)?;
    prepare(connection, schema)
}

fn prepare(mut connection: Connection, schema: &str) -> rusqlite::Result<Connection> {
    let is_new = |connection: &Connection| {
        connection.pragma_query_value(None, "user_version", |row| Ok(row.get::<_, i64>(0)? == 0))
    };
    if is_new(&connection)? {
        let transaction = connection.transaction_with_behavior(Immediate)?;
        if is_new(&transaction)? {
            transaction.execute_batch(schema)?;
            transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
        }
        transaction.commit()?;
    }
    Ok(connection)
}
