//! Delegated ops before and while they run: the queue, their limits, and stopping them.

use rusqlite::params;

use super::{Db, Result, sql::Json};
use crate::{
    dsh::{Selection, Session},
    model::{Money, OpStatus, PermissionMode, StopReason, Time},
    secret,
    tariff::in_beijing,
};

pub struct NewOrder {
    pub session_id: String,
    pub cwd: String,
    /// Whether the session becomes its folder's current one.
    pub make_current: bool,
    pub task: String,
    pub caller: String,
    pub selection: Option<Selection>,
    pub permission_mode: PermissionMode,
    pub timeout_ms: i64,
    pub approval_timeout_ms: Option<i64>,
    pub max_cost: Option<Money>,
    pub idempotency_key: Option<String>,
    pub request_digest: String,
}

/// A queued op whose turn it is.
pub struct Queued {
    pub op: i64,
    pub op_id: String,
    pub session_id: String,
    pub cwd: String,
    pub task: String,
    pub selection: Option<Selection>,
    pub permission_mode: PermissionMode,
}

/// A delegated op that has not ended and has not been told to.
pub struct Order {
    pub op: i64,
    /// Once its prompt has gone to dsh.
    pub sent_to: Option<String>,
    pub timeout_ms: i64,
    /// Since it was sent, less the waits for a decision.
    pub worked_ms: i64,
    pub max_cost: Option<Money>,
    pub cost: Money,
    pub has_unpriced: bool,
}

/// What is left to stop of an op.
pub struct Stopping {
    pub op: i64,
    pub op_id: String,
    /// The sessions that are in a turn of this op, its own first.
    pub working: Vec<Session>,
    /// Its session and its prompt's message id, if that waits in dsh's own queue.
    pub in_dsh_queue: Option<(String, String)>,
}

impl Db<'_> {
    /// The op that an idempotency key made, and the digest of the request that it came with.
    pub fn order_by_key(&self, key: &str) -> Result<Option<(i64, String)>> {
        self.row(
            "SELECT op, request_digest FROM orders WHERE idempotency_key = ?",
            [key],
            |row| row.try_into(),
        )
    }

    pub fn current_session(&self, project: &str) -> Result<Option<String>> {
        self.value(
            "SELECT session_id FROM current_sessions WHERE project = ?",
            [project],
        )
    }

    pub fn add_order(&self, order: &NewOrder) -> Result<i64> {
        let NewOrder {
            session_id,
            cwd,
            task,
            caller,
            selection,
            ..
        } = order;
        self.run(
            "INSERT INTO ops (op_id, session_id, task, cwd, caller, model, started_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
            params![
                secret::new_id("op"),
                session_id,
                task,
                cwd,
                caller,
                selection.as_ref().map(|selection| &selection.model),
                Time::now()
            ],
        )?;
        let op = self.sql.last_insert_rowid();
        let NewOrder {
            permission_mode,
            timeout_ms,
            approval_timeout_ms,
            max_cost,
            idempotency_key,
            request_digest,
            ..
        } = order;
        self.run(
            "INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, NULL)",
            params![
                op,
                Json(selection),
                permission_mode,
                timeout_ms,
                approval_timeout_ms,
                max_cost,
                idempotency_key,
                request_digest
            ],
        )?;
        self.add_session(&Session {
            id: session_id.clone(),
            cwd: Some(cwd.clone()),
            ..Session::default()
        })?;
        if order.make_current {
            self.run(
                "REPLACE INTO current_sessions VALUES (?, ?)",
                [cwd, session_id],
            )?;
        }
        Ok(op)
    }

    /// For each idle session, the first op in its queue.
    pub fn next_in_queues(&self) -> Result<Vec<Queued>> {
        self.rows(
            "SELECT no, op_id, session_id, cwd, task, selection, permission_mode FROM ops AS this JOIN orders ON op = no
             WHERE status = 'running' AND sent_at IS NULL
               AND NOT EXISTS (SELECT 1 FROM turns INDEXED BY open_turns WHERE session_id = this.session_id AND ended_at IS NULL)
               AND NOT EXISTS (SELECT 1 FROM ops AS other INDEXED BY ops_by_status WHERE status = 'running'
                               AND session_id = this.session_id AND (other.no < this.no OR message_id IS NOT NULL))",
            [],
            |row| {
                let (op, op_id, session_id, cwd, task, Json(selection), permission_mode) = row.try_into()?;
                Ok(Queued { op, op_id, session_id, cwd, task, selection, permission_mode })
            },
        )
    }

    /// Returns false if the op was cancelled meanwhile. Once this is on disk the prompt is sent at most once.
    pub fn mark_sent(&self, op: i64) -> Result<bool> {
        Ok(self.is_running(op)?
            && self.run(
                "UPDATE orders SET sent_at = ? WHERE op = ? AND sent_at IS NULL",
                params![Time::now(), op],
            )?)
    }

    pub fn set_elevated(&self, op: i64, elevated: bool) -> Result<()> {
        self.run(
            "UPDATE orders SET elevated = ? WHERE op = ?",
            params![elevated, op],
        )
        .map(drop)
    }

    /// Ops that have ended and left full access on their sessions.
    pub fn left_elevated(&self) -> Result<Vec<(i64, String)>> {
        let sql = "SELECT op, session_id FROM orders INDEXED BY elevated_orders CROSS JOIN ops ON no = op WHERE elevated AND status <> 'running'";
        self.rows(sql, [], |row| row.try_into())
    }

    pub fn orders(&self) -> Result<Vec<Order>> {
        let sql = "SELECT no, timeout_ms, max_cost, sent_at, session_id FROM ops JOIN orders ON op = no WHERE status = 'running' AND stopping IS NULL";
        self.rows(sql, [], |row| {
            let (op, timeout_ms, max_cost, sent_at, session_id): (_, _, _, Option<Time>, _) =
                row.try_into()?;
            let (usage, ..) = self.op_usage(op)?;
            let worked_ms = sent_at.map_or(Ok(0), |sent_at| self.worked_ms(op, sent_at))?;
            Ok(Order {
                op,
                sent_to: sent_at.map(|_| session_id),
                timeout_ms,
                worked_ms,
                max_cost,
                cost: usage.cost.unwrap_or_default(),
                has_unpriced: usage.unpriced_requests > 0,
            })
        })
    }

    /// Worked out from stored times alone, so a restart changes nothing. Waits can overlap.
    fn worked_ms(&self, op: i64, sent_at: Time) -> Result<i64> {
        let now = Time::now().0;
        let waits = "SELECT requested_at, coalesce(decided_at, ?) FROM approvals WHERE op = ? AND ticket IS NOT NULL ORDER BY 1";
        let (mut worked, mut since) = (0, sent_at.0);
        for (from, to) in self.rows(waits, [now, op], |row| <(i64, i64)>::try_from(row))? {
            worked += (from - since).max(0);
            since = since.max(to);
        }
        Ok(worked + (now - since).max(0))
    }

    /// What all but dsh's own UI has spent this Beijing day.
    pub fn delegated_spend_today(&self) -> Result<Money> {
        let sql =
            "SELECT sum(cost) FROM spend WHERE grouping = 'caller' AND key <> 'web' AND day = ?";
        Ok(self
            .value(sql, [in_beijing(Time::now()).date().to_string()])?
            .unwrap_or_default())
    }

    /// A queued op ends here and now; any other once dsh has stopped working on it. The first reason given stands.
    pub fn stop_op(&self, op: i64, reason: StopReason, why: &str) -> Result<()> {
        if self.exists(
            "SELECT 1 FROM orders WHERE op = ? AND sent_at IS NULL",
            [op],
        )? {
            return self.finish_op(op, OpStatus::Error, Some(reason), Some(why), Time::now());
        }
        let sql = "UPDATE ops SET stopping = ?, stopping_why = ? WHERE no = ? AND status = 'running' AND stopping IS NULL";
        self.run(sql, params![reason, why, op]).map(drop)
    }

    /// Ends an op whose prompt was taken back out of dsh's queue.
    pub fn finish_unqueued(&self, op: i64) -> Result<()> {
        let stop = self.row(
            "SELECT stopping, stopping_why FROM ops WHERE no = ? AND message_id IS NULL",
            [op],
            |row| row.try_into(),
        )?;
        let Some((reason, why)): Option<(_, String)> = stop else {
            return Ok(());
        };
        self.finish_op(op, OpStatus::Error, reason, Some(&why), Time::now())
    }

    pub fn ops_to_stop(&self) -> Result<Vec<Stopping>> {
        self.rows(
            "SELECT no, op_id, session_id FROM ops WHERE status = 'running' AND stopping IS NOT NULL
             UNION SELECT no, op_id, ops.session_id FROM turns INDEXED BY open_turns JOIN ops ON no = op
             WHERE turns.ended_at IS NULL AND stopping IS NOT NULL",
            [],
            |row| {
                let (op, op_id, session_id): (i64, String, String) = row.try_into()?;
                let open =
                    self.values::<String>("SELECT session_id FROM turns WHERE op = ? AND ended_at IS NULL", [op])?;
                let mut working =
                    open.iter().filter_map(|id| self.session(id).transpose()).collect::<Result<Vec<_>>>()?;
                working.sort_by_key(|session| session.is_subagent);
                let in_dsh_queue = self.queued_prompt(&session_id, &op_id)?.map(|message_id| (session_id, message_id));
                Ok(Stopping { op, op_id, working, in_dsh_queue })
            },
        )
    }
}
