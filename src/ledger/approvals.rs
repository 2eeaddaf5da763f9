//! Approvals and questions, from dsh's asking to the outcome in its log.

use rusqlite::{Row, params};
use serde_json::json;

use super::{
    Db, Result,
    reader::OpenCall,
    sql::{Json, json_in},
};
use crate::{
    dsh::{Ask, Subject},
    model::{Approval, Decision, NoticeType, Outcome, Question, Time},
};

const SELECT: &str = "SELECT approvals.*, op_id, coalesce(sessions.cwd, ops.cwd) AS cwd
    FROM approvals LEFT JOIN ops ON ops.no = op LEFT JOIN sessions ON sessions.session_id = approvals.session_id
    WHERE ticket IS NOT NULL";

/// Who decided, when it was not through the gateway.
const IN_DSH: &str = "web";

/// The result of trying to be the one who answers.
pub enum Claim {
    Won { ticket: String },
    Decided,
}

fn approval_in(row: &Row) -> Result<Approval> {
    Ok(Approval {
        approval_id: row.get("approval_id")?,
        kind: row.get("kind")?,
        op_id: row.get("op_id")?,
        session_id: row.get("session_id")?,
        cwd: row.get("cwd")?,
        tool_name: row.get("tool_name")?,
        args: json_in(row, "args")?.unwrap_or_default(),
        reason: row.get("reason")?,
        questions: json_in(row, "questions")?,
        requested_at: row.get("requested_at")?,
        expires_at: row.get("expires_at")?,
        outcome: row.get("outcome")?,
        decided_by: row.get("decided_by")?,
    })
}

impl Db<'_> {
    pub fn approval(&self, id: &str) -> Result<Option<Approval>> {
        self.row(&format!("{SELECT} AND approval_id = ?"), [id], approval_in)
    }

    /// Oldest first.
    pub fn pending_approvals(&self) -> Result<Vec<Approval>> {
        let sql = SELECT.replacen(
            "FROM approvals",
            "FROM approvals INDEXED BY open_approvals",
            1,
        );
        self.rows(
            &format!("{sql} AND outcome IS NULL ORDER BY requested_at"),
            [],
            approval_in,
        )
    }

    pub(super) fn approvals_pending_for(&self, op: i64) -> Result<Vec<Approval>> {
        self.rows(
            &format!("{SELECT} AND outcome IS NULL AND op = ? ORDER BY requested_at"),
            [op],
            approval_in,
        )
    }

    /// Makes what dsh asks pending and publishes it, once. Returns false if the log, as far as it has been read, has
    /// nothing that waits for it.
    pub fn ask(&self, ask: &Ask) -> Result<bool> {
        if self.exists("SELECT 1 FROM approvals WHERE ticket = ?", [&ask.ticket])? {
            return Ok(true);
        }
        let id = match &ask.subject {
            Subject::Approval { call_id } => self.value::<String>(
                "SELECT approval_id FROM approvals INDEXED BY open_approvals
                 WHERE session_id = ? AND outcome IS NULL AND ticket IS NULL AND call_id IS ? ORDER BY requested_at",
                params![ask.session_id, call_id],
            )?,
            Subject::Questions(questions) => self.add_question(ask, questions)?,
        };
        let Some(id) = id else { return Ok(false) };
        self.run(
            "UPDATE approvals SET ticket = ?, expires_at = ? + (SELECT approval_timeout_ms FROM orders WHERE op = approvals.op)
             WHERE approval_id = ?",
            params![ask.ticket, Time::now(), id],
        )?;
        self.tell_of(&id, NoticeType::ApprovalRequested, Time::now())
            .map(|_| true)
    }

    /// dsh does not say which call asks. It is the open one with these questions, or else, as when a plan is put up
    /// for review, the latest that has none of its own.
    fn add_question(&self, ask: &Ask, questions: &[Question]) -> Result<Option<String>> {
        let reading = self.reading(&ask.session_id)?;
        let mut asker = None;
        for OpenCall { call_id, key, .. } in reading.open_calls() {
            let args = self.call_args(&ask.session_id, key)?;
            let matches = args["questions"][0]["question"].as_str()
                == questions.first().map(|it| it.question.as_str());
            if matches || args["questions"].is_null() {
                asker = Some((call_id, key, args));
            }
            if matches {
                break;
            }
        }
        let Some((call_id, key, args)) = asker else {
            return Ok(None);
        };
        self.run(
            "INSERT INTO approvals (approval_id, kind, op, session_id, call_id, tool_name, args, questions, requested_at)
             SELECT ?, 'question', op, session_id, ?, tool_name, ?, ?, time FROM entries WHERE session_id = ? AND key = ?",
            params![ask.ticket, call_id, Json(args), Json(questions), ask.session_id, key],
        )?;
        Ok(Some(ask.ticket.clone()))
    }

    /// Notes the decision that is about to be sent, so that the outcome can be credited even after a restart.
    pub fn claim_approval(&self, id: &str, decision: &Decision, by: &str) -> Result<Claim> {
        let sql = "UPDATE approvals SET claim = ?, claimed_by = ? WHERE approval_id = ? AND outcome IS NULL RETURNING ticket";
        Ok(self
            .value(sql, params![Json(decision), by, id])?
            .map_or(Claim::Decided, |ticket| Claim::Won { ticket }))
    }

    /// Takes back a claim that dsh turned down.
    pub fn withdraw_claim(&self, id: &str) -> Result<()> {
        self.run(
            "UPDATE approvals SET claim = NULL, claimed_by = NULL WHERE approval_id = ?",
            [id],
        )
        .map(drop)
    }

    /// Records the outcome in dsh's log. `logged` is a question's answers, where the log shows them.
    pub(super) fn resolve_approval(
        &self,
        id: &str,
        outcome: Outcome,
        logged: Option<Decision>,
        at: Time,
    ) -> Result<()> {
        let open = self.row(
            "SELECT claim, claimed_by FROM approvals WHERE approval_id = ? AND outcome IS NULL",
            [id],
            |row| {
                Ok(json_in::<Decision>(row, "claim")?
                    .zip(row.get::<_, Option<String>>("claimed_by")?))
            },
        )?;
        let Some(claim) = open else { return Ok(()) };
        let counted = |claim: &Decision| match claim.outcome {
            Some(verdict) => Outcome::from(verdict) == outcome,
            None => logged.as_ref().is_none_or(|logged| logged == claim),
        };
        let decided_by = match (outcome, claim) {
            (Outcome::Cancelled | Outcome::Unavailable, _) => None,
            (_, Some((claim, by))) if counted(&claim) => Some(by),
            _ => Some(IN_DSH.to_owned()),
        };
        let sql = "UPDATE approvals SET outcome = ?, decided_at = ?, decided_by = ? WHERE approval_id = ?";
        self.run(sql, params![outcome, at, decided_by, id])?;
        match (
            self.tell_of(id, NoticeType::ApprovalResolved, at)?,
            decided_by,
        ) {
            (
                Some(Approval {
                    tool_name,
                    args,
                    op_id,
                    ..
                }),
                Some(by),
            ) => {
                let detail =
                    json!({"approvalId": id, "opId": op_id, "toolName": tool_name, "args": args});
                self.audit(&format!("approval.{outcome}"), &by, &detail.to_string())
            }
            _ => Ok(()),
        }
    }

    /// dsh forgets what a turn asked when the turn ends, and after a crash does not log that.
    pub(super) fn cancel_approvals(&self, session_id: &str, before: Time) -> Result<()> {
        let sql = "SELECT approval_id FROM approvals WHERE session_id = ? AND outcome IS NULL AND requested_at < ?";
        let open = self.values::<String>(sql, params![session_id, before])?;
        open.iter().try_for_each(|id| {
            self.resolve_approval(id, Outcome::Cancelled, None, before.min(Time::now()))
        })
    }

    /// Publishes an approval and adds it to its op's log, unless dsh never put it to its clients.
    fn tell_of(&self, id: &str, kind: NoticeType, at: Time) -> Result<Option<Approval>> {
        let Some(approval) = self.approval(id)? else {
            return Ok(None);
        };
        self.publish(kind, id, &approval)?;
        if let Some(op) = self.value("SELECT op FROM approvals WHERE approval_id = ?", [id])? {
            self.add_entry(
                op,
                &approval.session_id,
                &format!("{id}:{kind}"),
                at,
                kind.as_str(),
                &json!(approval),
            )?;
        }
        Ok(Some(approval))
    }
}
