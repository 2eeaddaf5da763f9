//! The usage of a session, and of a stretch of an op or a session.

use rusqlite::{Params, params};

use super::{
    Result,
    spend::SUMS,
    usage::{Totals, usage_in},
};
use crate::{
    lifecycle::OpKey,
    model::{SessionId, Time, Usage},
};

impl Totals<'_> {
    /// A session's own requests, and those of its subagents at any depth.
    pub fn of_family(self, root: &SessionId) -> Result<Usage> {
        let condition = "session_id IN (WITH RECURSIVE family(id) AS (VALUES (?)
              UNION SELECT session_id FROM sessions JOIN family ON parent_id = id WHERE is_subagent)
            SELECT id FROM family)";
        self.of_requests(condition, [root])
    }

    pub fn of_op_between(self, op: OpKey, from: Time, until: Time) -> Result<Usage> {
        self.of_requests(
            "op = ? AND time >= ? AND time < ?",
            params![op, from, until],
        )
    }

    pub fn of_session_between(self, id: &SessionId, from: Time, until: Time) -> Result<Usage> {
        let condition = "session_id = ? AND time >= ? AND time < ?";
        self.of_requests(condition, params![id, from, until])
    }

    fn of_requests(self, condition: &str, params: impl Params) -> Result<Usage> {
        let sql = format!("SELECT {} FROM requests WHERE {condition}", SUMS.join(", "));
        Ok(self.0.row(&sql, params, usage_in)?.unwrap_or_default())
    }
}
