use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use crate::StoreError;
use crate::schema::MIGRATIONS;

pub(crate) const FILE_NAME: &str = "pier.sqlite";

/// A short command must not pay for a checkpoint on exit, so the log stays. The next process reads
/// all of it on opening, so it is kept short.
const FIRST_LOG_PAGES: u32 = 250;
const PAGE_BYTES: u32 = 4096;

const SETTINGS: &str = "
    PRAGMA foreign_keys = ON;
    PRAGMA fullfsync = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA synchronous = FULL;";

pub(super) fn open(folder: &Path) -> Result<Connection, StoreError> {
    let io_error = |error| StoreError::io(folder, error);
    let sqlite_error = |error| StoreError::sqlite(folder, error);

    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(io_error)?;
    // SQLite does not wait for a rival that is switching the journal mode, so processes open in turn.
    let turn = File::open(folder).map_err(io_error)?;
    turn.lock().map_err(io_error)?;
    create_private(folder).map_err(io_error)?;

    let mut connection = Connection::open(folder.join(FILE_NAME)).and_then(configure).map_err(sqlite_error)?;
    let found: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(sqlite_error)?;
    let known = MIGRATIONS.len() as i64;
    if found > known {
        return Err(StoreError::TooNew { place: folder.display().to_string(), found, known });
    }
    // A new database has no write-ahead log, and neither has a backup's copy.
    connection.pragma_update(None, "journal_mode", "WAL").map_err(sqlite_error)?;
    if found < known {
        migrate(&mut connection, found).map_err(sqlite_error)?;
    }
    Ok(connection)
}

pub(super) fn in_memory() -> Result<Connection, StoreError> {
    let open = || -> rusqlite::Result<Connection> {
        let mut connection = configure(Connection::open_in_memory()?)?;
        migrate(&mut connection, 0).map(|()| connection)
    };
    open().map_err(|error| StoreError::Database(error.to_string()))
}

/// SQLite gives its log the mode of the database, and syncs neither the folder's own entry nor the file's.
fn create_private(folder: &Path) -> io::Result<()> {
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(folder.join(FILE_NAME)) {
        Ok(_) => folder.ancestors().take(2).flat_map(File::open).try_for_each(|folder| folder.sync_all()),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        Err(error) => Err(error),
    }
}

fn configure(connection: Connection) -> rusqlite::Result<Connection> {
    connection.busy_timeout(Duration::from_secs(60))?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.set_prepared_statement_cache_capacity(256);
    connection.execute_batch(SETTINGS)?;
    limit_log(&connection, FIRST_LOG_PAGES).map(|()| connection)
}

/// The file is cut back only when one commit has taken it far beyond that.
pub(super) fn limit_log(connection: &Connection, pages: u32) -> rusqlite::Result<()> {
    connection.pragma_update(None, "wal_autocheckpoint", pages)?;
    connection.pragma_update(None, "journal_size_limit", 2 * pages * PAGE_BYTES)
}

fn migrate(connection: &mut Connection, from: i64) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
    for migration in MIGRATIONS.iter().skip(from as usize) {
        // Such a table lies in the tree of its key, so a commit writes one page for it and not two.
        transaction.execute_batch(&migration.replace("/* small rows */", "WITHOUT ROWID"))?;
    }
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
    transaction.commit()
}
