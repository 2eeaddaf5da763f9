//! Jobs, workflows and schedules that ops have started.

use rusqlite::params;

use super::{Place, Result, Sql};
use crate::{
    lifecycle::OpKey,
    model::{Background, BackgroundKind, JobId, SessionId, Time},
};

/// A job ends with its dsh, which may log nothing of that. A schedule outlives it.
const IS_RUNNING: &str = "ended IS NULL AND (kind = 'schedule' OR started_at >=
    coalesce((SELECT max(value) FROM meta WHERE key IN ('created_at', 'dsh_started_at')), 0))";

#[derive(Clone, Copy)]
pub struct BackgroundWork<'a>(pub(super) Sql<'a>);

impl BackgroundWork<'_> {
    pub fn add(self, call: Place, kind: BackgroundKind, id: &JobId) -> Result<()> {
        self.0.run(
            "INSERT OR IGNORE INTO background VALUES (?, ?, ?, ?, ?, ?, NULL)",
            params![call.session_id, id, call.key, call.time, call.op, kind],
        )
    }

    /// Of those with this id, it ends the one that had started by `at`.
    pub fn set_ended(self, session_id: &SessionId, id: &JobId, at: Time) -> Result<()> {
        self.0.run(
            "UPDATE background SET ended = 'itself'
             WHERE session_id = ? AND id = ? AND started_at <= ? AND ended IS NULL",
            params![session_id, id, at],
        )
    }

    /// It is recorded even if the log has shown the end already, as it may a moment after a kill.
    pub fn set_stopped(self, work: &Background) -> Result<()> {
        self.0.run(
            "UPDATE background SET ended = 'stopped' WHERE session_id = ?1 AND id = ?2 AND
               started_at = (SELECT max(started_at) FROM background WHERE session_id = ?1 AND id = ?2)",
            params![work.session_id, work.id],
        )
    }

    /// Oldest first.
    pub fn running_for(self, op: OpKey) -> Result<Vec<Background>> {
        let sql = format!(
            "SELECT kind, id, session_id, coalesce(
               (SELECT brief FROM entries WHERE session_id = background.session_id AND key = call), '')
             FROM background WHERE op = ? AND {IS_RUNNING} ORDER BY started_at"
        );
        self.0.rows(&sql, [op], |row| {
            let (kind, id, session_id, brief) = row.try_into()?;
            Ok(Background {
                kind,
                id,
                session_id,
                brief,
            })
        })
    }

    /// The ops that have any still running.
    pub fn owners(self) -> Result<Vec<OpKey>> {
        let sql = format!(
            "SELECT DISTINCT op FROM background INDEXED BY running_background WHERE {IS_RUNNING}"
        );
        self.0.values(&sql, [])
    }

    /// Whether any of an op's has not ended by itself.
    pub fn any_left_by(self, op: OpKey) -> Result<bool> {
        self.0.exists(
            "SELECT 1 FROM background WHERE op = ? AND ended IS NOT 'itself'",
            [op],
        )
    }
}
