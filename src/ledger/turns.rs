//! Turns, and which op each background subagent works for.

use std::time::Duration;

use rusqlite::params;

use super::{
    Result,
    sql::{Json, Sql, json_in},
    stored::StoredEnding,
};
use crate::{
    lifecycle::{OpKey, TurnKey, settle::TurnRecord},
    model::{SessionId, Time, log::Ending},
};

const THIS_TURN: &str = "session_id = ?1 AND started_at = ?2 AND number = ?3";

pub struct StoredTurn {
    pub session_id: SessionId,
    pub key: TurnKey,
    pub op: Option<OpKey>,
}

#[derive(Clone, Copy)]
pub struct Turns<'a>(pub(super) Sql<'a>);

impl Turns<'_> {
    pub fn insert(self, session_id: &SessionId, turn: TurnKey) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO turns (session_id, started_at, number) VALUES (?, ?, ?)";
        self.0
            .run(sql, params![session_id, turn.started_at, turn.number])
    }

    pub fn remove(self, session_id: &SessionId, turn: TurnKey) -> Result<()> {
        let sql = format!("DELETE FROM turns WHERE {THIS_TURN}");
        self.0
            .run(&sql, params![session_id, turn.started_at, turn.number])
    }

    pub fn assign(self, session_id: &SessionId, turn: TurnKey, op: OpKey) -> Result<()> {
        let sql = format!("UPDATE turns SET op = ?4 WHERE {THIS_TURN}");
        self.0
            .run(&sql, params![session_id, turn.started_at, turn.number, op])
    }

    pub fn end(
        self,
        session_id: &SessionId,
        turn: TurnKey,
        at: Time,
        ending: Ending,
    ) -> Result<()> {
        let sql = format!("UPDATE turns SET ended_at = ?4, ending = ?5 WHERE {THIS_TURN}");
        let ending = Json(StoredEnding::from(ending));
        self.0.run(
            &sql,
            params![session_id, turn.started_at, turn.number, at, ending],
        )
    }

    /// Closes a session's open turns from before `before`, at the last event read. Returns whether
    /// there were any.
    pub fn interrupt(self, session_id: &SessionId, before: Time) -> Result<bool> {
        self.0.changes(
            "UPDATE turns INDEXED BY open_turns SET ending = ?3, ended_at = max(started_at,
               min(?2, coalesce((SELECT mark_time FROM sessions WHERE session_id = ?1), 0)))
             WHERE session_id = ?1 AND ended_at IS NULL AND started_at < ?2",
            params![session_id, before, Json(StoredEnding::Interrupted)],
        )
    }

    pub fn op_of(self, session_id: &SessionId, turn: TurnKey) -> Result<Option<OpKey>> {
        let sql = format!("SELECT op FROM turns WHERE {THIS_TURN}");
        self.0
            .value(&sql, params![session_id, turn.started_at, turn.number])
    }

    /// Of the session's last turn that began by `at`.
    pub fn op_at(self, session_id: &SessionId, at: Time) -> Result<Option<OpKey>> {
        self.0.value(
            "SELECT op FROM turns WHERE session_id = ? AND started_at <= ? AND op IS NOT NULL
             ORDER BY started_at DESC LIMIT 1",
            params![session_id, at],
        )
    }

    /// Of the turn in which a step was taken. After a crash, dsh may use a turn's number again.
    pub fn op_of_step(
        self,
        session_id: &SessionId,
        number: Option<i64>,
        at: Time,
    ) -> Result<Option<OpKey>> {
        self.0.value(
            "SELECT op FROM turns WHERE session_id = ?1 AND started_at <= ?3
               AND number = coalesce(?2, number) ORDER BY started_at DESC LIMIT 1",
            params![session_id, number, at],
        )
    }

    /// Whether the session, or one that it descends from, has the turn.
    pub fn is_in_lineage(self, session_id: &SessionId, turn: TurnKey) -> Result<bool> {
        self.0.exists(
            "WITH RECURSIVE line(id) AS
               (VALUES (?1) UNION SELECT parent_id FROM sessions JOIN line ON session_id = id)
             SELECT 1 FROM line JOIN turns ON session_id = id AND started_at = ?2 AND number = ?3",
            params![session_id, turn.started_at, turn.number],
        )
    }

    /// The latest `limit` turns that ran at some time from `from` to `to`, in the session and in
    /// those that it descends from. Oldest first.
    pub fn in_lineage(
        self,
        session_id: &SessionId,
        from: Time,
        to: Time,
        limit: u32,
    ) -> Result<Vec<StoredTurn>> {
        let sql = "WITH RECURSIVE line(id) AS
               (VALUES (?1) UNION SELECT parent_id FROM sessions JOIN line ON session_id = id)
             SELECT session_id, started_at, number, op FROM line CROSS JOIN turns ON session_id = id
             WHERE coalesce(ended_at, ?2) >= ?2 AND started_at <= ?3
             ORDER BY started_at DESC, number DESC LIMIT ?4";
        let mut turns = self
            .0
            .rows(sql, params![session_id, from, to, limit], |row| {
                let (session_id, started_at, number, op) = row.try_into()?;
                let key = TurnKey { started_at, number };
                Ok(StoredTurn {
                    session_id,
                    key,
                    op,
                })
            })?;
        turns.reverse();
        Ok(turns)
    }

    /// When each of an op's turns in a session began, in order.
    pub fn starts_of(self, op: OpKey, session_id: &SessionId) -> Result<Vec<Time>> {
        let sql = "SELECT started_at FROM turns INDEXED BY turns_by_op
             WHERE op = ? AND session_id = ? ORDER BY started_at";
        self.0.values(sql, params![op, session_id])
    }

    /// The session's own turns that have an op, oldest first.
    pub fn owners_in(self, session_id: &SessionId) -> Result<Vec<(TurnKey, OpKey)>> {
        let sql = "SELECT started_at, number, op FROM turns
             WHERE session_id = ? AND op IS NOT NULL ORDER BY started_at, number";
        self.0.rows(sql, [session_id], |row| {
            let (started_at, number, op) = row.try_into()?;
            Ok((TurnKey { started_at, number }, op))
        })
    }

    pub fn any_in(self, session_id: &SessionId) -> Result<bool> {
        self.0
            .exists("SELECT 1 FROM turns WHERE session_id = ?", [session_id])
    }

    pub fn next_start(self, session_id: &SessionId, after: Time) -> Result<Option<Time>> {
        let sql = "SELECT min(started_at) FROM turns WHERE session_id = ? AND started_at > ?";
        self.0.value(sql, params![session_id, after])
    }

    /// When the session's latest finished turn began.
    pub fn last_finished(self, session_id: &SessionId) -> Result<Option<Time>> {
        self.0.value(
            "SELECT started_at FROM turns WHERE session_id = ? AND ended_at IS NOT NULL
             ORDER BY started_at DESC LIMIT 1",
            [session_id],
        )
    }

    /// Every turn that has not ended, by its session and its op.
    pub fn open(self) -> Result<Vec<(SessionId, Option<OpKey>)>> {
        let sql = "SELECT session_id, op FROM turns INDEXED BY open_turns WHERE ended_at IS NULL";
        self.0.rows(sql, [], |row| row.try_into())
    }

    pub fn has_open(self, op: OpKey) -> Result<bool> {
        let sql = "SELECT 1 FROM turns INDEXED BY open_turns WHERE ended_at IS NULL AND op = ?";
        self.0.exists(sql, [op])
    }

    /// How long a session was in turns of ops that were not delegated, within a span.
    pub fn time_of_people(self, session_id: &SessionId, from: Time, to: Time) -> Result<Duration> {
        let milliseconds = self.0.count(
            "SELECT sum(max(0, min(coalesce(ended_at, ?3), ?3) - max(started_at, ?2))) FROM turns
             WHERE session_id = ?1 AND started_at < ?3 AND started_at >= coalesce((
                 SELECT max(started_at) FROM turns WHERE session_id = ?1 AND started_at <= ?2), ?2)
               AND NOT EXISTS (SELECT 1 FROM orders WHERE orders.op = turns.op) AND op IS NOT NULL",
            params![session_id, from, to],
        )?;
        Ok(Duration::from_millis(milliseconds.unsigned_abs()))
    }

    /// The sessions in which the op has had a turn.
    pub fn sessions_of(self, op: OpKey) -> Result<Vec<SessionId>> {
        self.0
            .values("SELECT DISTINCT session_id FROM turns WHERE op = ?", [op])
    }

    /// Oldest first. `own_session` is the op's, and any other is a subagent.
    pub fn of(self, op: OpKey, own_session: &SessionId) -> Result<Vec<TurnRecord>> {
        let sql = "SELECT session_id <> ?2 AS by_subagent, started_at, ended_at, ending,
              (SELECT max(heard_at) FROM delegations WHERE child_id = session_id) AS heard_at
            FROM turns WHERE op = ?1 ORDER BY started_at, number";
        self.0.rows(sql, params![op, own_session], |row| {
            let ended_at: Option<Time> = row.get("ended_at")?;
            let ending = json_in::<StoredEnding>(row, "ending")?.map(Ending::from);
            Ok(TurnRecord {
                by_subagent: row.get("by_subagent")?,
                heard_at: row.get("heard_at")?,
                started_at: row.get("started_at")?,
                end: ended_at.zip(ending),
            })
        })
    }

    pub fn delegate(self, child: &SessionId, since: Time, op: OpKey) -> Result<()> {
        self.0.run(
            "INSERT OR IGNORE INTO delegations VALUES (?, ?, ?, 0)",
            params![child, since, op],
        )
    }

    pub fn delegated_op(self, child: &SessionId, at: Time) -> Result<Option<OpKey>> {
        let sql = "SELECT op FROM delegations WHERE child_id = ? AND since <= ? ORDER BY since DESC LIMIT 1";
        self.0.value(sql, params![child, at])
    }

    pub fn set_heard(self, child: &SessionId, at: Time) -> Result<()> {
        let sql = "UPDATE delegations SET heard_at = max(heard_at, ?) WHERE child_id = ?";
        self.0.run(sql, params![at, child])
    }

    pub fn set_workflow_heard(self, op: OpKey, since: Time, at: Time) -> Result<()> {
        let sql = "UPDATE delegations SET heard_at = max(heard_at, ?) WHERE op = ? AND since = ?";
        self.0.run(sql, params![at, op, since])
    }

    /// Whether a subagent was given work for the op, and has begun no turn for it.
    pub fn has_unstarted_subagent(self, op: OpKey) -> Result<bool> {
        self.0.exists(
            "SELECT 1 FROM delegations WHERE op = ?1
             AND NOT EXISTS (SELECT 1 FROM turns WHERE session_id = child_id AND +op = ?1)",
            [op],
        )
    }
}
