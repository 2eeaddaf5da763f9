//! The rules of budgets. They are the same for every op, and only what follows differs: a delegated
//! op stops, and a typed op's person is asked.

use super::{
    Cause, Stop,
    spent::{Period, Spend},
};
use crate::model::{Limit, LimitKind, Money};

/// One reply with no usage may be an accident. This many show a provider that reports none.
const UNMETERED_LIMIT: i64 = 3;
const WARNING_PERCENT: i128 = 80;

/// All the limits that stand in the way of an op's next request.
pub fn reached(max_cost: Option<Money>, periods: &[Period], spend: Spend) -> Vec<Limit> {
    let own = max_cost.map(|budget| Period {
        kind: LimitKind::Op,
        budget,
        spent: spend.cost,
    });
    if own.is_none() && periods.is_empty() {
        return Vec::new();
    }
    let spent_up = own
        .iter()
        .chain(periods)
        .filter(|period| period.spent >= period.budget)
        .map(|period| Limit {
            limit: Some(period.budget),
            spent: Some(period.spent),
            ..of_kind(period.kind)
        });
    let unknown = [
        (spend.unmetered_replies >= UNMETERED_LIMIT).then_some(LimitKind::Unmetered),
        spend.has_unpriced.then_some(LimitKind::Unpriced),
    ];
    spent_up
        .chain(unknown.into_iter().flatten().map(of_kind))
        .collect()
}

fn of_kind(kind: LimitKind) -> Limit {
    Limit {
        kind,
        limit: None,
        spent: None,
        model: None,
    }
}

/// The same, had `more` been spent by this op as well.
pub fn reached_with(
    more: Money,
    max_cost: Option<Money>,
    periods: &[Period],
    spend: Spend,
) -> Vec<Limit> {
    let raised = |period: &Period| Period {
        spent: period.spent + more,
        ..*period
    };
    let periods: Vec<_> = periods.iter().map(raised).collect();
    let cost = spend.cost + more;
    reached(max_cost, &periods, Spend { cost, ..spend })
}

pub fn stop_at(limit: &Limit) -> Stop {
    let (budget, spent) = (
        limit.limit.unwrap_or_default(),
        limit.spent.unwrap_or_default(),
    );
    let why = match limit.kind {
        LimitKind::Op => message!("op-over-max-cost", cost = spent, limit = budget),
        LimitKind::Day => message!("op-over-daily-budget", spent, budget),
        LimitKind::Month => message!("op-over-monthly-budget", spent, budget),
        LimitKind::Unmetered => message!("op-usage-unmetered", unmetered_limit = UNMETERED_LIMIT),
        LimitKind::Unpriced => message!("op-model-unpriced"),
    };
    Stop::new(Cause::Budget, why)
}

/// Whether a person's leave to go past it holds for their whole session, and not one op alone.
pub fn is_passed_for_session(kind: LimitKind) -> bool {
    matches!(kind, LimitKind::Unpriced | LimitKind::Unmetered)
}

pub fn calls_for_warning(period: &Period) -> bool {
    let (spent, budget) = (i128::from(period.spent.0), i128::from(period.budget.0));
    spent > 0 && spent * 100 >= budget * WARNING_PERCENT
}
