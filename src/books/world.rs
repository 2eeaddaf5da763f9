//! Gathers all that the plan looks at.

use crate::{
    ledger::{Db, Result},
    lifecycle::{
        OpHead, OpKey,
        limits::{Daily, Spend},
        plan::{LiveOp, World},
    },
    model::{Money, SessionId, Time},
    tariff::in_beijing,
};

type OpenTurns = [(SessionId, Option<OpKey>)];

/// Whether an op is out of sight is not in the ledger, and is left for the caller to add.
pub fn world(db: Db, daily_budget: Option<Money>, now: Time) -> Result<World> {
    let open_turns = db.turns().open()?;
    let mut heads = db.ops().unended()?;
    for op in open_turns.iter().filter_map(|(_, op)| *op) {
        if heads.iter().all(|head| head.key != op) {
            heads.push(db.ops().head(op)?);
        }
    }
    let daily = |budget| {
        db.usage()
            .delegated_on(in_beijing(now).date())
            .map(|spent| Daily { budget, spent })
    };
    Ok(World {
        ops: heads
            .into_iter()
            .map(|head| live_op(db, head, &open_turns))
            .collect::<Result<_>>()?,
        busy_sessions: open_turns
            .into_iter()
            .map(|(session_id, _)| session_id)
            .collect(),
        elevated: db.orders().elevated()?,
        pending_approvals: db.approvals().pending()?,
        newest_op: OpKey(db.ops().next_key()?.0 - 1),
        daily: daily_budget.map(daily).transpose()?,
    })
}

fn live_op(db: Db, head: OpHead, open_turns: &OpenTurns) -> Result<LiveOp> {
    let session_id = head.session_id.clone().unwrap_or_default();
    let mut working = Vec::new();
    for (in_turn, _) in open_turns.iter().filter(|(_, op)| *op == Some(head.key)) {
        let listed = db
            .sessions()
            .get(in_turn)?
            .filter(|stored| stored.is_listed);
        working.extend(listed.map(|stored| stored.session));
    }
    working.sort_by_key(|session| session.is_subagent);
    let mut spend = Spend::default();
    if head.order.is_some() {
        let usage = db.usage().of_op(head.key)?.total;
        spend = Spend {
            cost: usage.cost.unwrap_or_default(),
            has_unpriced: usage.unpriced_requests > 0,
        };
    }
    Ok(LiveOp {
        spend,
        waits: db.approvals().waits_of(head.key)?,
        working,
        queued_prompt: db
            .sessions()
            .state(&session_id)?
            .queued_prompt(&head.id)
            .cloned(),
        ..LiveOp::of(head)
    })
}
