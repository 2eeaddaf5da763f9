use super::*;
use crate::{
    lifecycle::rewind::{Cut, cut_before, mode_after, queued_messages, span},
    model::{
        Selection,
        log::{Ending, Event, Kind, Message, Origin},
    },
};

const ENDED: Kind = Kind::TurnEnded(Ending::Completed);

fn turn(number: i64, seconds: i64) -> TurnKey {
    TurnKey {
        started_at: at(seconds),
        number,
    }
}

/// Each event's `seq` and its time in seconds are its place.
fn log(kinds: Vec<Kind>) -> Vec<Event> {
    let event = |(seq, kind)| Event {
        seq,
        time: at(seq),
        kind,
    };
    (0..).zip(kinds).map(event).collect()
}

fn selection(model: &str) -> Selection {
    Selection {
        provider: "deepseek-official".into(),
        model: model.into(),
        reasoning_effort: None,
    }
}

fn reply() -> Kind {
    Kind::Reply {
        id: "reply".into(),
        text: String::new(),
        model: None,
        tokens: None,
    }
}

#[test]
fn later_ops_are_undone_latest_first_and_an_earlier_one_that_woke_is_not() {
    let owners = [1, 2, 1, 3, 2].map(OpKey);
    let turns: Vec<_> = (0..).map(|n| turn(n, n)).zip(owners).collect();
    let from_second = span(OpKey(2), &turns).unwrap();
    assert_eq!(from_second.first_turn, turn(1, 1));
    assert_eq!(from_second.undone, [OpKey(3), OpKey(2)]);
    assert_eq!(from_second.woken, [OpKey(1)]);
    assert_eq!(span(OpKey(4), &turns), None);
}

#[test]
fn the_cut_is_at_the_end_of_the_turn_before_with_the_model_that_the_op_began_on() {
    let log = log(vec![
        Kind::TurnStarted(1),
        Kind::Selected(selection("first")),
        ENDED,
        Kind::ModeChanged(PermissionMode::ReadOnly),
        Kind::TurnStarted(2),
        Kind::Selected(selection("second")),
        reply(),
        Kind::Selected(selection("third")),
        ENDED,
        Kind::TurnStarted(3),
        ENDED,
    ]);
    let expected = Cut {
        turn_end_seq: Some(2),
        selection: Some(selection("second")),
        mode: Some(PermissionMode::ReadOnly),
    };
    assert_eq!(cut_before(turn(2, 4), &log), Some(expected));
    let cut = |turn| cut_before(turn, &log).unwrap();
    assert_eq!(cut(turn(1, 0)).turn_end_seq, None);
    assert_eq!(cut(turn(3, 9)).selection, Some(selection("third")));
    assert_eq!(cut_before(turn(2, 5), &log), None);
}

#[test]
fn a_prompt_that_no_turn_has_taken_is_still_queued() {
    let splice = |next_turn, start, removed, ids: &[&str]| {
        let message = |id: &&str| Message {
            id: (*id).into(),
            text: String::new(),
            origin: Origin::Prompt(None),
        };
        Kind::Queue {
            next_turn,
            start,
            removed,
            inserted: ids.iter().map(message).collect(),
            claimed: true,
        }
    };
    let log = log(vec![
        splice(true, 0, 0, &["taken", "waiting"]),
        splice(true, 0, 1, &[]),
        splice(false, 7, 7, &["steer"]),
    ]);
    assert_eq!(queued_messages(&log), ["waiting".into(), "steer".into()]);
}

#[test]
fn a_rewind_never_raises_the_mode_nor_keeps_lent_access() {
    use PermissionMode::{DangerFullAccess as Full, ReadOnly, WorkspaceWrite as Usual};
    for (at_cut, now, is_lent, expected) in [
        (Full, Usual, false, Usual),
        (Full, Full, true, Usual),
        (Full, Full, false, Full),
        (Usual, Full, false, Usual),
        (Usual, ReadOnly, false, ReadOnly),
        (ReadOnly, Usual, false, ReadOnly),
    ] {
        assert_eq!(mode_after(Some(at_cut), Some(now), is_lent), Some(expected));
    }
    assert_eq!(mode_after(None, Some(Full), false), Some(Usual));
}
