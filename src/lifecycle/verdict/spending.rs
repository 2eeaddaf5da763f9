//! Whether a typed op may make its next paid request.

use super::facts::{Facts, Log, Records, Spending, Verdict};
use crate::{
    lifecycle::{OpHead, budget},
    model::{Limit, LimitKind, Money, step::Step},
};

/// What the step has to wait for, if anything.
pub fn at_budget(step: &Step, records: &Records, facts: &Facts) -> Option<Verdict> {
    let spending = records.spending.as_ref()?;
    let (max_cost, unbooked) = (spending.max_cost, facts.unbooked.cost);
    let limits = budget::reached_with(unbooked, max_cost, &records.periods, spending.spend);
    // Below the budgets that all ops share, it does not matter whose turn it is.
    if limits.is_empty() && max_cost.is_none() && spending.ops_being_asked.is_empty() {
        return None;
    }
    let op = match facts.log {
        Log::Unreadable(_) => None,
        Log::Read => records.in_turn.as_ref(),
        Log::ReadInThisTurn if !records.is_turn_claimable => records.in_turn.as_ref(),
        _ => return Some(Verdict::ReadLog { may_retry: true }),
    };
    match op.filter(|_| spending.is_in_its_turn) {
        Some(op) => of_op(step, &op.head, spending, limits, unbooked),
        None => {
            let shared = limits.iter().find(|limit| limit.kind != LimitKind::Op)?;
            Some(Verdict::Decline(budget::stop_at(shared).why))
        }
    }
}

fn of_op(
    step: &Step,
    op: &OpHead,
    spending: &Spending,
    mut limits: Vec<Limit>,
    unbooked: Money,
) -> Option<Verdict> {
    if op.halted_by().is_some() || spending.ops_being_asked.contains(&op.key) {
        return Some(Verdict::Wait);
    }
    limits.retain(|limit| !spending.passed.contains(&limit.kind));
    if limits.is_empty() {
        return None;
    }
    // It may be another op's, or be in the records already.
    if unbooked > Money(0) {
        return Some(Verdict::Book);
    }
    for limit in limits.iter_mut().filter(|limit| limit.limit.is_none()) {
        limit.model = step.model.as_ref().map(|it| it.model.clone());
    }
    Some(Verdict::Ask(op.key, limits))
}
