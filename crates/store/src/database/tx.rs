use std::cell::RefCell;
use std::cmp::Reverse;

use super::value::{Column, Parameter, Value};
use crate::schema::MIGRATIONS;
use crate::{StoreError, Topic};

pub(super) type Parameters<'a> = &'a [&'a dyn Parameter];
pub(super) type EachRow<'a> = &'a mut dyn FnMut(&dyn Columns) -> Result<(), StoreError>;

/// A connection to one kind of database.
pub(super) trait Driver {
    fn execute(&self, sql: &str, parameters: Parameters) -> Result<usize, StoreError>;
    fn query(&self, sql: &str, parameters: Parameters, each: EachRow) -> Result<(), StoreError>;
    /// The statement that names the tables with a `workspace_id`.
    fn workspace_tables(&self) -> &'static str;
}

pub(super) trait Columns {
    /// `None` if there is no such column, or it is neither text nor an integer.
    fn value(&self, column: usize) -> Option<Value<'_>>;
}

/// An open transaction. Statements number their parameters `$1`, `$2` and so on.
pub(crate) struct Tx<'a> {
    driver: &'a dyn Driver,
    announced: RefCell<Vec<Topic>>,
}

pub(crate) struct Row<'a>(&'a dyn Columns);

impl<'a> Tx<'a> {
    pub(super) fn new(driver: &'a dyn Driver) -> Self {
        Self { driver, announced: RefCell::default() }
    }

    /// Returns how many rows changed.
    pub fn execute(&self, sql: &str, parameters: &[&dyn Parameter]) -> Result<usize, StoreError> {
        self.driver.execute(sql, parameters)
    }

    pub fn all<T>(
        &self,
        sql: &str,
        parameters: &[&dyn Parameter],
        read: impl Fn(&Row) -> Result<T, StoreError>,
    ) -> Result<Vec<T>, StoreError> {
        let mut values = Vec::new();
        self.driver.query(sql, parameters, &mut |columns| read(&Row(columns)).map(|value| values.push(value)))?;
        Ok(values)
    }

    /// For statements that return at most one row.
    pub fn one<T>(
        &self,
        sql: &str,
        parameters: &[&dyn Parameter],
        read: impl Fn(&Row) -> Result<T, StoreError>,
    ) -> Result<Option<T>, StoreError> {
        Ok(self.all(sql, parameters, read)?.pop())
    }

    /// Wakes the topic's subscribers in every process, if this commits.
    pub fn announce(&self, topic: Topic) {
        self.announced.borrow_mut().push(topic);
    }

    /// The latest in the migrations comes first, so a table comes before those that it can refer to.
    pub fn workspace_tables(&self) -> Result<Vec<String>, StoreError> {
        let mut tables: Vec<String> = self.all(self.driver.workspace_tables(), &[], |row| row.get(0))?;
        let schema = MIGRATIONS.concat();
        tables
            .sort_by_cached_key(|table| Reverse(schema.find(&format!("CREATE TABLE {table} ")).unwrap_or(usize::MAX)));
        Ok(tables)
    }

    pub(super) fn into_announced(self) -> Vec<Topic> {
        self.announced.into_inner()
    }
}

impl Row<'_> {
    pub fn get<T: Column>(&self, column: usize) -> Result<T, StoreError> {
        let mismatch = || StoreError::Database(format!("column {column} is not {}", std::any::type_name::<T>()));
        self.0.value(column).and_then(T::from_value).ok_or_else(mismatch)
    }
}
