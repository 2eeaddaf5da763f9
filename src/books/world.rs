//! Gathers all that the plan looks at.

use super::budget;
use crate::{
    ledger::{Db, Result},
    lifecycle::{
        OpHead, OpKey,
        limits::{self, Spend},
        loan,
        world::{LiveOp, World},
    },
    model::{Budgets, PermissionMode, Session, SessionId, Time},
};

type OpenTurns = [(SessionId, Option<OpKey>)];

/// Faults of dsh and of the disk are not in the ledger, and are left for the caller to add.
pub fn world(db: Db, budgets: Budgets, now: Time) -> Result<World> {
    let open_turns = db.turns().open()?;
    let mut heads = db.ops().unended()?;
    let in_turn = open_turns.iter().filter_map(|(_, op)| *op);
    for op in in_turn
        .chain(db.background().owners()?)
        .chain(db.changes().closing()?)
    {
        if heads.iter().all(|head| head.key != op) {
            heads.push(db.ops().head(op)?);
        }
    }
    Ok(World {
        read_at: now,
        peak_until: db.tariffs.peak_until(now),
        overreaching: overreaching(db, &heads, &open_turns)?,
        ops: heads
            .into_iter()
            .map(|head| live_op(db, head, &open_turns, now))
            .collect::<Result<_>>()?,
        busy_sessions: open_turns
            .into_iter()
            .map(|(session_id, _)| session_id)
            .collect(),
        loans: db.loans().outstanding()?,
        pending_approvals: db.approvals().pending()?,
        granted_approvals: db.approvals().granted()?,
        newest_op: OpKey(db.ops().next_key()?.0 - 1),
        periods: budget::periods(db, budgets, now)?,
        warned: budget::warned(db, budgets, now)?,
        has_displaced_default: db.meta().displaced_default()?.is_some(),
        ..World::default()
    })
}

fn overreaching(
    db: Db,
    heads: &[OpHead],
    open_turns: &OpenTurns,
) -> Result<Vec<(Session, PermissionMode)>> {
    let mut overreaching = Vec::new();
    for (session_id, op) in open_turns {
        if let Some(head) = heads.iter().find(|head| Some(head.key) == *op)
            && let Some(stored) = db
                .sessions()
                .get(session_id)?
                .filter(|stored| stored.is_listed)
            && let Some(mode) = loan::lowered_mode(
                stored.state.mode,
                head.mode(),
                db.loans().is_lent(session_id)?,
            )
        {
            overreaching.push((stored.session, mode));
        }
    }
    Ok(overreaching)
}

pub fn live_op(db: Db, head: OpHead, open_turns: &OpenTurns, now: Time) -> Result<LiveOp> {
    let mut op = LiveOp::of(head);
    let key = op.head.key;
    for (in_turn, _) in open_turns.iter().filter(|(_, owner)| *owner == Some(key)) {
        let listed = db
            .sessions()
            .get(in_turn)?
            .filter(|stored| stored.is_listed);
        op.working.extend(listed.map(|stored| stored.session));
    }
    op.working.sort_by_key(|session| session.is_subagent);
    op.background = db.background().running_for(key)?;
    op.queued_prompt = db
        .sessions()
        .state(&op.session_id)?
        .queued_prompt(&op.head.id)
        .cloned();
    op.awaits_record = db.changes().is_open(key)?;
    op.is_closing = op.awaits_record && op.head.state.has_ended();
    op.rounds = db.rounds().of(key)?;
    if let Some(order) = &op.head.order {
        op.spend = spend_of(db, key)?;
        if order.max_cost.is_some() {
            op.spend.cost = db.usage().cost_with_children(order.parent.unwrap_or(key))?;
        }
        set_clock(db, &mut op, now)?;
    }
    Ok(op)
}

fn spend_of(db: Db, op: OpKey) -> Result<Spend> {
    let usage = db.usage().of_op(op)?.total;
    Ok(Spend {
        cost: usage.cost.unwrap_or_default(),
        has_unpriced: usage.unpriced_requests > 0,
        unmetered_replies: db.usage().unmetered_replies(op)?,
    })
}

/// Of a delegated op's timeout.
pub(super) fn time_used(db: Db, head: OpHead, now: Time) -> Result<std::time::Duration> {
    let mut op = LiveOp::of(head);
    op.rounds = db.rounds().of(op.head.key)?;
    set_clock(db, &mut op, now)?;
    Ok(limits::time_used(&op, now))
}

/// After an op's end, its clock runs only while it is awake.
fn set_clock(db: Db, op: &mut LiveOp, now: Time) -> Result<()> {
    let (key, queued_at) = (op.head.key, op.queued_at());
    op.waits = db.approvals().waits_of(key)?;
    if op.head.state.has_ended() {
        let mut turns = db.turns().of(key, &op.session_id)?;
        turns.retain(|turn| turn.started_at >= op.rounds.resumed_at.unwrap_or_default());
        op.clock_start = turns.first().map(|turn| turn.started_at);
        op.waits.extend(limits::rests(&turns));
    }
    let holds = db.holds().of(key)?;
    let begun = holds.iter().filter(|(since, _)| *since <= now);
    op.waits
        .extend(begun.map(|(since, until)| (*since, Some(now.min(*until)))));
    op.waits.sort();
    if op.head.order.as_ref().is_some_and(|order| order.is_timed()) {
        return Ok(());
    }
    let queued_until = op.clock_start.unwrap_or(now);
    let behind_person = db
        .turns()
        .time_of_people(&op.session_id, queued_at, queued_until)?;
    let slept = holds
        .iter()
        .map(|(since, until)| queued_until.min(*until) - queued_at.max(*since));
    op.behind_person = behind_person.saturating_sub(slept.sum());
    Ok(())
}
