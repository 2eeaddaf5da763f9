use std::time::Duration;

use tokio::time::Instant;

use super::*;
use crate::observer::tracker::{QUIET, Tracker};

fn child_of(parent: &str, id: &str, is_subagent: bool) -> Session {
    Session {
        parent: Some(parent.into()),
        is_subagent,
        ..session(id)
    }
}

/// `a` and its subagent, whose logs are whole up to `seq` 4.
fn family(now: Instant) -> Tracker {
    let mut tracker = Tracker::new(
        vec![session("a"), child_of("a", "sub", true)],
        Vec::new(),
        now,
    );
    tracker.fetched(&"a".into(), 5);
    tracker.fetched(&"sub".into(), 5);
    tracker
}

#[test]
fn a_live_event_is_kept_only_if_it_follows_on() {
    let now = Instant::now();
    for (case, id, seq, kind, is_kept, falls_behind) in [
        ("the next", "a", 5, Kind::StepEnded, true, false),
        ("a repeat", "a", 4, Kind::StepEnded, false, false),
        ("after a gap", "a", 6, Kind::StepEnded, false, true),
        ("a subagent's step", "sub", 5, Kind::StepEnded, true, false),
        (
            "a turn that needs its parent's log",
            "sub",
            5,
            Kind::TurnStarted(1),
            false,
            true,
        ),
    ] {
        let mut tracker = family(now);
        let (batch, _) = tracker.sort(vec![logged(id, event(seq, kind))], now);
        let behind = tracker.take_behind(now).contains("a");
        assert_eq!(
            (!batch.logs.is_empty(), behind),
            (is_kept, falls_behind),
            "{case}"
        );
    }
}

#[test]
fn a_fork_is_read_after_its_origin_and_a_parent_after_its_subagents() {
    let now = Instant::now();
    let sessions = vec![
        child_of("a", "fork", false),
        child_of("a", "sub", true),
        session("a"),
    ];
    let tracker = Tracker::new(sessions, Vec::new(), now);
    assert_eq!(
        tracker.stale_lineage(&"fork".into(), now),
        ["a".into(), "fork".into()]
    );
    let fetched = tracker.sessions_to_fetch(&"a".into(), false, now);
    assert_eq!(
        fetched
            .iter()
            .map(|session| &*session.id)
            .collect::<Vec<_>>(),
        ["sub", "a"]
    );
}

#[test]
fn a_family_is_quiet_only_when_none_of_it_has_run_for_a_while() {
    let now = Instant::now();
    let mut tracker = family(now);
    let status = |running| {
        vec![Signal::Running {
            session_id: "sub".into(),
            running,
        }]
    };
    tracker.sort(status(true), now);
    let later = now + QUIET * 9;
    assert!(tracker.take_quiet(vec!["a".into()], later).is_empty());
    tracker.sort(status(false), later);
    assert!(
        tracker
            .take_quiet(vec!["a".into()], later + QUIET / 2)
            .is_empty()
    );
    assert_eq!(tracker.take_quiet(vec!["a".into()], later + QUIET).len(), 1);
}

#[test]
fn a_history_that_fails_is_retried_ever_later_and_holds_its_ops_open() {
    let mut now = Instant::now();
    let mut tracker = family(now);
    for seconds in [1, 2, 4] {
        tracker.fetch_failed(&session("a"), false, &"no".into(), now);
        tracker.family_fetched(&"a".into(), false, now);
        assert!(tracker.take_settleable(now).is_empty());
        now += Duration::from_secs(seconds);
        assert!(
            tracker
                .take_behind(now - Duration::from_millis(1))
                .is_empty()
        );
        assert!(tracker.take_behind(now).contains("a"));
    }
}

#[test]
fn parents_that_form_a_loop_hang_nothing() {
    let now = Instant::now();
    let tracker = Tracker::new(
        vec![child_of("b", "a", true), child_of("a", "b", true)],
        Vec::new(),
        now,
    );
    assert_eq!(tracker.sessions_to_fetch(&"a".into(), true, now).len(), 2);
}

#[test]
fn a_subagent_that_was_refused_before_it_ran_is_read_as_soon_as_it_runs() {
    let now = Instant::now();
    let mut tracker = family(now);
    let subagent = child_of("a", "sub", true);
    tracker.fetch_failed(&subagent, true, &"no descriptor".into(), now);
    assert!(tracker.take_behind(now + QUIET).is_empty());

    let runs = Signal::Running {
        session_id: subagent.id.clone(),
        running: true,
    };
    tracker.sort(vec![runs], now);
    assert!(
        tracker
            .take_behind(now)
            .contains(&subagent.parent.clone().unwrap())
    );
    // A refusal is now a passing one, and keeps the op from ending without this log.
    tracker.fetch_failed(&subagent, true, &"no descriptor".into(), now);
    assert!(tracker.is_in_doubt(&"a".into()));
}
