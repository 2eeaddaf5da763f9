//! Ops as the API shows them.

use crate::{
    ledger::{Db, OpFilter, Result},
    lifecycle::{OpHead, OpKey, OpState, summary},
    model::{Op, OpId, OpList, SessionId},
};

pub fn op(db: Db, op: OpKey) -> Result<Op> {
    whole(db, db.ops().head(op)?)
}

/// Newest first.
pub fn ops(db: Db, filter: &OpFilter) -> Result<OpList> {
    let mut heads = db.ops().page(filter)?;
    let has_more = heads.len() > filter.limit as usize;
    heads.truncate(filter.limit as usize);
    let next = heads
        .last()
        .filter(|_| has_more)
        .map(|head| head.id.clone());
    let ops = heads
        .into_iter()
        .map(|head| whole(db, head))
        .collect::<Result<_>>()?;
    Ok(OpList { ops, next })
}

fn whole(db: Db, head: OpHead) -> Result<Op> {
    let details = db.ops().details(head.key)?;
    let usage = db.usage().of_op(head.key)?;
    let (tool_calls, tool_call_count) = db.entries().tool_calls(head.key)?;
    let (state, order) = (&head.state, head.order.as_ref());
    Ok(Op {
        task: db.ops().task(head.key)?,
        status: state.status(),
        queued: *state == OpState::Queued,
        stop_reason: state.stop_reason(),
        error: state.error().map(str::to_owned),
        started_at: head.started_at,
        duration_ms: state
            .ended_at()
            .map(|ended_at| (ended_at - head.started_at).as_millis() as i64),
        model: details.model,
        continued: db.ops().has_earlier(&head)?,
        permission_mode: order.map(|order| order.permission_mode),
        timeout: order.map(|order| order.timeout.as_secs_f64()),
        summary: details.summary,
        tool_calls,
        tool_call_count,
        pending_approvals: db.approvals().pending_for(head.key)?,
        usage: usage.total,
        subagent_usage: usage.subagents,
        cost_detail: usage.cost_detail,
        context_tokens: details.context_tokens,
        op_id: head.id,
        session_id: head.session_id,
        cwd: head.cwd,
        caller: head.caller,
    })
}

pub fn output(db: Db, op: OpKey) -> Result<String> {
    Ok(summary::output(&db.entries().replies(op)?))
}

/// Whether the op has ended or needs a decision.
pub fn wants_attention(db: Db, op: OpKey) -> Result<bool> {
    Ok(db.ops().head(op)?.state.has_ended() || !db.approvals().pending_for(op)?.is_empty())
}

/// The op whose turn a session is in.
pub fn op_in_turn(db: Db, session_id: &SessionId) -> Result<Option<OpId>> {
    let op = db.sessions().state(session_id)?.current_op();
    op.map(|op| Ok(db.ops().head(op)?.id)).transpose()
}
