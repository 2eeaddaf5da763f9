use super::*;
use crate::{
    lifecycle::{
        limits::{Period, Spend},
        loan::Loan,
        plan::{Action, plan},
        world::World,
    },
    model::{Background, BackgroundKind, LimitKind, Money, Session},
};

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

fn server() -> Background {
    Background {
        kind: BackgroundKind::Job,
        id: "j".into(),
        session_id: "s".into(),
        brief: "serve".into(),
    }
}

#[test]
fn full_access_goes_back_when_its_op_ends_or_with_no_guard_rests() {
    let lower = Action::Lower("s".into(), PermissionMode::WorkspaceWrite);
    for (state, is_working, is_guarded, is_due) in [
        (OpState::Queued, false, false, false),
        (running(), true, false, false),
        (running(), false, true, false),
        (running(), false, false, true),
        (ended(Conclusion::Completed), false, true, true),
    ] {
        let loans = vec![Loan {
            session_id: "s".into(),
            op: Some(OpKey(1)),
            is_inherited: false,
            lent_at: at(0),
            returned_at: None,
        }];
        let mut world = World {
            loans,
            is_guarded,
            ..world(vec![op(1, state)])
        };
        world.ops[0]
            .working
            .extend(is_working.then(|| Session::with_id("s".into())));
        assert_eq!(plan(&world, at(1)).contains(&lower), is_due, "{world:?}");
    }
}

#[test]
fn only_an_op_that_ends_well_keeps_its_background_work() {
    let done = ended(Conclusion::Completed);
    for (state, is_ended) in [
        (running(), false),
        (done.clone(), false),
        (stopping(), true),
        (done.stop(cancel(), at(2)).unwrap(), true),
        (stopping().end(Conclusion::Completed, at(2)).unwrap(), true),
        (ended(Conclusion::Failed(cancel())), true),
        (ended(Conclusion::Interrupted("died".into())), true),
    ] {
        let mut world = world(vec![op(1, state)]);
        world.ops[0].background.push(server());
        assert_eq!(
            plan(&world, at(3)) == [Action::EndBackground(server())],
            is_ended,
            "{world:?}"
        );
        assert_eq!(world.ops[0].head.halted_by().is_some(), is_ended);
    }
}

#[test]
fn an_op_that_has_ended_meets_its_limits_again_when_it_wakes() {
    let today = Period {
        kind: LimitKind::Day,
        budget: Money(1),
        spent: Money(1),
    };
    let mut world = World {
        periods: vec![today],
        ..world(vec![op(1, ended(Conclusion::Completed))])
    };
    world.ops[0].background.push(server());
    assert_eq!(cause_of_stop(&world, 9), None);
    world.ops[0].working.push(Session::with_id("s".into()));
    assert_eq!(cause_of_stop(&world, 9), Some(Cause::Budget));
}

#[test]
fn a_queued_op_times_out_behind_a_person_or_without_dsh_but_not_behind_an_op() {
    let mut queue = world(vec![op(1, OpState::Queued)]);
    queue.busy_sessions.insert("s".into());
    assert_eq!(cause_of_stop(&queue, 9999), None);
    queue.dsh_fault = Some((Duration::from_secs(100), "gone".into()));
    assert_eq!(
        [99, 100].map(|second| cause_of_stop(&queue, second)),
        [None, Some(Cause::Timeout)]
    );
    queue.dsh_fault = None;
    queue.ops[0].behind_person = Duration::from_secs(100);
    assert_eq!(cause_of_stop(&queue, 100), Some(Cause::Timeout));
}

#[test]
fn a_ledger_that_stays_full_stops_delegated_ops_only() {
    for (seconds, order, expected) in [
        (1, Some(order()), None),
        (6, Some(order()), Some(Cause::Error)),
        (6, None, None),
    ] {
        let mut world = world(vec![op(1, running())]);
        world.ledger_fault = Some((Duration::from_secs(seconds), "full".into()));
        world.ops[0].head.order = order;
        assert_eq!(cause_of_stop(&world, 1), expected);
    }
}

#[test]
fn replies_with_no_usage_stop_an_op_only_under_a_budget() {
    for (max_cost, unmetered_replies, stops) in [
        (Some(Money(9)), 2, false),
        (Some(Money(9)), 3, true),
        (None, 99, false),
    ] {
        let spend = Spend {
            unmetered_replies,
            ..Spend::default()
        };
        assert_eq!(!budget::reached(max_cost, &[], spend).is_empty(), stops);
    }
}

#[test]
fn follow_ups_are_blocked_by_an_op_that_did_not_finish() {
    let cut = || Conclusion::Interrupted("died".into());
    let follower = OpHead {
        started_at: at(5),
        ..op(2, OpState::Queued).head
    };
    for (conclusion, dsh_started_at, is_blocked) in [
        (Conclusion::Completed, None, false),
        (Conclusion::Stopped(cancel()), None, true),
        (cut(), Some(at(9)), true),
        (cut(), Some(at(3)), false),
    ] {
        let stop = queue::blocked_by(&follower, &op(1, ended(conclusion)).head, dsh_started_at);
        assert_eq!(
            stop.is_some_and(|stop| stop.why.to_string().contains("op_1")),
            is_blocked
        );
    }
}

#[test]
fn ops_that_may_write_take_turns_in_a_project() {
    let placed = |project: &str, worktree: Option<&str>| Order {
        workplace: order::Workplace {
            project: project.into(),
            worktree: worktree.map(Into::into),
        },
        ..order()
    };
    for (second, waits) in [
        (placed("/p", None), true),
        (placed("/p/nested", None), true),
        (placed("/pq", None), false),
        (placed("/p", Some("/p/copy")), false),
        (
            Order {
                is_parallel: true,
                ..placed("/p", None)
            },
            false,
        ),
        (
            Order {
                permission_mode: PermissionMode::ReadOnly,
                ..placed("/p", None)
            },
            false,
        ),
        (
            Order {
                after: Some(OpKey(1)),
                ..placed("/q", None)
            },
            true,
        ),
    ] {
        for (first, is_closing) in [(running(), false), (ended(Conclusion::Completed), true)] {
            let mut world = world(vec![
                LiveOp {
                    is_closing,
                    ..op(1, first)
                },
                op(2, OpState::Queued),
            ]);
            world.ops[0].head.order = Some(placed("/p", None));
            world.ops[1].head.order = Some(second.clone());
            world.ops[1].head.session_id = Some("other".into());
            assert_eq!(
                !plan(&world, at(1)).contains(&Action::Send(OpKey(2))),
                waits,
                "{second:?}"
            );
        }
    }
}

#[test]
fn a_grant_covers_one_exact_call_of_a_running_op() {
    use serde_json::json;
    let asking = |args| -> crate::model::Approval {
        let fields = json!({"approvalId": "a", "kind": "approval", "sessionId": "s", "toolName": "bash",
            "args": args, "requestedAt": at(0), "decidedBy": "phone"});
        serde_json::from_value(fields).unwrap()
    };
    let earlier = [asking(
        json!({"command": "push", "workdir": "/a", "description": "one"}),
    )];
    let order = Some(Order {
        allowed_commands: vec!["npm ci".into()],
        ..order()
    });
    for (state, args, by) in [
        (
            running(),
            json!({"command": "push", "workdir": "/a", "description": "two"}),
            Some("phone"),
        ),
        (running(), json!({"command": "push", "workdir": "/b"}), None),
        (
            running(),
            json!({"command": "npm ci", "justification": "net"}),
            Some("api"),
        ),
        (running(), json!({"command": "npm ci "}), None),
        (
            running(),
            json!({"command": "npm ci", "workdir": "/b"}),
            None,
        ),
        (running(), json!(null), None),
        (
            ended(Conclusion::Completed),
            json!({"command": "npm ci"}),
            None,
        ),
    ] {
        let head = OpHead {
            order: order.clone(),
            ..op(1, state).head
        };
        assert_eq!(
            grant::granted_by(&asking(args.clone()), &head, &earlier).as_deref(),
            by,
            "{args}"
        );
    }
}

#[test]
fn only_a_stopped_ops_own_turns_are_cancelled() {
    let session = Session::with_id("s".into());
    let mut stopped = world(vec![op(1, stopping())]);
    stopped.busy_sessions.insert("s".into());
    assert_eq!(plan(&stopped, at(1)), []);
    stopped.ops[0].working.push(session.clone());
    assert_eq!(plan(&stopped, at(1)), [Action::CancelTurn(session)]);
}

#[test]
fn a_budget_stops_a_delegated_op_and_never_one_typed_in_dsh() {
    let daily = |spent| {
        Some(Period {
            kind: LimitKind::Day,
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
            periods: Vec::from_iter(daily),
            ..world(vec![op(1, running())])
        };
        world.ops[0].spend = Spend {
            cost: Money(cost),
            has_unpriced,
            unmetered_replies: 0,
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
        let is_over = |second| limits::worked(at(0), &waits, at(second)) >= order().timeout;
        assert_eq!([is_over(deadline - 1), is_over(deadline)], [false, true]);
    }
    assert_eq!(
        limits::worked(at(0), &[wait(10, None)], at(9999)).as_secs(),
        10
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

#[test]
fn work_that_an_op_wakes_takes_its_turn_among_the_projects_writers() {
    let writer = |key, state, is_working: bool| {
        let mut op = op(key, state);
        op.session_id = format!("s{key}").into();
        op.head.session_id = Some(op.session_id.clone());
        op.head.order.as_mut().unwrap().workplace.project = "/p".into();
        op.working
            .extend(is_working.then(|| Session::with_id(op.session_id.clone())));
        op
    };
    let done = || ended(Conclusion::Completed);
    for is_awake in [false, true] {
        let world = world(vec![
            writer(1, done(), is_awake),
            writer(2, OpState::Queued, false),
        ]);
        assert_eq!(
            plan(&world, at(1)).contains(&Action::Send(OpKey(2))),
            !is_awake
        );
    }
    let woken = writer(2, done(), true);
    for (other, waits) in [
        (writer(3, running(), true), true),
        (writer(3, OpState::Queued, false), false),
        (writer(1, done(), true), true),
        (writer(3, done(), true), false),
        (writer(1, done(), false), false),
        (
            LiveOp {
                session_id: "s2".into(),
                ..writer(3, running(), true)
            },
            false,
        ),
    ] {
        assert_eq!(
            queue::must_yield(&woken, [&woken, &other]),
            waits,
            "{other:?}"
        );
    }
}
