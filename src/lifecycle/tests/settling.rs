use super::*;
use crate::{
    lifecycle::settle::{
        Activity::{self, Idle, Recent},
        TurnRecord, Work, settle,
    },
    model::{StopReason, log::Ending},
};

fn own(start: i64, end: Option<(i64, Ending)>) -> TurnRecord {
    TurnRecord {
        by_subagent: false,
        heard_at: None,
        started_at: at(start),
        end: end.map(|(second, ending)| (at(second), ending)),
    }
}

fn done(start: i64, end: i64) -> TurnRecord {
    own(start, Some((end, Ending::Completed)))
}

fn background(start: i64, end: i64, heard: i64) -> TurnRecord {
    TurnRecord {
        by_subagent: true,
        heard_at: Some(at(heard)),
        ..done(start, end)
    }
}

fn work(turns: Vec<TurnRecord>) -> Work {
    let finished = turns
        .iter()
        .rfind(|turn| !turn.by_subagent && turn.end.is_some());
    Work {
        last_finished_turn: finished.map(|turn| turn.started_at),
        turns,
        ..Work::default()
    }
}

/// The op's stop reason or else its status, at a second.
fn verdict(state: &OpState, work: &Work, activity: Activity, second: i64) -> &'static str {
    let settled = settle(state, work, activity, at(second));
    let state = settled.map_or(state.clone(), |(_, conclusion)| ended(conclusion));
    state
        .stop_reason()
        .map_or(state.status().as_str(), StopReason::as_str)
}

#[test]
fn the_last_turn_says_how_an_op_ended() {
    for (ending, expected) in [
        (Ending::Completed, "end_turn"),
        (Ending::MaxTokens, "max_tokens"),
        (Ending::Aborted, "aborted"),
        (Ending::Blocked, "blocked"),
        (Ending::Interrupted, "interrupted"),
        (Ending::Failed("no".into()), "error"),
    ] {
        let work = work(vec![done(0, 1), own(2, Some((3, ending)))]);
        assert_eq!(verdict(&running(), &work, Recent, 3), expected);
    }
}

#[test]
fn an_op_lasts_as_long_as_its_work() {
    let with_goal = Work {
        has_goal: true,
        ..work(vec![done(0, 1)])
    };
    let with_job = Work {
        has_job: true,
        ..work(vec![done(0, 1)])
    };
    let unheard = work(vec![done(0, 1), background(1, 5, 0)]);
    let heard = work(vec![done(0, 1), background(1, 5, 6), done(6, 7)]);
    for (case, work, activity, second, expected) in [
        (
            "an open turn",
            &work(vec![own(0, None)]),
            Recent,
            9,
            "running",
        ),
        ("a prompt on its way", &work(vec![]), Idle, 9, "running"),
        (
            "a prompt that was lost",
            &work(vec![]),
            Idle,
            16,
            "interrupted",
        ),
        ("a goal between rounds", &with_goal, Recent, 9, "running"),
        ("a goal that went quiet", &with_goal, Idle, 9, "end_turn"),
        ("a job", &with_job, Idle, 60, "running"),
        ("a server", &with_job, Idle, 61, "end_turn"),
        ("a parent yet to wake", &unheard, Recent, 9, "running"),
        ("a parent that never woke", &unheard, Idle, 9, "interrupted"),
        ("a parent that has reported", &heard, Recent, 9, "end_turn"),
    ] {
        assert_eq!(
            verdict(&running(), work, activity, second),
            expected,
            "{case}"
        );
    }
}

#[test]
fn a_stop_names_the_ending_unless_it_came_too_late() {
    let timed_out = running()
        .stop(Stop::new(Cause::Timeout, "late"), at(1))
        .unwrap();
    let cut = work(vec![own(0, Some((2, Ending::Aborted)))]);
    assert_eq!(verdict(&timed_out, &cut, Recent, 2), "timeout");
    assert_eq!(
        verdict(&timed_out, &work(vec![done(0, 1)]), Recent, 2),
        "end_turn"
    );
}
