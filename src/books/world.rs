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
    if op.head.order.is_some() {
        op.spend = spend_of(db, key)?;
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
    set_clock(db, &mut op, now)?;
    Ok(limits::time_used(&op, now))
}

/// After an op's end, its clock runs only while it is awake.
fn set_clock(db: Db, op: &mut LiveOp, now: Time) -> Result<()> {
    op.waits = db.approvals().waits_of(op.head.key)?;
    if op.head.state.has_ended() {
        let turns = db.turns().of(op.head.key, &op.session_id)?;
        op.clock_start = turns.first().map(|turn| turn.started_at);
        op.waits.extend(limits::rests(&turns));
        let holds = db.holds().of(op.head.key)?.into_iter();
        op.waits
            .extend(holds.map(|(since, until)| (since, Some(until.min(now)))));
        op.waits.sort();
    }
    let queued_until = op.clock_start.unwrap_or(now);
    op.behind_person =
        db.turns()
            .time_of_people(&op.session_id, op.head.started_at, queued_until)?;
    Ok(())
}
