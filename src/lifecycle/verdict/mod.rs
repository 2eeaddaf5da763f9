//! Whether a step may run, and with how much permission. Typed and delegated ops differ only in
//! their facts.

mod facts;
mod spending;

pub use self::facts::{Facts, Log, Records, Spending, Unbooked, Verdict};
use self::spending::at_budget;
use super::{
    OpKey, budget,
    limits::{self, Spend},
    loan, queue,
    world::LiveOp,
};
use crate::model::{PermissionMode, step::Step};

enum TurnOwner<'a> {
    Op(&'a LiveOp),
    Person,
    Unknown,
}

pub fn verdict(step: &Step, facts: &Facts) -> Verdict {
    let verdict = by_owner(step, facts);
    let Some(records) = &facts.records else {
        return verdict;
    };
    let is_typed = |op: OpKey| records.head_of(op).is_some_and(|it| it.order.is_none());
    match verdict {
        Verdict::Run { op, .. } if op.is_none_or(is_typed) => {
            at_budget(step, records, facts).unwrap_or(verdict)
        }
        // Its turn is being cancelled, which dsh's page shows more kindly than a failed request.
        Verdict::Refuse(op, _) if is_typed(op) && step.model.is_some() => Verdict::Wait,
        _ => verdict,
    }
}

fn by_owner(step: &Step, facts: &Facts) -> Verdict {
    let records = facts.records.as_ref();
    let is_lent = records.is_some_and(|it| it.is_lent);
    let mode = step.mode.or(records.and_then(|it| it.logged_mode));
    match (owner(step, facts), &facts.log) {
        (TurnOwner::Op(op), _) => of_op(step, op, mode, is_lent, facts),
        (TurnOwner::Person, _) => Verdict::Run {
            op: None,
            mode: loan::lowered_mode(mode, None, is_lent),
        },
        (TurnOwner::Unknown, Log::Unreadable(_)) if is_surely_a_persons(step, records) => {
            // A fork's loan is in the log that cannot be read.
            let may_be_lent = is_lent || records.is_some_and(|it| it.is_parent_lent);
            let highest = mode.or(Some(PermissionMode::DangerFullAccess));
            Verdict::Run {
                op: None,
                mode: loan::lowered_mode(highest, None, may_be_lent),
            }
        }
        (TurnOwner::Unknown, Log::Unreadable(cause)) => Verdict::RefuseBlindly(cause.clone()),
        (TurnOwner::Unknown, _) => Verdict::ReadLog {
            // A new subagent's log is unreadable for a moment.
            may_retry: step.is_subagent || !is_surely_a_persons(step, records),
        },
    }
}

fn owner<'a>(step: &Step, facts: &'a Facts) -> TurnOwner<'a> {
    let Some(records) = &facts.records else {
        return match facts.has_sent_an_op {
            true => TurnOwner::Unknown,
            false => TurnOwner::Person,
        };
    };
    let by_the_log = records.in_turn.as_ref();
    let by_the_log = by_the_log.map_or(TurnOwner::Person, TurnOwner::Op);
    match facts.log {
        Log::Read => by_the_log,
        _ if !records.has_delegated_past => TurnOwner::Person,
        Log::Unreadable(_) => TurnOwner::Unknown,
        _ if !facts.is_observed => TurnOwner::Unknown,
        _ => match without_reading(step, records, &facts.log) {
            // What the latest reply cost is then only in the log.
            Some(op) if has_budget(op, records) && !step.is_metered => TurnOwner::Unknown,
            Some(op) => TurnOwner::Op(op),
            None => TurnOwner::Unknown,
        },
    }
}

/// The op, where no event that the ledger has yet to read could make it another.
fn without_reading<'a>(step: &Step, records: &'a Records, log: &Log) -> Option<&'a LiveOp> {
    let has_its_prompt = |op: &&LiveOp| {
        let is_running = op.head.state.running_since().is_some();
        is_its_prompt(step, op) && is_running && op.session_id == step.session_id
    };
    // Whether a person's full access is lent may depend on a change that is not read yet.
    let has_full_access = step
        .mode
        .is_none_or(|it| it == PermissionMode::DangerFullAccess);
    let is_settled = |op: &&LiveOp| {
        let is_followed = *log == Log::ReadInThisTurn && !records.is_turn_claimable;
        is_followed && (op.head.order.is_some() || !has_full_access)
    };
    let prompted = records.prompted.as_ref().filter(has_its_prompt);
    let in_turn = records.in_turn.as_ref().filter(is_settled);
    prompted.filter(|_| step.mode.is_some()).or(in_turn)
}

fn has_budget(op: &LiveOp, records: &Records) -> bool {
    let order = op.head.order.as_ref();
    order.is_some_and(|order| order.max_cost.is_some() || !records.periods.is_empty())
}

fn is_its_prompt(step: &Step, op: &LiveOp) -> bool {
    step.prompt_id
        .as_ref()
        .is_some_and(|id| id.op() == op.head.id)
}

/// A person's prompt began the turn, or no delegated op has work in its session.
fn is_surely_a_persons(step: &Step, records: Option<&Records>) -> bool {
    match (
        step.prompt_id.as_ref().filter(|_| !step.is_subagent),
        records,
    ) {
        (Some(_), Some(records)) => records.prompted.is_none(),
        (Some(prompt_id), None) => !prompt_id.could_be_ours(),
        (None, records) => records.is_some_and(|it| !it.has_delegated_work),
    }
}

fn of_op(
    step: &Step,
    op: &LiveOp,
    mode: Option<PermissionMode>,
    is_lent: bool,
    facts: &Facts,
) -> Verdict {
    let periods = facts.records.as_ref().map_or(&[][..], |it| &it.periods);
    let halt = op.head.halted_by();
    if let Some(stop) = halt.or_else(|| limits::reached(op, periods, facts.now)) {
        return Verdict::Refuse(op.head.key, stop);
    }
    if let Some(order) = &op.head.order {
        let Unbooked { cost, has_unknown } = facts.unbooked;
        let at_worst = Spend {
            has_unpriced: has_unknown,
            ..op.spend
        };
        if !budget::reached_with(cost, order.max_cost, periods, at_worst).is_empty() {
            return Verdict::Book;
        }
    }
    let is_peak = facts.records.as_ref().is_some_and(|it| it.is_peak);
    let is_off_peak = op.head.order.as_ref().is_some_and(|it| it.is_off_peak);
    if is_peak && is_off_peak && step.tool.is_none() {
        return Verdict::Hold(op.head.key);
    }
    let others = facts.records.iter().flat_map(|it| &it.others);
    if step.can_write(mode) && queue::must_yield(op, others) {
        return Verdict::Hold(op.head.key);
    }
    let given = op.head.mode();
    // A person's prompt that was left in dsh's queue may have run in another mode in between.
    // And nobody has set the mode for a scheduled run.
    let is_scheduled = op.head.parent().is_some() && !step.is_subagent;
    let opens_the_op =
        step.opens_turn && !op.head.state.has_ended() && (is_its_prompt(step, op) || is_scheduled);
    let opening = given.filter(|given| opens_the_op && mode.is_some_and(|mode| mode != *given));
    Verdict::Run {
        op: Some(op.head.key),
        mode: loan::lowered_mode(mode, given, is_lent).or(opening),
    }
}
