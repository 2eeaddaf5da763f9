//! The spans in which the gateway kept an op's steps waiting.

use std::time::Duration;

use rusqlite::params;

use super::{Result, Sql};
use crate::{lifecycle::OpKey, model::Time};

#[derive(Clone, Copy)]
pub struct Holds<'a>(pub(super) Sql<'a>);

impl Holds<'_> {
    /// A hold always has an end, which is put off for as long as it lasts. So one that a kill cuts
    /// short does not stop the op's clock for good. One that begins within another carries that on.
    pub fn set(self, op: OpKey, since: Time, until: Time) -> Result<()> {
        self.0.run(
            "REPLACE INTO holds VALUES (?1, coalesce(
               (SELECT min(since) FROM holds WHERE op = ?1 AND ?2 BETWEEN since AND until), ?2), ?3)",
            params![op, since, until],
        )
    }

    pub fn set_back(self, op: OpKey, span: Duration) -> Result<()> {
        let sql =
            "UPDATE OR REPLACE holds SET since = since - ?2, until = until - ?2 WHERE op = ?1";
        self.0.run(sql, params![op, span.as_millis() as i64])
    }

    pub fn of(self, op: OpKey) -> Result<Vec<(Time, Time)>> {
        let sql = "SELECT since, until FROM holds WHERE op = ?";
        self.0.rows(sql, [op], |row| row.try_into())
    }
}
