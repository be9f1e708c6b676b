use std::path::PathBuf;

use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, Connection};

use crate::StoreError;
use crate::database::tx::{Columns, Driver, EachRow, Parameters};
use crate::database::value::Value;

/// A transaction holds the whole database, so it has no rows to lock.
const ROW_LOCKS: [&str; 3] = ["FOR UPDATE", "FOR NO KEY UPDATE", "FOR UPDATE SKIP LOCKED"];

pub(super) struct Sqlite {
    pub connection: Connection,
    pub folder: PathBuf,
}

impl Sqlite {
    pub fn failed(&self, error: rusqlite::Error) -> StoreError {
        StoreError::sqlite(&self.folder, error)
    }

    /// SQLite takes `$2` for a name and numbers names as it meets them, so each is bound by its digits.
    fn bind(&self, sql: &str, parameters: Parameters) -> rusqlite::Result<CachedStatement<'_>> {
        let sql = ROW_LOCKS.iter().find_map(|lock| sql.strip_suffix(lock)).unwrap_or(sql);
        let mut statement = self.connection.prepare_cached(sql)?;
        for slot in 1..=statement.parameter_count() {
            let number = statement.parameter_name(slot).and_then(|name| name[1..].parse::<usize>().ok());
            let parameter = number.and_then(|number| parameters.get(number.checked_sub(1)?));
            let value = match parameter.ok_or(rusqlite::Error::InvalidParameterCount(parameters.len(), slot))?.value() {
                Value::Null => ValueRef::Null,
                Value::Integer(integer) => ValueRef::Integer(integer),
                Value::Text(text) => ValueRef::Text(text.as_bytes()),
            };
            statement.raw_bind_parameter(slot, value)?;
        }
        Ok(statement)
    }
}

impl Driver for Sqlite {
    fn execute(&self, sql: &str, parameters: Parameters) -> Result<usize, StoreError> {
        self.bind(sql, parameters).and_then(|mut statement| statement.raw_execute()).map_err(|error| self.failed(error))
    }

    fn query(&self, sql: &str, parameters: Parameters, each: EachRow) -> Result<(), StoreError> {
        let mut statement = self.bind(sql, parameters).map_err(|error| self.failed(error))?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next().map_err(|error| self.failed(error))? {
            each(row)?;
        }
        Ok(())
    }

    fn workspace_tables(&self) -> &'static str {
        "SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c
        WHERE t.type = 'table' AND c.name = 'workspace_id'"
    }
}

impl Columns for rusqlite::Row<'_> {
    fn value(&self, column: usize) -> Option<Value<'_>> {
        match self.get_ref(column).ok()? {
            ValueRef::Null => Some(Value::Null),
            ValueRef::Integer(integer) => Some(Value::Integer(integer)),
            other => other.as_str().ok().map(Value::Text),
        }
    }
}
