//! The one record of [lent full access](crate::lifecycle::loan).

use rusqlite::{Row, params};

use super::{Result, sql::Sql};
use crate::{
    lifecycle::{OpKey, loan::Loan},
    model::{SessionId, Time},
};

#[derive(Clone, Copy)]
pub struct Loans<'a>(pub(super) Sql<'a>);

fn loan(row: &Row) -> Result<Loan> {
    Ok(Loan {
        session_id: row.get("session_id")?,
        op: row.get("op")?,
        is_inherited: row.get("is_inherited")?,
        lent_at: row.get("lent_at")?,
        returned_at: row.get("returned_at")?,
    })
}

impl Loans<'_> {
    /// A log that is read again does not renew an inherited loan. An op that is sent again does.
    pub fn add(self, loan: &Loan) -> Result<()> {
        self.0.run(
            "INSERT INTO loans VALUES (?1, ?2, ?3, ?4, NULL)
             ON CONFLICT DO UPDATE SET returned_at = NULL WHERE NOT ?3",
            params![loan.session_id, loan.op, loan.is_inherited, loan.lent_at],
        )
    }

    /// Notes that no op but `except` has full access in a session.
    pub fn end(self, session_id: &SessionId, except: Option<OpKey>, at: Time) -> Result<()> {
        self.0.run(
            "UPDATE loans SET returned_at = ?3
             WHERE session_id = ?1 AND returned_at IS NULL AND (?2 IS NULL OR op IS NOT ?2)",
            params![session_id, except, at],
        )
    }

    /// Those that the session had inherited by `at`.
    pub fn end_inherited(self, session_id: &SessionId, at: Time) -> Result<()> {
        self.0.run(
            "UPDATE loans SET returned_at = ?2
             WHERE session_id = ?1 AND returned_at IS NULL AND is_inherited AND lent_at < ?2",
            params![session_id, at],
        )
    }

    /// Returned ones too.
    pub fn of(self, session_id: &SessionId) -> Result<Vec<Loan>> {
        let sql = "SELECT * FROM loans WHERE session_id = ? ORDER BY lent_at DESC";
        self.0.rows(sql, [session_id], loan)
    }

    pub fn is_lent(self, session_id: &SessionId) -> Result<bool> {
        let sql = "SELECT 1 FROM loans WHERE session_id = ? AND returned_at IS NULL";
        self.0.exists(sql, [session_id])
    }

    /// The latest of each session that has one and can take a prompt.
    pub fn outstanding(self) -> Result<Vec<Loan>> {
        let sql = "SELECT loans.*, max(lent_at) FROM loans INDEXED BY open_loans
             CROSS JOIN sessions USING (session_id)
             WHERE returned_at IS NULL AND listed AND NOT is_subagent AND session_id NOT IN archived
             GROUP BY session_id";
        self.0.rows(sql, [], loan)
    }
}
