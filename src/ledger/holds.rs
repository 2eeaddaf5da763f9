//! The spans in which the gateway kept an op's steps waiting.

use rusqlite::params;

use super::{Result, Sql};
use crate::{lifecycle::OpKey, model::Time};

#[derive(Clone, Copy)]
pub struct Holds<'a>(pub(super) Sql<'a>);

impl Holds<'_> {
    /// A hold always has an end, which is put off for as long as it lasts. So one that a kill cuts
    /// short does not stop the op's clock for good.
    pub fn set(self, op: OpKey, since: Time, until: Time) -> Result<()> {
        self.0.run(
            "REPLACE INTO holds VALUES (?, ?, ?)",
            params![op, since, until],
        )
    }

    pub fn of(self, op: OpKey) -> Result<Vec<(Time, Time)>> {
        let sql = "SELECT since, until FROM holds WHERE op = ?";
        self.0.rows(sql, [op], |row| row.try_into())
    }
}
