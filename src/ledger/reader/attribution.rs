//! Decides which op a turn belongs to.

use rusqlite::params;
use serde_json::json;

use super::{Reader, Result};
use crate::{
    dsh::{Message, Origin},
    secret,
};

impl Reader<'_> {
    /// `known` is what an earlier reading of the same turn decided, which stands.
    pub(super) fn begin_attribution(&mut self, known: Option<i64>) -> Result<()> {
        if let Some(op) = known {
            return self.assign(op, true);
        }
        if !self.is_subagent {
            return Ok(());
        }
        // A subagent's first turn begins before its parent has logged starting it.
        let parents_turn =
            "SELECT op FROM turns WHERE session_id = ? AND started_at <= ? AND op IS NOT NULL
                            ORDER BY started_at DESC LIMIT 1";
        let op = match self.delegated_op(self.session_id)? {
            None => self
                .db
                .value(parents_turn, params![self.parent_id, self.now])?,
            delegated => delegated,
        };
        op.map_or(Ok(()), |op| self.assign(op, false))
    }

    /// A message is seen twice, as a turn claims it and as it enters the conversation.
    pub(super) fn message(&mut self, message: &Message) -> Result<()> {
        let Some(turn) = &self.state.turn else {
            return Ok(());
        };
        let Message { id, text, origin } = message;
        let open = !turn.op_is_final;
        match origin {
            Origin::Injected => return Ok(()),
            Origin::Job(job) => {
                return self
                    .state
                    .jobs
                    .remove(job)
                    .filter(|_| open)
                    .map_or(Ok(()), |op| self.assign(op, false));
            }
            Origin::Agent(sender) if self.parent_id.as_ref() == Some(sender) => {
                if text.is_empty() {
                    return Ok(());
                }
            }
            Origin::Agent(sender) => {
                self.db.run(
                    "UPDATE delegations SET heard_at = max(heard_at, ?) WHERE child_id = ?",
                    params![self.now, sender],
                )?;
                let woken_for = self.delegated_op(sender)?.filter(|_| open);
                return woken_for.map_or(Ok(()), |op| self.assign(op, false));
            }
            _ if self.parent_id.is_some() && self.is_anothers(id)? => return self.disown_turn(),
            _ if self.is_subagent || !open => {}
            Origin::Goal(goal) => {
                let op = match &self.state.goal {
                    Some((id, op)) if id == goal && self.db.is_running(*op)? => *op,
                    _ => self.open_op(id, text, None)?,
                };
                self.assign(op, true)?;
                self.goal_changed(goal, true)?;
            }
            Origin::Prompt(request_id) => {
                let op = self.open_op(id, text, request_id.as_deref())?;
                self.assign(op, true)?;
            }
            Origin::Retry => {
                let task = self
                    .db
                    .value::<String>("SELECT task FROM ops WHERE no = ?", [self.state.last_op])?;
                let op = self.open_op(id, &task.unwrap_or_default(), None)?;
                return self.assign(op, true);
            }
            Origin::Schedule => {
                let op = self.open_op(id, text, None)?;
                self.assign(op, true)?;
            }
        }
        if matches!(origin, Origin::Prompt(_)) {
            self.index(id, text)?;
        }
        self.entry(id, "prompt", json!({"text": text}))
    }

    fn is_anothers(&self, message_id: &str) -> Result<bool> {
        self.db.exists(
            "SELECT 1 FROM ops WHERE message_id = ? AND session_id <> ?",
            [message_id, self.session_id],
        )
    }

    /// The turn is inherited after all: from a session that is gone, and through a sibling fork that has counted it.
    fn disown_turn(&mut self) -> Result<()> {
        let Some(turn) = &mut self.state.turn else {
            return Ok(());
        };
        (turn.inherited, turn.open_request) = (true, None);
        let sql = "DELETE FROM turns WHERE session_id = ? AND started_at = ? AND number = ?";
        self.db
            .run(sql, params![self.session_id, turn.started_at, turn.number])
            .map(drop)
    }

    /// A goal that a turn sets up belongs to that turn's op; one that a command sets up waits for its first round.
    pub(super) fn goal_changed(&mut self, id: &str, active: bool) -> Result<()> {
        let former = self.state.goal.take();
        let continued = former
            .as_ref()
            .filter(|(former, _)| former == id)
            .map(|(_, op)| *op);
        let op = self.state.current_op().or(continued).filter(|_| active);
        self.db.run(
            "UPDATE ops SET goal_active = (no IS ?1) WHERE no IN (?1, ?2)",
            [op, former.map(|(_, op)| op)],
        )?;
        self.state.goal = op.map(|op| (id.to_owned(), op));
        Ok(())
    }

    /// The op of the turn under way. A turn that nothing accounts for, such as one that a plugin starts,
    /// continues the op before it.
    pub(super) fn op(&mut self) -> Result<Option<i64>> {
        let Some(turn) = &self.state.turn else {
            return Ok(None);
        };
        if turn.op.is_none() {
            let op = match self.state.last_op {
                Some(op) => op,
                None => self.open_op(&turn.key(self.session_id), "", None)?,
            };
            self.assign(op, false)?;
        }
        Ok(self.state.current_op())
    }

    /// From this turn on, `child` works for this turn's op.
    pub(super) fn delegate(&mut self, child: &str) -> Result<()> {
        let op = self.op()?;
        let Some(turn) = &self.state.turn else {
            return Ok(());
        };
        self.db
            .run(
                "INSERT OR IGNORE INTO delegations VALUES (?, ?, ?, 0)",
                params![child, turn.started_at, op],
            )
            .map(drop)
    }

    pub(super) fn delegated_op(&self, child: &str) -> Result<Option<i64>> {
        let sql = "SELECT op FROM delegations WHERE child_id = ? AND since <= ? ORDER BY since DESC LIMIT 1";
        self.db.value(sql, params![child, self.now])
    }

    fn assign(&mut self, op: i64, is_final: bool) -> Result<()> {
        let Some(turn) = &mut self.state.turn else {
            return Ok(());
        };
        (turn.op, turn.op_is_final, self.state.last_op) = (Some(op), is_final, Some(op));
        let sql = "UPDATE turns SET op = ? WHERE session_id = ? AND started_at = ? AND number = ?";
        self.db
            .run(
                sql,
                params![op, self.session_id, turn.started_at, turn.number],
            )
            .map(drop)
    }

    /// The op that a message starts: one that we sent, one that was imported, or a new one.
    fn open_op(&self, message_id: &str, task: &str, request_id: Option<&str>) -> Result<i64> {
        let (db, session_id) = (self.db, self.session_id);
        let known = "SELECT no FROM ops WHERE message_id = ?1
                     UNION ALL SELECT no FROM ops WHERE op_id = ?2 AND session_id = ?3";
        let op = match db.value(known, params![message_id, request_id, session_id])? {
            None => db.adopt_imported_op(session_id, task, self.now)?,
            known => known,
        };
        if let Some(op) = op {
            db.run(
                "UPDATE ops SET message_id = ? WHERE no = ? AND message_id IS NULL",
                params![message_id, op],
            )?;
            return Ok(op);
        }
        db.run(
            "INSERT INTO ops (op_id, session_id, message_id, task, cwd, caller, started_at) VALUES (?, ?, ?, ?, ?, 'web', ?)",
            params![secret::new_id("op"), session_id, message_id, task, self.state.folder.as_ref().or(self.cwd.as_ref()), self.now],
        )?;
        Ok(db.sql.last_insert_rowid())
    }
}
