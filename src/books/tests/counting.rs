use super::*;
use crate::{dsh, model::log::Signal, testing::fuzz};

#[test]
fn chunks_compaction_forks_and_replays_count_once() {
    let ledger = InMemory::default();
    let db = ledger.db();
    let compaction = |tokens| Kind::SideRequest {
        purpose: crate::model::Purpose::Compaction,
        id: "c".into(),
        model: Some(model()),
        tokens,
    };
    let mut past = turn(1, "p1", vec![Kind::Metered(tokens(100)), reply("m1", 100)]);
    past.extend([compaction(None), compaction(Some(tokens(50)))]);
    let forked = [past.clone(), turn(2, "p2", vec![reply("m2", 10)])].concat();
    let (past, forked) = (log(LATE_EVENING, past), log(LATE_EVENING, forked));
    add_session(db, "a", None, false);
    add_session(db, "fork", Some("a"), false);

    read_whole(db, "a", &past);
    assert_eq!(total(db).output_tokens, 150);
    for _ in 0..2 {
        read_whole(db, "fork", &forked);
        read_whole(db, "a", &past);
        assert_eq!((total(db).output_tokens, all_ops(db).len()), (160, 2));
    }
    assert_eq!(total(db).unmetered_requests, 0);
}

#[test]
fn forks_of_a_deleted_session_count_their_shared_past_once() {
    let ledger = InMemory::default();
    let db = ledger.db();
    let past = log(
        0,
        turn(1, "p1", vec![Kind::Metered(tokens(100)), reply("m1", 100)]),
    );
    for fork in ["b", "c"] {
        add_session(db, fork, Some("gone"), false);
        read_whole(db, fork, &past);
    }
    assert_eq!((total(db).output_tokens, all_ops(db).len()), (100, 1));
    assert_eq!(super::texts::find(db, "said m1", 0).items.len(), 2);
}

#[test]
fn days_are_beijing_days_and_a_malformed_event_stops_nothing() {
    let ledger = InMemory::default();
    let db = ledger.db();
    let first = turn(
        1,
        "p1",
        vec![Kind::Malformed("tool/call".into()), reply("m1", 1)],
    );
    let second = turn(2, "p2", vec![reply("m2", 2)]);
    add_session(db, "a", None, false);
    read_whole(
        db,
        "a",
        &[
            log(LATE_EVENING, first),
            log(LATE_EVENING + 120_000, second),
        ]
        .concat(),
    );
    settle(db, "a", Activity::Recent);

    let days = db.usage().report(Grouping::Day, None, None).unwrap().groups;
    let days: Vec<_> = days
        .iter()
        .map(|day| (&*day.key, day.usage.output_tokens))
        .collect();
    assert_eq!(days, [("2026-12-31", 1), ("2027-01-01", 2)]);
    assert_eq!(db.sessions().flagged_events().unwrap(), 1);
    assert!(all_ops(db).iter().all(|op| op.status == OpStatus::Ok));
}

#[test]
fn a_parent_that_never_heard_from_its_subagent_is_not_done() {
    let ledger = InMemory::default();
    let db = ledger.db();
    let starts_child = call(Some(Effect::SubagentStarted("child".into())));
    let parent = log(
        0,
        turn(1, "p", [vec![reply("m1", 100)], starts_child].concat()),
    );
    let child = log(6, turn(1, "q", vec![reply("m2", 200)]));
    add_session(db, "a", None, false);
    add_session(db, "child", Some("a"), true);
    for (id, events) in [("a", &parent), ("child", &child)] {
        read_whole(db, id, events);
        settle(db, "a", Activity::Recent);
        assert_eq!(all_ops(db)[0].status, OpStatus::Running);
    }
    settle(db, "a", Activity::Idle);
    let op = &all_ops(db)[0];
    assert_eq!(op.status, OpStatus::Interrupted);
    assert_eq!(
        (op.usage.output_tokens, op.subagent_usage.output_tokens),
        (300, 200)
    );
}

#[test]
fn whatever_damaged_frames_came_before_the_next_turn_is_counted_exactly() {
    let recording = include_str!("../../../benches/recorded-frames.jsonl").lines();
    let is_telling =
        |frame: &&str| frame.contains("session/event") && !frame.contains("text-delta");
    let frames: Vec<_> = recording
        .filter(is_telling)
        .filter(|frame| frame.len() < 3000)
        .collect();
    let ledger = InMemory::default();
    let db = ledger.db();
    add_session(db, "a", None, false);
    let mut read = 0;
    fuzz::damaged(&frames, |frame| {
        if let Ok(Some(Signal::Logged { event, .. })) = dsh::parse_frame(frame) {
            read_log(db, &"a".into(), &[event], false).unwrap();
            settle(
                db,
                "a",
                if read % 16 == 0 {
                    Activity::Idle
                } else {
                    Activity::Recent
                },
            );
            read += 1;
        }
    });
    assert!(
        read > frames.len() * 2,
        "too few damaged frames reached the reader"
    );

    let before = total(db).output_tokens;
    let sound = log(
        LATE_EVENING * 2,
        turn(9999, "sound", vec![reply("last", 77)]),
    );
    read_log(db, &"a".into(), &sound, false).unwrap();
    settle(db, "a", Activity::Recent);
    let op = all_ops(db)
        .into_iter()
        .find(|op| op.task == "sound")
        .unwrap();
    assert_eq!((op.status, op.usage.output_tokens), (OpStatus::Ok, 77));
    assert_eq!(total(db).output_tokens, before + 77);
}

#[test]
fn no_damaged_import_fails_or_counts_twice() {
    let record = json!({
        "opId": "op_mst1abcd_k3f", "task": "任务", "status": "ok", "sessionId": "s",
        "startedAt": "2026-08-15T01:00:00.000Z", "durationMs": 42300, "stopReason": "end_turn",
        "output": "好", "usage": {"inputTokens": 900, "outputTokens": 310},
    });
    let samples = [
        format!("{record}"),
        format!("[{record}]"),
        format!("{record}\r\n{record}"),
    ];
    let ledger = InMemory::default();
    let db = ledger.db();
    fuzz::damaged(&samples.each_ref().map(String::as_str), |text| {
        let (ops, _) = ImportedOp::parse_all(text).unwrap();
        import(db, &ops).unwrap();
        let once = total(db);
        assert_eq!((import(db, &ops).unwrap().imported, total(db)), (0, once));
    });
    assert!(total(db).output_tokens >= 310);
}

#[test]
fn an_op_that_a_restored_backup_holds_as_queued_ends_as_its_log_says() {
    let ledger = InMemory::default();
    let db = ledger.db();
    let op = delegate(db, json!({}));
    read_whole(db, "a", &log(0, turn_of(&op, 1, vec![reply("m1", 5)])));
    settle(db, "a", Activity::Recent);
    assert_eq!(all_ops(db)[0].status, OpStatus::Ok);
}
