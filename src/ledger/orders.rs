//! What callers asked for when they delegated ops.

use rusqlite::params;

use super::{
    Result,
    sql::{Json, Sql},
    stored::StoredOrder,
};
use crate::{
    lifecycle::{OpKey, Order},
    model::SessionId,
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
        self.0.run("INSERT INTO orders VALUES (?, ?, ?, ?)", values)
    }

    pub fn set(self, op: OpKey, order: Order) -> Result<()> {
        let sql = "UPDATE orders SET terms = ? WHERE op = ?";
        self.0.run(sql, params![Json(StoredOrder::from(order)), op])
    }

    /// The runs that an op has scheduled.
    pub fn children_of(self, op: OpKey) -> Result<Vec<OpKey>> {
        self.0
            .values("SELECT op FROM orders WHERE terms ->> 'parent' = ?", [op])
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

    /// Its commands, and the names of its attachments.
    pub fn forget_text(self, op: OpKey) -> Result<()> {
        let sql = "UPDATE orders SET terms = json_remove(terms, '$.allow', '$.attachments', '$.setup', '$.check') WHERE op = ?";
        self.0.run(sql, [op])
    }
}
