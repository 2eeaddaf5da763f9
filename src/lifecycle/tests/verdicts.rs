use PermissionMode::{DangerFullAccess as Full, ReadOnly, WorkspaceWrite as Write};

use super::*;
use crate::{
    lifecycle::{
        limits::Period,
        verdict::{Facts, Log, Records, Unbooked, Verdict, verdict},
    },
    model::{LimitKind, Money, step::Step},
};

/// What began the step's turn.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Began {
    OurPrompt,
    TypedPrompt,
    /// A job's end, a schedule or a goal.
    Nothing,
    Subagent,
}
use Began::*;

fn step(began: Began) -> Step {
    Step {
        session_id: "s".into(),
        is_subagent: began == Subagent,
        mode: Some(Write),
        prompt_id: match began {
            OurPrompt => Some("op_1".into()),
            TypedPrompt | Subagent => Some("a-uuid".into()),
            Nothing => None,
        },
        ..Step::default()
    }
}

/// Of a session in which a delegated op is running, as the ledger has it.
fn facts(began: Began, log: Log) -> Facts {
    let records = Records {
        has_delegated_past: true,
        has_delegated_work: true,
        prompted: (began == OurPrompt).then(|| op(1, running())),
        in_turn: (began != TypedPrompt).then(|| op(1, running())),
        ..Records::default()
    };
    Facts {
        records: Some(records),
        log,
        is_observed: true,
        has_sent_an_op: true,
        unbooked: Unbooked::default(),
        now: at(1),
    }
}

fn records(facts: &mut Facts) -> &mut Records {
    facts.records.as_mut().unwrap()
}

fn each_op(facts: &mut Facts, change: impl Fn(&mut LiveOp)) {
    let Records {
        prompted, in_turn, ..
    } = records(facts);
    prompted.iter_mut().chain(in_turn).for_each(change);
}

fn unreadable() -> Log {
    Log::Unreadable("gone".into())
}

fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Hold(_) => "hold",
        Verdict::Ask(..) => "ask",
        Verdict::Wait => "wait",
        Verdict::Book => "book",
        Verdict::Decline(_) => "decline",
        Verdict::Run { op: Some(_), .. } => "op",
        Verdict::Run { op: None, .. } => "person",
        Verdict::Refuse(..) => "refuse",
        Verdict::RefuseBlindly(_) => "blind",
        Verdict::ReadLog { may_retry: true } => "read",
        Verdict::ReadLog { may_retry: false } => "read-once",
    }
}

/// The verdicts on a step that our prompt, a typed one, nothing and a parent began.
fn row(log: Log, change: impl Fn(&mut Facts)) -> String {
    let words = [OurPrompt, TypedPrompt, Nothing, Subagent].map(|began| {
        let mut facts = facts(began, log.clone());
        change(&mut facts);
        word(verdict(&step(began), &facts))
    });
    words.join(" ")
}

#[test]
fn a_log_that_is_read_says_whose_turn_it_is() {
    assert_eq!(row(Log::Read, |_| {}), "op person op op");
}

#[test]
fn only_our_own_prompt_needs_no_reading_and_then_only_the_first_step_does() {
    assert_eq!(row(Log::Unchecked, |_| {}), "op read-once read read");
    assert_eq!(row(Log::ReadInThisTurn, |_| {}), "op read-once op op");
    let claimable = |facts: &mut Facts| records(facts).is_turn_claimable = true;
    assert_eq!(
        row(Log::ReadInThisTurn, claimable),
        "op read-once read read"
    );
}

#[test]
fn under_a_budget_a_step_that_is_not_metered_waits_for_the_log() {
    let daily = |facts: &mut Facts| {
        records(facts).periods.push(Period {
            kind: LimitKind::Day,
            budget: Money(10),
            spent: Money(0),
        });
    };
    let own = |facts: &mut Facts| {
        each_op(facts, |op| {
            op.head.order.as_mut().unwrap().max_cost = Some(Money(10))
        });
    };
    assert_eq!(row(Log::ReadInThisTurn, daily), "read read-once read read");
    assert_eq!(row(Log::ReadInThisTurn, own), "read read-once read read");
    assert_eq!(row(Log::Read, own), "op person op op");
    let spent = |facts: &mut Facts| {
        own(facts);
        each_op(facts, |op| op.spend.cost = Money(10));
    };
    assert_eq!(row(Log::Read, spent), "refuse person refuse refuse");
}

#[test]
fn nothing_is_taken_on_trust_while_dsh_is_out_of_sight() {
    let unobserved = |facts: &mut Facts| facts.is_observed = false;
    assert_eq!(
        row(Log::ReadInThisTurn, unobserved),
        "read read-once read read"
    );
}

#[test]
fn with_no_log_only_what_is_surely_a_persons_runs() {
    assert_eq!(row(unreadable(), |_| {}), "blind person blind blind");
    let idle = |facts: &mut Facts| records(facts).has_delegated_work = false;
    assert_eq!(row(unreadable(), idle), "blind person person person");
    assert_eq!(row(Log::Unchecked, idle), "op read-once read-once read");
}

#[test]
fn with_no_ledger_a_prompt_is_judged_by_its_form() {
    let lost = |facts: &mut Facts| facts.records = None;
    assert_eq!(row(Log::Unchecked, lost), "read read-once read read");
    assert_eq!(row(unreadable(), lost), "blind person blind blind");
    let unused = |facts: &mut Facts| (facts.records, facts.has_sent_an_op) = (None, false);
    assert_eq!(row(Log::Unchecked, unused), "person person person person");
}

#[test]
fn a_session_that_never_had_a_delegated_op_waits_for_nothing() {
    for log in [Log::Unchecked, unreadable()] {
        let typed = |facts: &mut Facts| {
            (facts.records, facts.is_observed) = (Some(Records::default()), false);
        };
        assert_eq!(row(log, typed), "person person person person");
    }
}

#[test]
fn a_prompt_that_names_an_op_of_another_session_or_one_that_has_ended_proves_nothing() {
    let elsewhere = |facts: &mut Facts| each_op(facts, |op| op.session_id = "other".into());
    let over =
        |facts: &mut Facts| each_op(facts, |op| op.head.state = ended(Conclusion::Completed));
    assert_eq!(row(Log::Unchecked, elsewhere), "read read-once read read");
    assert_eq!(row(Log::Unchecked, over), "read read-once read read");
}

#[test]
fn nothing_runs_for_an_op_that_is_stopped_or_out_of_time() {
    let stopped = |facts: &mut Facts| each_op(facts, |op| op.head.state = stopping());
    let late = |facts: &mut Facts| facts.now = at(100);
    assert_eq!(
        row(Log::ReadInThisTurn, stopped),
        "refuse read-once refuse refuse"
    );
    assert_eq!(
        row(Log::ReadInThisTurn, late),
        "refuse read-once refuse refuse"
    );
}

#[test]
fn a_step_runs_in_no_higher_mode_than_its_owners() {
    for (began, opens_turn, now, given, is_lent, log, set) in [
        (
            OurPrompt,
            true,
            Write,
            Full,
            true,
            Log::Unchecked,
            Some(Full),
        ),
        (OurPrompt, false, Write, Full, true, Log::Unchecked, None),
        (
            OurPrompt,
            false,
            Full,
            ReadOnly,
            false,
            Log::Unchecked,
            Some(ReadOnly),
        ),
        (Nothing, true, Write, Full, false, Log::Read, None),
        (Subagent, false, Full, Write, false, Log::Read, Some(Write)),
        (TypedPrompt, true, Full, Full, true, Log::Read, Some(Write)),
        (
            TypedPrompt,
            true,
            Full,
            Full,
            true,
            unreadable(),
            Some(Write),
        ),
        (TypedPrompt, true, ReadOnly, Full, true, unreadable(), None),
        (TypedPrompt, true, Full, Full, false, Log::Read, None),
    ] {
        let step = Step {
            opens_turn,
            mode: Some(now),
            ..step(began)
        };
        let mut facts = facts(began, log);
        records(&mut facts).is_lent = is_lent;
        each_op(&mut facts, |op| {
            op.head.order.as_mut().unwrap().permission_mode = given
        });
        let Verdict::Run { mode, .. } = verdict(&step, &facts) else {
            panic!("{step:?}");
        };
        assert_eq!(mode, set, "{began:?} {opens_turn} {now} {given} {is_lent}");
    }
}

#[test]
fn a_forks_full_access_is_lowered_while_its_log_cannot_say_whose_it_is() {
    let step = Step {
        mode: Some(Full),
        ..step(TypedPrompt)
    };
    let mut facts = facts(TypedPrompt, unreadable());
    records(&mut facts).is_parent_lent = true;
    let (op, mode) = (None, Some(Write));
    assert_eq!(verdict(&step, &facts), Verdict::Run { op, mode });
}
