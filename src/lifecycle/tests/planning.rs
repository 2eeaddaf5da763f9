use super::*;
use crate::{
    lifecycle::{
        limits::{self, Daily, Spend},
        plan::{Action, LiveOp, World, plan},
    },
    model::{Money, Session},
};

fn op(key: i64, state: OpState) -> LiveOp {
    let head = OpHead {
        key: OpKey(key),
        id: format!("op_{key}").into(),
        session_id: Some("s".into()),
        cwd: None,
        caller: "api".into(),
        started_at: at(0),
        is_logged: state != OpState::Queued,
        state,
        order: Some(order()),
    };
    LiveOp::of(head)
}

fn world(ops: Vec<LiveOp>) -> World {
    World {
        ops,
        ..World::default()
    }
}

fn cause_of_stop(world: &World, second: i64) -> Option<Cause> {
    plan(world, at(second))
        .into_iter()
        .find_map(|action| match action {
            Action::Stop(_, stop) | Action::Abandon(_, _, stop) => Some(stop.cause),
            _ => None,
        })
}

#[test]
fn queued_ops_are_sent_one_by_one_and_only_to_an_idle_session() {
    let mut queue = world(vec![op(1, OpState::Queued), op(2, OpState::Queued)]);
    assert_eq!(plan(&queue, at(1)), [Action::Send(OpKey(1))]);
    queue.busy_sessions.insert("s".into());
    assert_eq!(plan(&queue, at(1)), []);
    assert_eq!(
        plan(
            &world(vec![op(1, OpState::Queued), op(2, running())]),
            at(1)
        ),
        []
    );
}

#[test]
fn full_access_is_taken_back_before_the_next_op_is_sent() {
    let mut next = world(vec![op(2, OpState::Queued)]);
    next.elevated.push((OpKey(1), "s".into()));
    assert_eq!(plan(&next, at(1)), [Action::Lower(OpKey(1), "s".into())]);
}

#[test]
fn only_a_stopped_ops_own_turns_are_cancelled() {
    let session = Session::with_id("s".into());
    let mut stopped = world(vec![op(1, stopping())]);
    stopped.busy_sessions.insert("s".into());
    assert_eq!(plan(&stopped, at(1)), []);
    stopped.ops[0].working.push(session.clone());
    assert_eq!(
        plan(&stopped, at(1)),
        [Action::CancelTurn(OpKey(1), session)]
    );
}

#[test]
fn a_budget_stops_a_delegated_op_and_never_one_typed_in_dsh() {
    let daily = |spent| {
        Some(Daily {
            budget: Money(10),
            spent: Money(spent),
        })
    };
    for (max_cost, cost, has_unpriced, daily, stops) in [
        (Some(5), 4, false, None, false),
        (Some(5), 5, false, None, true),
        (None, 0, false, daily(9), false),
        (None, 0, false, daily(10), true),
        (None, 0, true, None, false),
        (Some(5), 0, true, None, true),
        (None, 0, true, daily(0), true),
    ] {
        let mut world = World {
            daily,
            ..world(vec![op(1, running())])
        };
        world.ops[0].spend = Spend {
            cost: Money(cost),
            has_unpriced,
        };
        world.ops[0].head.order = Some(Order {
            max_cost: max_cost.map(Money),
            ..order()
        });
        assert_eq!(cause_of_stop(&world, 1), stops.then_some(Cause::Budget));
        world.ops[0].head.order = None;
        assert_eq!(cause_of_stop(&world, 1000), None);
    }
}

#[test]
fn the_clock_pauses_while_any_decision_is_pending() {
    let wait = |from, to: Option<i64>| (at(from), to.map(at));
    for (waits, deadline) in [
        (vec![], 100),
        (vec![wait(10, Some(30))], 120),
        (vec![wait(10, Some(30)), wait(20, Some(25))], 120),
        (vec![wait(10, Some(30)), wait(20, Some(50))], 140),
    ] {
        let is_over = |second| limits::timed_out(&order(), at(0), &waits, at(second)).is_some();
        assert_eq!([is_over(deadline - 1), is_over(deadline)], [false, true]);
    }
    assert_eq!(
        limits::timed_out(&order(), at(0), &[wait(10, None)], at(9999)),
        None
    );
}

#[test]
fn an_op_that_is_out_of_sight_for_long_is_given_up() {
    for (seconds, expected) in [(20, None), (21, Some(Cause::Error))] {
        let mut world = world(vec![op(1, running())]);
        world.ops[0].blindness = Some((Duration::from_secs(seconds), "frozen".into()));
        assert_eq!(cause_of_stop(&world, 1), expected);
    }
}
