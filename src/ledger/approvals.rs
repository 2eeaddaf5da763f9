//! Approvals and questions. One without a ticket is in dsh's log, but was put to nobody.

use rusqlite::{Row, params};
use serde_json::Value;

use super::{
    Result,
    sql::{Json, Sql, json_in},
};
use crate::{
    lifecycle::{
        LoggedApproval, OpKey, OpenCall,
        approval::{Claim, Credit},
        limits::Wait,
    },
    model::{
        Approval, ApprovalId, CallId, Decision, Limit, Outcome, Question, SessionId, Ticket, Time,
    },
    text,
};

const COLUMNS: &str = "approvals.*, op_id, coalesce(ops.cwd, sessions.cwd) AS cwd,
    substr(task, 1, 201) AS task, iif(decided_by = claimed_by, claim, NULL) AS decision,
    (SELECT project FROM folders WHERE folder = coalesce(ops.cwd, sessions.cwd)) AS project";
const TASK_CHARS: usize = 200;
const JOINS: &str = "LEFT JOIN ops ON ops.no = op
    LEFT JOIN sessions ON sessions.session_id = approvals.session_id WHERE ticket IS NOT NULL";

fn approval_in(row: &Row) -> Result<Approval> {
    let task: Option<String> = row.get("task")?;
    let project: Option<String> = row.get("project")?;
    Ok(Approval {
        task: task.map(|task| text::cut(&task, TASK_CHARS)),
        project: project.or(row.get("cwd")?),
        approval_id: row.get("approval_id")?,
        kind: row.get("kind")?,
        op_id: row.get("op_id")?,
        session_id: row.get("session_id")?,
        cwd: row.get("cwd")?,
        tool_name: row.get("tool_name")?,
        args: json_in(row, "args")?.unwrap_or_default(),
        reason: row.get("reason")?,
        questions: json_in(row, "questions")?,
        limits: json_in(row, "limits")?.unwrap_or_default(),
        requested_at: row.get("requested_at")?,
        expires_at: row.get("expires_at")?,
        outcome: row.get("outcome")?,
        decided_by: row.get("decided_by")?,
        decided_at: row.get("decided_at")?,
        decision: json_in(row, "decision")?,
    })
}

#[derive(Clone, Copy)]
pub struct Approvals<'a>(pub(super) Sql<'a>);

impl Approvals<'_> {
    pub fn get(self, id: &ApprovalId) -> Result<Option<Approval>> {
        let sql = format!("SELECT {COLUMNS} FROM approvals {JOINS} AND approval_id = ?");
        self.0.row(&sql, [id], approval_in)
    }

    /// Oldest first.
    pub fn pending(self) -> Result<Vec<Approval>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM approvals INDEXED BY open_approvals {JOINS}
             AND outcome IS NULL AND granted_by IS NULL ORDER BY requested_at"
        );
        self.0.rows(&sql, [], approval_in)
    }

    pub fn pending_for(self, op: OpKey) -> Result<Vec<Approval>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM approvals {JOINS}
             AND outcome IS NULL AND granted_by IS NULL AND op = ? ORDER BY requested_at"
        );
        self.0.rows(&sql, [op], approval_in)
    }

    /// Decided or not, oldest first.
    pub fn of_op(self, op: OpKey) -> Result<Vec<Approval>> {
        let sql =
            format!("SELECT {COLUMNS} FROM approvals {JOINS} AND op = ? ORDER BY requested_at");
        self.0.rows(&sql, [op], approval_in)
    }

    /// Those of an op that were allowed for the whole op.
    pub fn grants_of(self, op: OpKey) -> Result<Vec<Approval>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM approvals {JOINS} AND op = ? AND outcome = 'allowed-once'
             AND claim ->> 'outcome' = 'allowed-for-op' AND decided_by = claimed_by"
        );
        self.0.rows(&sql, [op], approval_in)
    }

    pub fn decided_in(self, op: OpKey, by: &str) -> Result<Vec<Approval>> {
        let sql = format!("SELECT {COLUMNS} FROM approvals {JOINS} AND op = ? AND decided_by = ?");
        self.0.rows(&sql, params![op, by], approval_in)
    }

    pub fn set_granted(self, id: &ApprovalId, by: &str) -> Result<()> {
        self.0.run(
            "UPDATE approvals SET granted_by = ? WHERE approval_id = ?",
            params![by, id],
        )
    }

    /// Those that dsh has yet to hear of, and who granted each.
    pub fn granted(self) -> Result<Vec<(ApprovalId, String)>> {
        let sql = "SELECT approval_id, granted_by FROM approvals INDEXED BY open_approvals
             WHERE outcome IS NULL AND granted_by IS NOT NULL";
        self.0.rows(sql, [], |row| row.try_into())
    }

    pub fn op_of(self, id: &ApprovalId) -> Result<Option<OpKey>> {
        self.0
            .value("SELECT op FROM approvals WHERE approval_id = ?", [id])
    }

    /// An op's waits for decisions, in order.
    pub fn waits_of(self, op: OpKey) -> Result<Vec<Wait>> {
        let sql = "SELECT requested_at, decided_at FROM approvals WHERE op = ? AND ticket IS NOT NULL AND granted_by IS NULL ORDER BY 1";
        self.0.rows(sql, [op], |row| row.try_into())
    }

    /// Gives more time to those of an op that were pending at `from`.
    pub fn put_off(self, op: OpKey, from: Time, span: std::time::Duration) -> Result<()> {
        self.0.run(
            "UPDATE approvals SET expires_at = expires_at + ?3
             WHERE op = ?1 AND outcome IS NULL AND requested_at <= ?2",
            params![op, from, span.as_millis() as i64],
        )
    }

    pub fn set_back(self, op: OpKey, span: std::time::Duration) -> Result<()> {
        self.0.run(
            "UPDATE approvals SET requested_at = requested_at - ?2, decided_at = decided_at - ?2,
               expires_at = expires_at - ?2 WHERE op = ?1",
            params![op, span.as_millis() as i64],
        )
    }

    /// A few of them.
    pub fn beginning_with(self, start: &str) -> Result<Vec<ApprovalId>> {
        let sql = "SELECT approval_id FROM approvals
             WHERE ?1 <> '' AND approval_id BETWEEN ?1 AND ?1 || char(0x10ffff) LIMIT 5";
        self.0.values(sql, [start])
    }

    pub fn insert_logged(
        self,
        session_id: &SessionId,
        approval: &LoggedApproval,
        at: Time,
    ) -> Result<()> {
        let LoggedApproval {
            id,
            op,
            call_id,
            tool_name,
            args,
            reason,
        } = approval;
        self.0.run(
            "INSERT OR IGNORE INTO approvals
               (approval_id, kind, op, session_id, call_id, tool_name, args, reason, requested_at)
             VALUES (?, 'approval', ?, ?, ?, ?, ?, ?, ?)",
            params![
                id,
                op,
                session_id,
                call_id,
                tool_name,
                Json(args),
                reason,
                at
            ],
        )
    }

    /// The question takes its op, its tool and its time from the call that asks.
    pub fn insert_question(
        self,
        id: &ApprovalId,
        session_id: &SessionId,
        (call, args): (&OpenCall, &Value),
        questions: &[Question],
    ) -> Result<()> {
        self.0.run(
            "INSERT INTO approvals
               (approval_id, kind, op, session_id, call_id, tool_name, args, questions, requested_at)
             SELECT ?, 'question', op, session_id, ?, tool_name, ?, ?, time
             FROM entries WHERE session_id = ? AND key = ?",
            params![id, call.call_id, Json(args), Json(questions), session_id, call.key],
        )
    }

    /// dsh knows nothing of it, so its id serves as its ticket.
    pub fn insert_budget_question(
        self,
        id: &ApprovalId,
        op: OpKey,
        limits: &[Limit],
        at: Time,
    ) -> Result<()> {
        self.0.run(
            "INSERT INTO approvals (approval_id, ticket, kind, op, session_id, limits, requested_at)
             SELECT ?1, ?1, 'budget', no, session_id, ?3, ?4 FROM ops WHERE no = ?2",
            params![id, op, Json(limits), at],
        )
    }

    /// Every question at a budget that waits, with its op.
    pub fn open_budget_questions(self) -> Result<Vec<(ApprovalId, OpKey)>> {
        let sql = "SELECT approval_id, op FROM approvals INDEXED BY open_approvals
             WHERE outcome IS NULL AND kind = 'budget'";
        self.0.rows(sql, [], |row| row.try_into())
    }

    /// The limits that a session's ops were allowed to go past.
    pub fn passed_limits(self, session_id: &SessionId) -> Result<Vec<(OpKey, Vec<Limit>)>> {
        let sql = "SELECT op, limits FROM approvals
             WHERE kind = 'budget' AND session_id = ? AND outcome = 'allowed-once'";
        self.0.rows(sql, [session_id], |row| {
            let (op, Json(limits)) = row.try_into()?;
            Ok((op, limits))
        })
    }

    pub fn has_ticket(self, ticket: &Ticket) -> Result<bool> {
        self.0
            .exists("SELECT 1 FROM approvals WHERE ticket = ?", [ticket])
    }

    /// The oldest open approval of a call that has no ticket yet.
    pub fn awaiting_ticket(
        self,
        session_id: &SessionId,
        call_id: Option<&CallId>,
    ) -> Result<Option<ApprovalId>> {
        self.0.value(
            "SELECT approval_id FROM approvals INDEXED BY open_approvals
             WHERE session_id = ? AND outcome IS NULL AND ticket IS NULL AND call_id IS ?
             ORDER BY requested_at",
            params![session_id, call_id],
        )
    }

    pub fn set_ticket(
        self,
        id: &ApprovalId,
        ticket: &Ticket,
        expires_at: Option<Time>,
    ) -> Result<()> {
        let sql = "UPDATE approvals SET ticket = ?, expires_at = ? WHERE approval_id = ?";
        self.0.run(sql, params![ticket, expires_at, id])
    }

    /// Notes a decision before it is sent, or with `None` takes that back. Returns the ticket,
    /// unless the approval has been decided.
    pub fn set_claim(self, id: &ApprovalId, claim: Option<Claim>) -> Result<Option<Ticket>> {
        let (decision, by) = claim.map(|claim| (Json(claim.decision), claim.by)).unzip();
        self.0.value(
            "UPDATE approvals SET claim = ?, claimed_by = ?
             WHERE approval_id = ? AND outcome IS NULL RETURNING ticket",
            params![decision, by, id],
        )
    }

    pub fn claim(self, id: &ApprovalId) -> Result<Option<Claim>> {
        let sql =
            "SELECT claim, claimed_by FROM approvals WHERE approval_id = ? AND claim IS NOT NULL";
        self.0.row(sql, [id], |row| {
            let (Json(decision), by): (Json<Decision>, _) = row.try_into()?;
            Ok(Claim { decision, by })
        })
    }

    /// Returns false if it had an outcome already, which stands.
    pub fn set_outcome(
        self,
        id: &ApprovalId,
        outcome: Outcome,
        at: Time,
        credit: Option<&Credit>,
    ) -> Result<bool> {
        let by = credit.map(|credit| &credit.by);
        let decision = credit.and_then(|credit| credit.decision.as_ref()).map(Json);
        self.0.changes(
            "UPDATE approvals
             SET outcome = ?1, decided_at = ?2, decided_by = ?3, claimed_by = ?3, claim = ?4
             WHERE approval_id = ?5 AND outcome IS NULL",
            params![outcome, at, by, decision, id],
        )
    }

    /// Of those that dsh has asked.
    pub fn open_before(self, session_id: &SessionId, before: Time) -> Result<Vec<ApprovalId>> {
        let sql = "SELECT approval_id FROM approvals
             WHERE session_id = ? AND outcome IS NULL AND requested_at < ? AND kind <> 'budget'";
        self.0.values(sql, params![session_id, before])
    }

    pub fn open_questions(
        self,
        session_id: &SessionId,
        call_id: &CallId,
        by: Time,
    ) -> Result<Vec<ApprovalId>> {
        self.0.values(
            "SELECT approval_id FROM approvals WHERE session_id = ? AND outcome IS NULL
             AND kind = 'question' AND call_id = ? AND requested_at <= ?",
            params![session_id, call_id, by],
        )
    }

    /// Returns the approvals whose text it removed.
    pub fn forget_text(self, session_id: &SessionId) -> Result<Vec<ApprovalId>> {
        self.0.values(
            "UPDATE approvals SET args = NULL, reason = NULL, questions = NULL, claim = NULL
             WHERE session_id = ? RETURNING approval_id",
            [session_id],
        )
    }
}
