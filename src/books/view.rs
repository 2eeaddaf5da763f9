//! Ops as the API shows them.

use crate::{
    ledger::{Db, OpFilter, Result},
    lifecycle::{Cause, OpHead, OpKey, OpState, queue, summary},
    model::{Obstacle, Op, OpId, OpList, SessionId},
    text,
};

/// How much of its task an op in a list has.
const LISTED_TASK: u32 = 500;

pub fn op(db: Db, op: OpKey) -> Result<Op> {
    whole(db, db.ops().head(op)?, db.ops().task(op)?)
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
    let listed = |head: OpHead| {
        let task = db.ops().start_of_task(head.key, LISTED_TASK + 1)?;
        whole(db, head, text::cut(&task, LISTED_TASK as usize))
    };
    let ops = heads.into_iter().map(listed).collect::<Result<_>>()?;
    Ok(OpList { ops, next })
}

/// What a queued op waits for.
fn obstacle(db: Db, op: &OpHead) -> Result<(Obstacle, Option<OpId>)> {
    let mut others = db.ops().unended()?;
    for (_, in_turn) in db.turns().open()? {
        others.extend(in_turn.map(|key| db.ops().head(key)).transpose()?);
    }
    Ok(match queue::ahead(op, &others) {
        Some(ahead) if ahead.order.is_some() => (Obstacle::Op, Some(ahead.id.clone())),
        Some(ahead) => (Obstacle::Person, Some(ahead.id.clone())),
        None => (Obstacle::Dsh, None),
    })
}

fn whole(db: Db, head: OpHead, task: String) -> Result<Op> {
    let mut details = db.ops().details(head.key)?;
    if let OpState::Dismissed { stop, .. } = &head.state
        && (stop.cause != Cause::Aborted || db.background().any_left_by(head.key)?)
    {
        details
            .notes
            .push(format!("Nothing more runs for this op: {}.", stop.why));
    }
    let is_queued = head.state == OpState::Queued;
    let (queued_for, queued_behind) = is_queued.then(|| obstacle(db, &head)).transpose()?.unzip();
    let usage = db.usage().of_op(head.key)?;
    let (tool_calls, tool_call_count) = db.entries().tool_calls(head.key)?;
    let (state, order) = (&head.state, head.order.as_ref());
    Ok(Op {
        task,
        status: state.status(),
        queued: is_queued,
        queued_for,
        queued_behind: queued_behind.flatten(),
        background: db.background().running_for(head.key)?,
        notes: details.notes,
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
