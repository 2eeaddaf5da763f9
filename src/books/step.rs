//! Gathers what a step's verdict looks at.

use super::{
    budget,
    world::{live_op, world},
};
use crate::{
    ledger::{Db, Result},
    lifecycle::{
        OpKey, SessionState,
        limits::Spend,
        verdict::{Records, Spending},
        world::LiveOp,
    },
    model::{Budgets, Time, log::Model, step::Step},
};

pub fn records(db: Db, step: &Step, budgets: Budgets, now: Time) -> Result<Records> {
    let mut has_delegated_past = false;
    for session_id in [&step.session_id].into_iter().chain(&step.parent_id) {
        has_delegated_past |= db.orders().any_in_lineage(session_id)?;
    }
    let meets_a_budget = budgets.any() && step.is_paid();
    // Nothing below could change the verdict then, and most typed work is of this kind.
    if !has_delegated_past && !meets_a_budget {
        return Ok(Records::default());
    }
    let open_turns = db.turns().open()?;
    let live = |op: Option<OpKey>| {
        let live = |op| live_op(db, db.ops().head(op)?, &open_turns, now);
        op.map(live).transpose()
    };
    let state = db.sessions().state(&step.session_id)?;
    let continued = state.last_op().filter(|_| step.prompt_id.is_none());
    let prompted = step.prompt_id.as_ref().map(|id| db.ops().find(&id.op()));
    let (prompted, in_turn) = (
        prompted.transpose()?.flatten(),
        state.current_op().or(continued),
    );
    let prompted_op = live(prompted)?;
    let in_turn_op = match in_turn == prompted {
        true => prompted_op.clone(),
        false => live(in_turn)?,
    };
    let is_woken = in_turn_op
        .as_ref()
        .is_some_and(|op| op.head.state.has_ended() || op.head.parent().is_some());
    let others = match is_woken && step.has_effect() {
        true => world(db, Budgets::default(), now)?.ops,
        false => Vec::new(),
    };
    let parent_lent = step.parent_id.as_ref().map(|id| db.loans().is_lent(id));
    let spending = meets_a_budget
        .then(|| spending(db, step, &state, in_turn_op.as_ref(), budgets, now))
        .transpose()?;
    let may_be_delegated = has_delegated_past && step.needs_no_prompt();
    Ok(Records {
        has_delegated_past,
        has_delegated_work: may_be_delegated && has_delegated_work(db, step, now)?,
        prompted: prompted_op,
        in_turn: in_turn_op,
        is_turn_claimable: state.is_turn_claimable(),
        is_lent: db.loans().is_lent(&step.session_id)?,
        is_parent_lent: parent_lent.transpose()?.unwrap_or(false),
        logged_mode: state.mode,
        periods: budget::periods(db, budgets, now)?,
        is_peak: db.tariffs.peak_until(now).is_some(),
        spending,
        others,
    })
}

fn spending(
    db: Db,
    step: &Step,
    state: &SessionState,
    in_turn: Option<&LiveOp>,
    budgets: Budgets,
    now: Time,
) -> Result<Spending> {
    let head = in_turn.map(|op| &op.head);
    let usage = head
        .filter(|_| budgets.op.is_some())
        .map(|head| db.usage().of_op(head.key))
        .transpose()?;
    let is_unpriced =
        |Model { provider, model }: &Model| !db.tariffs.has_price(provider, model, now);
    let passed = head.map(|head| budget::passed_by(db, head)).transpose()?;
    let turn = state.turn_number();
    Ok(Spending {
        max_cost: budgets.op,
        spend: Spend {
            cost: usage.and_then(|it| it.total.cost).unwrap_or_default(),
            has_unpriced: step.model.as_ref().is_some_and(is_unpriced),
            unmetered_replies: db.usage().uncounted_replies_in(&step.session_id)?,
        },
        is_in_its_turn: turn.is_some() && step.turn.is_none_or(|own| Some(own) == turn),
        passed: passed.unwrap_or_default(),
        ops_being_asked: budget::ops_being_asked(db)?,
    })
}

/// For a subagent's subagent, any delegated op at all may be its root's.
fn has_delegated_work(db: Db, step: &Step, now: Time) -> Result<bool> {
    let parent = step.parent_id.as_ref().filter(|_| step.is_subagent);
    let session_id = parent.unwrap_or(&step.session_id);
    let stored = db.sessions().get(session_id)?;
    let is_nested = stored.is_none_or(|stored| stored.session.is_subagent);
    let mut ops = world(db, Budgets::default(), now)?.ops.into_iter();
    Ok(ops.any(|op| op.head.order.is_some() && (is_nested || op.session_id == *session_id)))
}
