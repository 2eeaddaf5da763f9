//! Where each delegated op stands between its prompts. Most ops have no row.

use rusqlite::params;

use super::{
    Result,
    sql::{Json, Sql},
};
use crate::lifecycle::{OpKey, rounds::Rounds};

#[derive(Clone, Copy)]
pub struct RoundRecords<'a>(pub(super) Sql<'a>);

impl RoundRecords<'_> {
    pub fn of(self, op: OpKey) -> Result<Rounds> {
        let stored = self
            .0
            .value("SELECT record FROM rounds WHERE op = ?", [op])?;
        Ok(stored.map(|Json(rounds)| rounds).unwrap_or_default())
    }

    pub fn update<T>(self, op: OpKey, change: impl FnOnce(&mut Rounds) -> T) -> Result<T> {
        let before = self.of(op)?;
        let mut rounds = before.clone();
        let value = change(&mut rounds);
        if rounds != before {
            self.0.run(
                "REPLACE INTO rounds VALUES (?, ?)",
                params![op, Json(rounds)],
            )?;
        }
        Ok(value)
    }

    /// Oldest first.
    pub fn blocked_by(self, op: OpKey) -> Result<Vec<OpKey>> {
        let sql = "SELECT op FROM rounds WHERE record ->> 'blockedBy' = ? ORDER BY op";
        self.0.values(sql, [op])
    }
}
