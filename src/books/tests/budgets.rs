//! The question that holds a typed op, and the warnings.

use super::*;
use crate::{
    lifecycle::approval::Claim,
    model::{Budgets, Limit, LimitKind, Money, NoticeType, Outcome, Verdict},
};

const DAY: i64 = 24 * 3_600_000;

fn limits(kinds: &[LimitKind]) -> Vec<Limit> {
    let limit = |kind: &LimitKind| Limit {
        kind: *kind,
        limit: None,
        spent: None,
        model: None,
    };
    kinds.iter().map(limit).collect()
}

/// Begins a typed turn in the session `a`, which ends the one before it.
fn begin_turn(db: Db, number: i64) -> OpHead {
    let mut kinds = turn(number, &format!("prompt {number}"), Vec::new());
    kinds.pop();
    let events = log(LATE_EVENING + 100 * number, kinds);
    read_log(db, &"a".into(), &events, false).unwrap();
    let op = db.sessions().state(&"a".into()).unwrap().current_op();
    db.ops().head(op.unwrap()).unwrap()
}

fn answer(db: Db, verdict: Verdict) {
    let [asked] = &db.approvals().pending().unwrap()[..] else {
        panic!("there is not exactly one question");
    };
    let claim = Claim {
        decision: verdict.into(),
        by: "me".into(),
    };
    budget::decide(db, &asked.approval_id, claim, Time(LATE_EVENING)).unwrap();
}

fn notices(db: Db, kind: NoticeType) -> usize {
    let all = db.notices().after(0).unwrap();
    all.iter().filter(|(_, it)| it.kind == kind).count()
}

#[test]
fn leave_to_go_on_holds_for_the_op_and_for_an_unpriced_model_for_its_session() {
    let ledger = InMemory::default();
    let db = ledger.db();
    add_session(db, "a", None, false);
    let both = [LimitKind::Day, LimitKind::Unpriced];
    let ask = |op: &OpHead| budget::ask(db, op.key, limits(&both), Time(LATE_EVENING)).unwrap();
    let first = begin_turn(db, 1);
    ask(&first);
    ask(&first);
    answer(db, Verdict::AllowedOnce);
    ask(&first);
    assert_eq!(notices(db, NoticeType::ApprovalRequested), 1);

    let second = begin_turn(db, 2);
    ask(&second);
    assert_eq!(
        db.approvals().pending().unwrap()[0].limits,
        limits(&[LimitKind::Day])
    );
    answer(db, Verdict::Rejected);
    assert!(db.ops().head(second.key).unwrap().halted_by().is_some());
    ask(&second);
    assert!(db.approvals().pending().unwrap().is_empty());
}

#[test]
fn a_question_goes_with_its_ops_last_turn_and_is_not_asked_after_it() {
    let ledger = InMemory::default();
    let db = ledger.db();
    add_session(db, "a", None, false);
    let op = begin_turn(db, 1).key;
    let ask = || budget::ask(db, op, limits(&[LimitKind::Day]), Time(LATE_EVENING)).unwrap();
    ask();
    let id = db.approvals().pending().unwrap().remove(0).approval_id;
    settle(db, "a", Activity::Idle);
    let outcome = db.approvals().get(&id).unwrap().unwrap().outcome;
    assert_eq!(outcome, Some(Outcome::Cancelled));
    ask();
    assert!(db.approvals().pending().unwrap().is_empty());
}

#[test]
fn each_beijing_day_and_month_has_one_warning() {
    let ledger = InMemory::default();
    let db = ledger.db();
    add_session(db, "a", None, false);
    // A million tokens of output cost ¥4 in the evening.
    let budgets = Budgets {
        day: "5".parse::<Money>().ok(),
        month: "10".parse::<Money>().ok(),
        op: None,
    };
    let mut counts = Vec::new();
    for (number, day) in (1..).zip([-2, -1, -1, 0, 1]) {
        let now = LATE_EVENING + day * DAY + 10 * number;
        let name = format!("turn {number}");
        let events = log(
            now,
            turn(number, &name, vec![reply(&format!("{number}"), 1_000_000)]),
        );
        read_log(db, &"a".into(), &events, false).unwrap();
        for period in [LimitKind::Day, LimitKind::Month] {
            budget::warn(db, budgets, period, Time(now)).unwrap();
        }
        counts.push(notices(db, NoticeType::BudgetReached));
    }
    assert_eq!(counts, [1, 3, 3, 4, 5]);
}

#[test]
fn a_low_balance_is_announced_again_only_after_a_top_up() {
    let ledger = InMemory::default();
    let db = ledger.db();
    let counts = [10.0, 9.99, -0.5, 60.0, 3.0].map(|balance| {
        budget::note_balance(db, balance, "10".parse().unwrap()).unwrap();
        notices(db, NoticeType::BalanceLow)
    });
    assert_eq!(counts, [0, 1, 1, 1, 2]);
}
