//! What callers asked for when they delegated ops.

use rusqlite::params;

use super::{
    Result,
    sql::{Json, Sql},
    stored::StoredOrder,
};
use crate::{
    lifecycle::{OpKey, Order, world::Loan},
    model::{PermissionMode, SessionId, Time},
};

/// What tells a repeat of a request from a new one.
#[derive(Clone, Default)]
pub struct Receipt {
    pub idempotency_key: Option<String>,
    pub request_digest: String,
}

#[derive(Clone, Copy)]
pub struct Orders<'a>(pub(super) Sql<'a>);

impl Orders<'_> {
    pub fn insert(self, op: OpKey, order: Order, receipt: &Receipt) -> Result<()> {
        let terms = Json(StoredOrder::from(order));
        let values = params![op, receipt.idempotency_key, receipt.request_digest, terms];
        self.0
            .run("INSERT INTO orders VALUES (?, ?, ?, 0, ?)", values)
    }

    /// The op that an idempotency key made, and the digest of the request that it came with.
    pub fn made_with(self, idempotency_key: &str) -> Result<Option<(OpKey, String)>> {
        let sql = "SELECT op, request_digest FROM orders WHERE idempotency_key = ?";
        self.0.row(sql, [idempotency_key], |row| row.try_into())
    }

    /// Whether an op was ever delegated to the session, or to one that it descends from.
    pub fn any_in_lineage(self, session_id: &SessionId) -> Result<bool> {
        self.0.exists(
            "WITH RECURSIVE line(id) AS
                (VALUES (?) UNION SELECT parent_id FROM sessions JOIN line ON session_id = id)
            SELECT 1 FROM line JOIN ops ON session_id = id JOIN orders ON op = ops.no",
            [session_id],
        )
    }

    /// Whether an op with full access had yet to begin at `at`, in the session or in one that it
    /// descends from.
    pub fn awaited_full_access(self, session_id: &SessionId, at: Time) -> Result<bool> {
        self.0.exists(
            "WITH RECURSIVE line(id) AS (
               VALUES (?1) UNION SELECT parent_id FROM sessions JOIN line ON session_id = id)
             SELECT 1 FROM line JOIN ops ON session_id = id JOIN orders ON op = ops.no
             WHERE terms ->> 'permissionMode' = ?3 AND ?2 BETWEEN started_at AND coalesce(state ->> 'at', ?2)
               AND NOT EXISTS (SELECT 1 FROM turns WHERE op = ops.no AND turns.started_at < ?2)",
            params![session_id, at, PermissionMode::DangerFullAccess],
        )
    }

    pub fn in_worktree(self, worktree: &str) -> Result<Vec<OpKey>> {
        self.0.values(
            "SELECT op FROM orders WHERE terms ->> 'worktree' = ?",
            [worktree],
        )
    }

    pub fn lend_full_access(self, op: OpKey) -> Result<()> {
        self.0
            .run("UPDATE orders SET elevated = 1 WHERE op = ?", [op])
    }

    /// Notes that no op but `except` has full access in a session.
    pub fn end_loans(self, session_id: &SessionId, except: Option<OpKey>) -> Result<()> {
        self.0.run(
            "UPDATE orders INDEXED BY elevated_orders SET elevated = 0 WHERE elevated
               AND op IS NOT ? AND (SELECT session_id FROM ops WHERE no = op) = ?",
            params![except, session_id],
        )
    }

    /// In the sessions that can take a prompt.
    pub fn loans(self) -> Result<Vec<Loan>> {
        let sql = "SELECT session_id, max(op) FROM (
               SELECT session_id, op FROM orders INDEXED BY elevated_orders
               CROSS JOIN ops ON no = op WHERE elevated
               UNION ALL SELECT session_id, NULL FROM sessions INDEXED BY lent_sessions WHERE is_lent)
             CROSS JOIN sessions USING (session_id)
             WHERE listed AND NOT is_subagent AND session_id NOT IN archived GROUP BY session_id";
        self.0.rows(sql, [], |row| {
            Ok(Loan {
                session_id: row.get(0)?,
                op: row.get(1)?,
            })
        })
    }
}
