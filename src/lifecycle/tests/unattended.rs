use std::collections::HashSet;

use super::*;
use crate::{
    lifecycle::{
        clock::{Jump, jump, needs_the_machine},
        rounds::{OUTAGE_LIMIT, Rest, Rounds},
        servers::{Listener, Listeners},
        world::World,
    },
    model::{Background, BackgroundKind},
};

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

#[test]
fn a_jump_of_the_clock_is_told_from_time_that_has_passed() {
    let forward = |from, to| {
        Some(Jump::Forward {
            from: at(from),
            to: at(to),
        })
    };
    for (after, passed, expected) in [
        (101, 1, None),
        (104, 4, None),
        (102, 1, None),
        // Asleep, where the monotonic clock stops, and where it does not.
        (2500, 1, forward(101, 2500)),
        (2500, 2400, forward(101, 2500)),
        (41, 1, Some(Jump::Back(seconds(60)))),
    ] {
        assert_eq!(
            jump(at(100), at(after), seconds(passed), true),
            expected,
            "{after}, {passed}"
        );
    }
}

#[test]
fn a_model_is_tried_up_to_the_limit_which_each_reply_renews() {
    let rest = |replies| Rest {
        conclusion: Conclusion::Failed(Stop::new(Cause::Error, "429")),
        is_outage: true,
        was_held: false,
        replies,
        stop: None,
    };
    let (mut rounds, mut now) = (Rounds::default(), at(0));
    let mut try_with = |replies| {
        let is_over = rounds.after_turns(&order(), rest(replies), now).is_some();
        now = rounds.retries_at().unwrap_or(now);
        (!is_over).then_some(now)
    };
    let renewed_at = (0..20).filter_map(|_| try_with(0)).last().unwrap();
    let last_try = std::iter::from_fn(|| try_with(1)).last().unwrap();
    assert!((OUTAGE_LIMIT - seconds(600)..=OUTAGE_LIMIT).contains(&(last_try - renewed_at)));
}

#[test]
fn a_job_is_a_server_once_it_has_held_one_port_for_five_seconds() {
    let job = |id: &str| Background {
        id: id.into(),
        kind: BackgroundKind::Job,
        session_id: "s".into(),
        brief: String::new(),
    };
    let listener = |started, port| Listener {
        session_id: "s".into(),
        command_started_at: at(started),
        port,
    };
    let serves = |jobs: &[Background], each_second: &dyn Fn(u16) -> Vec<Listener>| {
        let mut listeners = Listeners::default();
        for second in 0..6 {
            listeners.saw(HashSet::from_iter(each_second(second)), seconds(1));
        }
        listeners.account_for(jobs, at(10))
    };
    let (one, two) = ([job("a")], [job("a"), job("b")]);
    assert!(serves(&one, &|_| vec![listener(11, 80)]));
    assert!(serves(&two, &|_| vec![listener(11, 80), listener(12, 81)]));
    assert!(
        !serves(&one, &|second| vec![listener(11, 80 + second)]),
        "a test run"
    );
    assert!(
        !serves(&one, &|_| vec![listener(9, 80)]),
        "an earlier op's server"
    );
    assert!(
        !serves(&two, &|_| vec![listener(11, 80), listener(11, 81)]),
        "a build beside a server"
    );
}

#[test]
fn the_machine_is_kept_awake_for_work_and_for_a_start_in_the_night() {
    let starting = |hours: i64| {
        let mut queued = op(1, OpState::Queued);
        queued.head.order.as_mut().unwrap().not_before = Some(at(hours * 3600));
        queued
    };
    for (op, expected) in [
        (op(1, running()), true),
        (op(1, ended(Conclusion::Completed)), false),
        (starting(8), true),
        (starting(48), false),
    ] {
        let world = World {
            ops: vec![op],
            ..World::default()
        };
        assert_eq!(needs_the_machine(&world, at(0)), expected);
    }
}
