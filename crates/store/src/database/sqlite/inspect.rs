//! Reads a database through a connection that cannot write.

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, Params};

use super::FILE_NAME;
use crate::inspection::{DEPLOYMENT, SECTIONS, TEAM_SECTIONS};
use crate::{Inspection, StoreError};

pub(crate) fn inspect(folder: &Path, section: &str) -> Result<Option<Inspection>, StoreError> {
    let failed = |error| StoreError::sqlite(folder, error);
    if !folder.join(FILE_NAME).try_exists().map_err(|error| StoreError::io(folder, error))? {
        return Ok(None);
    }
    let connection = open(folder).map_err(failed)?;
    let verdict: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0)).map_err(failed)?;
    if verdict != "ok" {
        let cause = format!("its database is damaged: {}", verdict.replace('\n', " "));
        return Err(StoreError::Unusable { folder: folder.to_owned(), cause });
    }
    let format = connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(failed)?;
    let mut found = Inspection::at_format(format, folder.display())?;
    if found.has_settings() {
        found.deployment = pairs(&connection, DEPLOYMENT, []).map_err(failed)?;
        found.sections = pairs(&connection, SECTIONS, [section]).map_err(failed)?;
        found.team_sections = pairs(&connection, TEAM_SECTIONS, []).map_err(failed)?;
    }
    Ok(Some(found))
}

/// The copy is one file, and has no free pages in which deleted rows would linger.
pub(crate) fn copy(from: &Path, to: &Path) -> Result<(), StoreError> {
    let path = to.join(FILE_NAME);
    let name = path.to_str().ok_or_else(|| StoreError::io(to, "its name is not UTF-8"))?;
    let create = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path);
    let file = create.map_err(|error| StoreError::io(to, error))?;
    let source = open(from).map_err(|error| StoreError::sqlite(from, error))?;
    source.execute("VACUUM INTO ?1", [name]).map_err(|error| match error.sqlite_error_code() {
        Some(rusqlite::ErrorCode::DiskFull) => StoreError::DiskFull(to.to_owned()),
        _ => StoreError::Database(error.to_string()),
    })?;
    file.sync_all().map_err(|error| StoreError::io(to, error))
}

fn open(folder: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(folder.join(FILE_NAME), OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    connection.busy_timeout(Duration::from_secs(60))?;
    Ok(connection)
}

fn pairs(connection: &Connection, sql: &str, parameters: impl Params) -> rusqlite::Result<BTreeMap<String, String>> {
    let mut statement = connection.prepare(sql)?;
    statement.query_map(parameters, |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
}
