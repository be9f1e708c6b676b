//! One try at a transaction on one connection.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::error::Error;

use bytes::BytesMut;
use tokio::runtime::Runtime;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Statement};

use super::failure::Failure;
use crate::database::job::{Access, Job};
use crate::database::tx::{Columns, Driver, EachRow, Parameters};
use crate::database::value::Value;
use crate::{Durability, StoreError};

const BEGIN_SYNCED: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
const BEGIN_WRITTEN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = off";

pub(super) struct Connection<'a> {
    runtime: &'a Runtime,
    client: Client,
    prepared: RefCell<HashMap<String, Statement>>,
    /// Goes out with the transaction's first statement, which saves a round trip.
    begin: Cell<Option<&'static str>>,
    /// A statement that fails dooms its transaction, whatever the closure makes of the error.
    failure: RefCell<Option<Failure>>,
}

impl<'a> Connection<'a> {
    pub fn new(runtime: &'a Runtime, client: Client) -> Self {
        Self { runtime, client, prepared: RefCell::default(), begin: Cell::default(), failure: RefCell::default() }
    }

    /// Nothing has been written after any failure but [`StoreError::CommitUnknown`].
    pub fn transact(&self, job: &mut dyn Job) -> Result<(), Failure> {
        let begin = match job.access() {
            Access::Read => None,
            Access::Write(Durability::Written) => Some(BEGIN_WRITTEN),
            Access::Write(Durability::Synced) => Some(BEGIN_SYNCED),
        };
        self.begin.set(begin);
        let result = job.run(self);
        let result = self.failure.take().map_or(result.map_err(Failure::Final), Err);
        if self.begin.take() == begin {
            return result;
        }
        if result.is_err() {
            // This fails only with the connection, which ends the transaction too.
            let _ = self.runtime.block_on(self.client.batch_execute("ROLLBACK"));
            return result;
        }
        self.runtime.block_on(self.client.batch_execute("COMMIT")).map_err(|error| match error.into() {
            Failure::Lost(cause) => StoreError::CommitUnknown(cause).into(),
            other => other,
        })
    }

    fn send<T>(
        &self,
        sql: &str,
        parameters: Parameters,
        request: impl AsyncFnOnce(&Statement, &[&(dyn ToSql + Sync)]) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T, StoreError> {
        let sending = async {
            let statement = self.prepare(sql).await?;
            let values: Vec<_> = parameters.iter().take(statement.params().len()).map(|one| one.value()).collect();
            let values: Vec<_> = values.iter().map(|value| value as &(dyn ToSql + Sync)).collect();
            let Some(begin) = self.begin.take() else { return request(&statement, &values).await };
            let (begun, answer) = tokio::join!(biased; self.client.batch_execute(begin), request(&statement, &values));
            begun.and(answer)
        };
        let failed = |error| self.failure.borrow_mut().get_or_insert(Failure::from(error)).clone().into();
        self.runtime.block_on(sending).map_err(failed)
    }

    async fn prepare(&self, sql: &str) -> Result<Statement, tokio_postgres::Error> {
        if let Some(statement) = self.prepared.borrow().get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.client.prepare(sql).await?;
        self.prepared.borrow_mut().insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }
}

impl Driver for Connection<'_> {
    fn execute(&self, sql: &str, parameters: Parameters) -> Result<usize, StoreError> {
        Ok(self.send(sql, parameters, async |statement, values| self.client.execute(statement, values).await)? as usize)
    }

    fn query(&self, sql: &str, parameters: Parameters, each: EachRow) -> Result<(), StoreError> {
        let rows = self.send(sql, parameters, async |statement, values| self.client.query(statement, values).await)?;
        rows.into_iter().try_for_each(|row| each(&row))
    }

    fn workspace_tables(&self) -> &'static str {
        "SELECT CAST(t.relname AS TEXT) FROM pg_class t JOIN pg_attribute c ON c.attrelid = t.oid
        WHERE t.relkind = 'r' AND c.attname = 'workspace_id'
        AND t.relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = CAST('workspaces' AS regclass))"
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        match *self {
            Self::Null => Ok(IsNull::Yes),
            Self::Integer(integer) if *kind == Type::INT4 => i32::try_from(integer)?.to_sql(kind, out),
            Self::Integer(integer) => integer.to_sql_checked(kind, out),
            // PostgreSQL's text cannot hold NUL. JSON escapes it, so it comes only in names, which must not fail a look-up.
            Self::Text(text) if text.contains('\0') => text.replace('\0', "\u{fffd}").to_sql_checked(kind, out),
            Self::Text(text) => text.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl Columns for tokio_postgres::Row {
    fn value(&self, column: usize) -> Option<Value<'_>> {
        let value = match *self.columns().get(column)?.type_() {
            Type::INT8 => self.try_get::<_, Option<i64>>(column).ok()?.map(Value::Integer),
            Type::INT4 => self.try_get::<_, Option<i32>>(column).ok()?.map(|integer| Value::Integer(integer.into())),
            Type::BOOL => self.try_get::<_, Option<bool>>(column).ok()?.map(|truth| Value::Integer(truth.into())),
            _ => self.try_get::<_, Option<&str>>(column).ok()?.map(Value::Text),
        };
        Some(value.unwrap_or(Value::Null))
    }
}
