//! A SQLite file that several processes open at once.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use rusqlite::{Connection, ErrorCode, TransactionBehavior::Immediate};

const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
#[error("{} cannot be used ({cause}); check its folder's free space and permissions", path.display())]
pub struct StoreError {
    path: PathBuf,
    cause: rusqlite::Error,
}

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
    file: File,
    connection: Mutex<Connection>,
}

struct File {
    path: PathBuf,
    migrations: Migrations,
    worth: Worth,
}

impl Database {
    pub fn open(path: PathBuf, migrations: Migrations, worth: Worth) -> Result<Self, StoreError> {
        let file = File { path, migrations, worth };
        let connection = match connect(&file.path, migrations) {
            Err(cause) if is_damage(&cause) => file.replace(),
            other => other,
        };
        let connection = connection.or_else(|cause| {
            tracing::warn!("{}. Going on in memory", file.error(cause));
            migrate(Connection::open_in_memory()?, migrations)
        });
        let connection = Mutex::new(connection.map_err(|cause| file.error(cause))?);
        Ok(Self { file, connection })
    }

    pub fn run<T>(
        &self,
        work: impl Fn(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let result = match work(&mut connection) {
            Err(cause) if is_damage(&cause) => self.file.replace().and_then(|fresh| {
                *connection = fresh;
                work(&mut connection)
            }),
            other => other,
        };
        result.map_err(|cause| self.file.error(cause))
    }
}

impl File {
    fn error(&self, cause: rusqlite::Error) -> StoreError {
        StoreError { path: self.path.clone(), cause }
    }

    fn replace(&self) -> rusqlite::Result<Connection> {
        tracing::warn!("{} is damaged; starting a new one", self.path.display());
        let aside = format!("damaged-{}", crate::milliseconds(SystemTime::now()));
        for ending in ["sqlite", "sqlite-wal", "sqlite-shm"] {
            let path = self.path.with_extension(ending);
            // Whatever stays in the way makes the last line fail, with a better cause.
            let _ = match self.worth {
                Worth::Cache => fs::remove_file(path),
                Worth::Record => {
                    fs::rename(&path, path.with_extension(format!("{aside}.{ending}")))
                }
            };
        }
        connect(&self.path, self.migrations)
    }
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

fn connect(path: &Path, migrations: Migrations) -> rusqlite::Result<Connection> {
    let mut folder = fs::DirBuilder::new();
    // Tool definitions and queries can describe private systems.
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
    migrate(connection, migrations)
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
