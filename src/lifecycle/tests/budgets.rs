//! What happens to each kind of op at a budget.

use super::*;
use crate::{
    lifecycle::{
        limits::Period,
        verdict::{Facts, Log, Records, Spending, Unbooked, Verdict, verdict},
    },
    model::{LimitKind, Money, log::Model, step::Step},
};

fn today(spent: i64) -> Period {
    Period {
        kind: LimitKind::Day,
        budget: Money(100),
        spent: Money(spent),
    }
}

/// A typed op's request that is about to leave, with this much of the day's 100 spent.
fn typed(spent: i64) -> (Step, Facts) {
    let step = Step {
        prompt_id: Some("typed".into()),
        model: Some(Model::default()),
        is_metered: true,
        ..Step::default()
    };
    let mut op = op(1, running());
    op.head.order = None;
    let records = Records {
        in_turn: Some(op),
        periods: vec![today(spent)],
        spending: Some(Spending {
            is_in_its_turn: true,
            ..Spending::default()
        }),
        ..Records::default()
    };
    let facts = Facts {
        records: Some(records),
        log: Log::Read,
        is_observed: true,
        has_sent_an_op: false,
        unbooked: Unbooked::default(),
        now: at(1),
    };
    (step, facts)
}

fn word(step: &Step, facts: &Facts) -> String {
    match verdict(step, facts) {
        Verdict::Run { .. } => "run".into(),
        Verdict::Ask(_, limits) => {
            let kinds: Vec<_> = limits.iter().map(|limit| limit.kind.as_str()).collect();
            kinds.join("+")
        }
        Verdict::Wait => "wait".into(),
        Verdict::Book => "book".into(),
        Verdict::ReadLog { .. } => "read".into(),
        Verdict::Decline(_) => "decline".into(),
        Verdict::Refuse(..) => "stop".into(),
        other => format!("{other:?}"),
    }
}

/// The verdicts just below the day's budget, and at it.
fn row(change: impl Fn(&mut Facts)) -> String {
    let words = [99, 100].map(|spent| {
        let (step, mut facts) = typed(spent);
        change(&mut facts);
        word(&step, &facts)
    });
    words.join(" ")
}

fn records(facts: &mut Facts) -> &mut Records {
    facts.records.as_mut().unwrap()
}

fn spending(facts: &mut Facts) -> &mut Spending {
    records(facts).spending.as_mut().unwrap()
}

#[test]
fn a_typed_op_is_asked_about_every_limit_that_it_has_reached_and_not_passed() {
    assert_eq!(row(|_| {}), "run day");
    let at_its_own = |facts: &mut Facts| {
        spending(facts).max_cost = Some(Money(5));
        spending(facts).spend.cost = Money(5);
    };
    assert_eq!(row(at_its_own), "op op+day");
    let past_its_own = |facts: &mut Facts| {
        at_its_own(facts);
        spending(facts).passed = vec![LimitKind::Op];
    };
    assert_eq!(row(past_its_own), "run day");
    let unpriced = |facts: &mut Facts| spending(facts).spend.has_unpriced = true;
    assert_eq!(row(unpriced), "unpriced day+unpriced");
    let unmetered = |facts: &mut Facts| spending(facts).spend.unmetered_replies = 3;
    assert_eq!(row(unmetered), "unmetered day+unmetered");
}

#[test]
fn a_question_holds_until_it_is_answered_even_on_a_new_day() {
    let asked = |op| move |facts: &mut Facts| spending(facts).ops_being_asked = vec![OpKey(op)];
    assert_eq!(row(asked(1)), "wait wait");
    assert_eq!(row(asked(2)), "run day");
}

#[test]
fn only_a_step_that_meets_a_budget_waits_for_the_log_or_the_ledger() {
    assert_eq!(row(|facts| facts.log = Log::Unchecked), "run read");
    assert_eq!(row(|facts| facts.unbooked.cost = Money(1)), "book book");
}

#[test]
fn with_no_op_to_ask_about_nothing_is_spent_past_a_budget() {
    let unreadable = |facts: &mut Facts| facts.log = Log::Unreadable("gone".into());
    assert_eq!(row(unreadable), "run decline");
    let late_title = |facts: &mut Facts| spending(facts).is_in_its_turn = false;
    assert_eq!(row(late_title), "run decline");
}

#[test]
fn a_delegated_op_stops_and_waits_for_no_log_once_its_requests_are_metered() {
    let verdicts = [(98, 1), (99, 1), (100, 0)].map(|(spent, unbooked)| {
        let (mut step, mut facts) = typed(spent);
        (step.model, step.prompt_id) = (None, Some("op_1".into()));
        step.mode = Some(PermissionMode::WorkspaceWrite);
        (facts.log, facts.unbooked.cost) = (Log::Unchecked, Money(unbooked));
        *records(&mut facts) = Records {
            has_delegated_past: true,
            prompted: Some(op(1, running())),
            periods: vec![today(spent)],
            ..Records::default()
        };
        step.session_id = "s".into();
        word(&step, &facts)
    });
    assert_eq!(verdicts, ["run", "book", "stop"]);
}

#[test]
fn a_warning_is_due_from_four_fifths_of_a_budget() {
    let due = [0, 79, 80, 500].map(|spent| budget::calls_for_warning(&today(spent)));
    assert_eq!(due, [false, false, true, true]);
}
