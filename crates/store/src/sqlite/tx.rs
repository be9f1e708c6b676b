use std::path::Path;

use rusqlite::types::FromSql;
use rusqlite::{CachedStatement, Connection, ToSql};

use crate::StoreError;

/// An open transaction. Statements number their parameters `$1`, `$2` and so on.
pub(crate) struct Tx<'a> {
    pub(super) connection: &'a Connection,
    pub(super) folder: &'a Path,
}

pub(crate) struct Row<'a> {
    row: &'a rusqlite::Row<'a>,
    folder: &'a Path,
}

impl Tx<'_> {
    /// Returns how many rows changed.
    pub fn execute(&self, sql: &str, parameters: &[&dyn ToSql]) -> Result<usize, StoreError> {
        let changed = self.bind(sql, parameters).and_then(|mut statement| statement.raw_execute());
        changed.map_err(|error| StoreError::sqlite(self.folder, error))
    }

    pub fn all<T>(
        &self,
        sql: &str,
        parameters: &[&dyn ToSql],
        read: impl Fn(&Row) -> Result<T, StoreError>,
    ) -> Result<Vec<T>, StoreError> {
        let failed = |error| StoreError::sqlite(self.folder, error);
        let mut statement = self.bind(sql, parameters).map_err(failed)?;
        let mut rows = statement.raw_query();
        let mut values = Vec::new();
        while let Some(row) = rows.next().map_err(failed)? {
            values.push(read(&Row { row, folder: self.folder })?);
        }
        Ok(values)
    }

    /// For statements that return at most one row.
    pub fn one<T>(
        &self,
        sql: &str,
        parameters: &[&dyn ToSql],
        read: impl Fn(&Row) -> Result<T, StoreError>,
    ) -> Result<Option<T>, StoreError> {
        Ok(self.all(sql, parameters, read)?.pop())
    }

    /// SQLite takes `$2` for a name and numbers names as it meets them, so each is bound by its digits.
    fn bind(&self, sql: &str, parameters: &[&dyn ToSql]) -> rusqlite::Result<CachedStatement<'_>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        for slot in 1..=statement.parameter_count() {
            let number = statement.parameter_name(slot).and_then(|name| name[1..].parse::<usize>().ok());
            let value = number.and_then(|number| parameters.get(number.checked_sub(1)?));
            let value = value.ok_or(rusqlite::Error::InvalidParameterCount(parameters.len(), slot))?;
            statement.raw_bind_parameter(slot, value)?;
        }
        Ok(statement)
    }
}

impl Row<'_> {
    pub fn get<T: FromSql>(&self, column: usize) -> Result<T, StoreError> {
        self.row.get(column).map_err(|error| StoreError::sqlite(self.folder, error))
    }
}
