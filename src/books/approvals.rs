//! Takes approvals and questions from dsh's asking to the outcome in its log.

use serde_json::json;

use crate::{
    ledger::{Db, Place, Result},
    lifecycle::{
        approval::{self, Credit},
        grant,
    },
    model::{
        Approval, ApprovalId, Decision, NoticeType, Outcome, Question, SessionId, Time,
        log::{Ask, Subject},
    },
};

/// Makes what dsh asks pending and publishes it, once. Returns false if the log, as far as it has
/// been read, has nothing that waits for it.
pub fn ask(db: Db, ask: &Ask, now: Time) -> Result<bool> {
    if db.approvals().has_ticket(&ask.ticket)? {
        return Ok(true);
    }
    let id = match &ask.subject {
        Subject::Approval { call_id } => db
            .approvals()
            .awaiting_ticket(&ask.session_id, call_id.as_ref())?,
        Subject::Questions(questions) => add_question(db, ask, questions)?,
    };
    let Some(id) = id else { return Ok(false) };
    let op = db
        .approvals()
        .op_of(&id)?
        .map(|op| db.ops().head(op))
        .transpose()?;
    let timeout = op
        .as_ref()
        .and_then(|op| op.order.as_ref()?.approval_timeout);
    db.approvals()
        .set_ticket(&id, &ask.ticket, timeout.map(|timeout| now + timeout))?;
    if let Some((op, asked)) = op.zip(db.approvals().get(&id)?)
        && let Some(by) = grant::granted_by(&asked, &op, &db.approvals().grants_of(op.key)?)
    {
        // Nobody is woken for it.
        db.approvals().set_granted(&id, &by)?;
    } else {
        announce(db, &id, NoticeType::ApprovalRequested, now)?;
    }
    Ok(true)
}

/// dsh gives a question no id, so it takes its ticket for one.
fn add_question(db: Db, ask: &Ask, questions: &[Question]) -> Result<Option<ApprovalId>> {
    let state = db.sessions().state(&ask.session_id)?;
    let calls = state.open_calls();
    let arguments = calls
        .iter()
        .map(|call| db.entries().call_arguments(&ask.session_id, &call.key));
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    let Some(asker) = approval::asker(&arguments, questions) else {
        return Ok(None);
    };
    let id = ApprovalId::from(&*ask.ticket);
    db.approvals().insert_question(
        &id,
        &ask.session_id,
        (&calls[asker], &arguments[asker]),
        questions,
    )?;
    Ok(Some(id))
}

/// Records the outcome in dsh's log. `logged` is a question's answers, where the log shows them.
pub(super) fn resolve(
    db: Db,
    id: &ApprovalId,
    outcome: Outcome,
    logged: Option<Decision>,
    at: Time,
) -> Result<()> {
    let credit = approval::credit(outcome, db.approvals().claim(id)?, logged);
    if !db
        .approvals()
        .set_outcome(id, outcome, at, credit.as_ref())?
    {
        return Ok(());
    }
    // Nobody should be woken for a request that is already settled.
    db.notices().withdraw(id)?;
    let announced = announce(db, id, NoticeType::ApprovalResolved, at)?;
    if let Some((
        Approval {
            tool_name,
            args,
            op_id,
            limits,
            ..
        },
        Credit { by, decision },
    )) = announced.zip(credit)
    {
        let detail = match limits.is_empty() {
            true => json!({"approvalId": id, "opId": op_id, "toolName": tool_name, "args": args}),
            false => json!({"approvalId": id, "opId": op_id, "limits": limits}),
        };
        let verdict = decision.and_then(|decision| decision.outcome);
        let word = verdict.map_or(outcome.as_str(), |verdict| verdict.as_str());
        db.audit()
            .add(&format!("approval.{word}"), &by, &detail.to_string())?;
    }
    Ok(())
}

/// dsh forgets what a turn asked when the turn ends, and after a crash does not log that.
pub(super) fn cancel_before(db: Db, session_id: &SessionId, before: Time, at: Time) -> Result<()> {
    for id in db.approvals().open_before(session_id, before)? {
        let asked_at = db
            .approvals()
            .get(&id)?
            .map(|approval| approval.requested_at);
        resolve(
            db,
            &id,
            Outcome::Cancelled,
            None,
            at.max(asked_at.unwrap_or(at)),
        )?;
    }
    Ok(())
}

/// A question at a budget is withdrawn once no turn of its op is left to wait for the answer.
pub(super) fn withdraw_budget_questions(db: Db, now: Time) -> Result<()> {
    for (id, op) in db.approvals().open_budget_questions()? {
        if !db.turns().has_open(op)? {
            resolve(db, &id, Outcome::Cancelled, None, now)?;
        }
    }
    Ok(())
}

/// Publishes an approval and adds it to its op's log, unless dsh never put it to its clients.
pub(super) fn announce(
    db: Db,
    id: &ApprovalId,
    kind: NoticeType,
    time: Time,
) -> Result<Option<Approval>> {
    let Some(approval) = db.approvals().get(id)? else {
        return Ok(None);
    };
    db.notices().publish(kind, id, &approval)?;
    if let Some(op) = db.approvals().op_of(id)? {
        let place = Place {
            op,
            session_id: &approval.session_id,
            key: &format!("{id}:{kind}"),
            time,
        };
        db.entries().add_notice(place, kind, json!(approval))?;
    }
    Ok(Some(approval))
}
