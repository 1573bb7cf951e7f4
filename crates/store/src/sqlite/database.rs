//! A SQLite file that several processes open at once.

use std::{
    fs,
    path::PathBuf,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use rusqlite::{Connection, ErrorCode, TransactionBehavior::Immediate};
use toolsift_config::create_private_folder;

use crate::StoreError;

const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
/// In the name of a file that was set aside.
const DAMAGED: &str = "damaged-";

/// What becomes of a damaged file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Worth {
    /// It is deleted.
    Cache,
    /// It is set aside.
    Record,
}

/// The steps from an empty file to the newest format. A file's version is how many it has
/// taken. A step only adds, so that an older release can go on using the file.
type Migrations = &'static [&'static str];

pub(crate) struct Database {
    pub path: PathBuf,
    migrations: Migrations,
    worth: Worth,
    is_durable: bool,
    /// Absent until the file has been opened.
    connection: Mutex<Option<Connection>>,
}

impl Database {
    /// Where the file cannot be used, a cache goes on in memory.
    pub fn open(path: PathBuf, migrations: Migrations, worth: Worth) -> Result<Self, StoreError> {
        let mut database = Self { is_durable: false, ..Self::durable(path, migrations, worth) };
        if let Err(error) = database.run(|_| Ok(())) {
            if worth == Worth::Record {
                return Err(error);
            }
            tracing::warn!("{error}. Going on in memory");
            let memory =
                Connection::open_in_memory().and_then(|memory| migrate(memory, migrations));
            database.connection = Some(memory.map_err(|cause| database.error(cause))?).into();
        }
        Ok(database)
    }

    /// A write is on disk or fails, and a full or read-only disk can still be read. The file is
    /// opened on first use.
    pub fn durable(path: PathBuf, migrations: Migrations, worth: Worth) -> Self {
        Self { path, migrations, worth, is_durable: true, connection: Mutex::new(None) }
    }

    pub fn run<T>(
        &self,
        work: impl Fn(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let mut held = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let mut attempt = || {
            let mut connection = held.take().map_or_else(|| self.connect(), Ok)?;
            let result = work(&mut connection);
            // After a failure the file is opened anew: it may have been replaced or mended.
            let is_in_memory = connection.path().is_some_and(str::is_empty);
            *held = (result.is_ok() || is_in_memory).then_some(connection);
            result
        };
        let is_damaged = |result: &rusqlite::Result<T>| {
            result.as_ref().is_err_and(|error| is_damage(error, self.worth))
        };
        let mut result = attempt();
        // Another process may have put a good file in its place already.
        if is_damaged(&result) {
            result = attempt();
        }
        if is_damaged(&result) {
            self.discard();
            result = attempt();
        }
        result.map_err(|cause| self.error(cause))
    }

    /// A damaged file that was once this one.
    pub fn set_aside(&self) -> Option<PathBuf> {
        let opening = format!("{}.{DAMAGED}", self.path.file_stem()?.display());
        let mut files = self.path.parent()?.read_dir().ok()?.flatten();
        Some(files.find(|file| file.file_name().to_string_lossy().starts_with(&opening))?.path())
    }

    fn error(&self, cause: rusqlite::Error) -> StoreError {
        StoreError::File { path: self.path.clone(), cause }
    }

    fn discard(&self) {
        tracing::warn!("{} is damaged; starting a new one", self.path.display());
        let aside = format!("{DAMAGED}{}", crate::milliseconds(SystemTime::now()));
        for ending in ["sqlite", "sqlite-wal", "sqlite-shm", "sqlite-journal"] {
            let path = self.path.with_extension(ending);
            // Whatever stays in the way makes the next attempt fail, with a better cause.
            let _ = match self.worth {
                Worth::Cache => fs::remove_file(path),
                Worth::Record => {
                    fs::rename(&path, path.with_extension(format!("{aside}.{ending}")))
                }
            };
        }
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        // Tool definitions and queries can describe private systems.
        let _ = create_private_folder(self.path.parent().unwrap_or(&self.path));
        let connection = Connection::open(&self.path)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        // Even to read a write-ahead log takes a file that can be written.
        if !self.is_durable {
            write_ahead(&connection)?;
        }
        // Each row is read once and then held by the caller, so a page cache only costs memory.
        connection.pragma_update(None, "cache_size", -256)?;
        migrate(connection, self.migrations)
    }
}

/// For damage that only the caller can see.
pub(crate) fn damaged() -> rusqlite::Error {
    rusqlite::Error::SqliteFailure(rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT), None)
}

fn is_damage(error: &rusqlite::Error, worth: Worth) -> bool {
    use rusqlite::Error::{FromSqlConversionFailure, InvalidColumnType, SqlInputError, Utf8Error};
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => true,
        // SQLite checks its pages, but not the names and values in them. These errors may have
        // other causes, so only a cache is given up for them.
        _ if worth == Worth::Record => false,
        Some(code) => code == ErrorCode::Unknown,
        None => matches!(
            error,
            FromSqlConversionFailure(..)
                | InvalidColumnType(..)
                | SqlInputError { .. }
                | Utf8Error(..)
        ),
    }
}

fn write_ahead(connection: &Connection) -> rusqlite::Result<()> {
    // SQLite does not wait when two processes switch a new file to WAL together.
    let deadline = Instant::now() + BUSY_TIMEOUT;
    while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || Instant::now() > deadline {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    connection.pragma_update(None, "synchronous", "NORMAL")
}

fn migrate(mut connection: Connection, migrations: Migrations) -> rusqlite::Result<Connection> {
    let version =
        |connection: &Connection| {
            connection
                .pragma_query_value(None, "user_version", |row| Ok(row.get::<_, u32>(0)? as usize))
        };
    if version(&connection)? < migrations.len() {
        let transaction = connection.transaction_with_behavior(Immediate)?;
        // Another process may have got there first.
        for (reached, step) in (1_u32..).zip(migrations).skip(version(&transaction)?) {
            transaction.execute_batch(step)?;
            transaction.pragma_update(None, "user_version", reached)?;
        }
        transaction.commit()?;
    }
    Ok(connection)
}
