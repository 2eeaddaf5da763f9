//! The limits of delegated ops: time, cost, and how long a decision may take.

use crate::{
    ledger::Order,
    model::{Answer, Approval, Decision, Money, StopReason, Verdict},
};

const NOBODY_ANSWERED: &str = "Nobody answered in time. This is not consent: go on only with what needs no answer, and say what is still open.";

/// The daily budget, and what has been spent of it.
#[derive(Clone, Copy)]
pub struct Daily {
    pub budget: Money,
    pub spent: Money,
}

/// The limit that an op has reached, if any.
pub fn reached(order: &Order, daily: Option<Daily>) -> Option<(StopReason, String)> {
    let budget = |why| Some((StopReason::Budget, why));
    if let Some(max) = order.max_cost.filter(|max| order.cost >= *max) {
        return budget(format!(
            "the op has cost ¥{}, and its limit is ¥{max}",
            order.cost
        ));
    }
    if let Some(Daily {
        budget: limit,
        spent,
    }) = daily.filter(|daily| daily.spent >= daily.budget)
    {
        return budget(format!(
            "delegated ops have cost ¥{spent} today (Beijing time), and `daily-budget` is ¥{limit}"
        ));
    }
    if order.has_unpriced && (order.max_cost.is_some() || daily.is_some()) {
        return budget(
            "the op used a model with no price, so its budget cannot be kept".to_owned(),
        );
    }
    let seconds = order.timeout_ms as f64 / 1000.0;
    (order.worked_ms >= order.timeout_ms)
        .then(|| (StopReason::Timeout, format!("timed out after {seconds} s")))
}

/// Silence never approves.
pub fn answer_of_silence(approval: &Approval) -> Decision {
    let Some(questions) = &approval.questions else {
        return Decision {
            outcome: Some(Verdict::Rejected),
            answers: None,
        };
    };
    let answer = |id: &String| Answer {
        id: id.clone(),
        selected: Vec::new(),
        custom: Some(NOBODY_ANSWERED.to_owned()),
    };
    Decision {
        outcome: None,
        answers: Some(
            questions
                .iter()
                .map(|question| answer(&question.id))
                .collect(),
        ),
    }
}
