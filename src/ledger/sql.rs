//! Short forms of the few ways in which we use SQLite.

use rusqlite::{
    Connection, OptionalExtension, Params, Result, Row, ToSql,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    lifecycle::OpKey,
    model::{ApprovalId, CallId, JobId, MessageId, Money, OpId, SessionId, Ticket, Time},
};

#[derive(Clone, Copy)]
pub struct Sql<'a>(pub(super) &'a Connection);

impl<'a> Sql<'a> {
    pub fn on(connection: &'a Connection) -> Self {
        Self(connection)
    }

    pub fn run(self, sql: &str, params: impl Params) -> Result<()> {
        self.changes(sql, params).map(drop)
    }

    /// Returns whether any row changed.
    pub fn changes(self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.0.prepare_cached(sql)?.execute(params)? > 0)
    }

    pub fn row<T>(
        self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        self.0
            .prepare_cached(sql)?
            .query_row(params, read)
            .optional()
    }

    pub fn rows<T>(
        self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.0
            .prepare_cached(sql)?
            .query_map(params, read)?
            .collect()
    }

    /// Visits rows one at a time, until `visit` returns false.
    pub fn visit(
        self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row) -> Result<bool>,
    ) -> Result<()> {
        let mut statement = self.0.prepare_cached(sql)?;
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()?
            && visit(row)?
        {}
        Ok(())
    }

    /// The first column of the first row; `None` for no row or a null.
    pub fn value<T: FromSql>(self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.row(sql, params, |row| row.get(0))?.flatten())
    }

    pub fn values<T: FromSql>(self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| row.get(0))
    }

    pub fn count(self, sql: &str, params: impl Params) -> Result<i64> {
        Ok(self.value(sql, params)?.unwrap_or(0))
    }

    pub fn exists(self, sql: &str, params: impl Params) -> Result<bool> {
        self.0.prepare_cached(sql)?.exists(params)
    }

    pub fn last_rowid(self) -> i64 {
        self.0.last_insert_rowid()
    }
}

/// A column that holds JSON.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, to: Assign) -> Result<()> {
        let text = serde_json::to_string(&self.0);
        text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?
            .to_sql(to)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?)
            .map(Json)
            .map_err(FromSqlError::other)
    }
}

/// A JSON column that may be null.
pub(super) fn json_in<T: DeserializeOwned>(row: &Row, column: &str) -> Result<Option<T>> {
    Ok(row
        .get::<_, Option<Json<T>>>(column)?
        .map(|Json(value)| value))
}

macro_rules! stored_as_integer {
    ($($name:ident),+) => {$(
        impl ToSql for $name {
            fn to_sql(&self, to: Assign) -> Result<()> {
                self.0.to_sql(to)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_i64().map($name)
            }
        }
    )+};
}

macro_rules! stored_as_text {
    ($($name:ident),+) => {$(
        impl ToSql for $name {
            fn to_sql(&self, to: Assign) -> Result<()> {
                str::to_sql(self, to)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_str().map($name::from)
            }
        }
    )+};
}

stored_as_integer!(Time, Money, OpKey);
stored_as_text!(
    JobId, OpId, SessionId, ApprovalId, MessageId, CallId, Ticket
);
