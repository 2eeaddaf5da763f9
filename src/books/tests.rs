//! The reader as a state machine: made-up logs, read in every way in which real ones arrive.

use serde_json::{Value, json};

use super::*;
use crate::{
    dsh::{Ending, Event, Kind, Message, Model, Origin, Session},
    model::{Grouping, OpStatus},
    tariff::Tokens,
};

/// 2026-12-31 23:59 in Beijing.
const LATE_EVENING: i64 = 1_798_732_740_000;

async fn ledger() -> (Ledger, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (
        Ledger::open(
            &folder.path().join("ledger.sqlite"),
            Tariffs::default(),
            Vec::new(),
        )
        .await
        .unwrap(),
        folder,
    )
}

fn session(id: &str, parent: Option<&str>, is_subagent: bool) -> Session {
    Session {
        id: id.into(),
        cwd: Some("/p".into()),
        parent: parent.map(Into::into),
        is_subagent,
        ..Session::default()
    }
}

fn tokens(output: i64) -> Option<Tokens> {
    Some(Tokens {
        output,
        ..Tokens::default()
    })
}

fn model() -> Model {
    Model {
        provider: "deepseek-official".into(),
        model: "deepseek-flash".into(),
    }
}

fn reply(id: &str, output: i64) -> Kind {
    Kind::Reply {
        id: id.into(),
        text: format!("said {id}"),
        model: Some(model()),
        tokens: tokens(output),
    }
}

fn turn(number: i64, prompt: &str, middle: Vec<Kind>) -> Vec<Kind> {
    let prompt = Kind::Message(Message {
        id: prompt.into(),
        text: prompt.into(),
        origin: Origin::Prompt(None),
    });
    let start = [
        Kind::TurnStarted(number),
        Kind::RequestStarted,
        prompt,
        Kind::ModelChosen(model()),
    ];
    start
        .into_iter()
        .chain(middle)
        .chain([Kind::TurnEnded(Ending::Completed)])
        .collect()
}

fn log(start: i64, kinds: Vec<Kind>) -> Vec<Event> {
    (0..)
        .zip(kinds)
        .map(|(seq, kind)| Event {
            seq,
            time: Time(start + seq),
            kind,
        })
        .collect()
}

fn output_tokens(db: &Db) -> i64 {
    db.usage(Grouping::Day, None, None)
        .unwrap()
        .total
        .output_tokens
}

fn all_ops(db: &Db) -> Vec<crate::model::Op> {
    db.ops(&OpFilter {
        limit: 500,
        ..OpFilter::default()
    })
    .unwrap()
    .ops
}

#[tokio::test]
async fn chunks_compaction_forks_and_replays_count_once() {
    let (ledger, _folder) = ledger().await;
    let compaction = |tokens| Kind::SideRequest {
        id: "c".into(),
        model: Some(model()),
        tokens,
    };
    let mut past = turn(
        1,
        "p1",
        vec![Kind::Metered(tokens(100).unwrap()), reply("m1", 100)],
    );
    past.extend([compaction(None), compaction(tokens(50))]);
    let forked = [past.clone(), turn(2, "p2", vec![reply("m2", 10)])].concat();
    let (past, forked) = (log(LATE_EVENING, past), log(LATE_EVENING, forked));
    let check = ledger.write(move |db| {
        db.list_sessions(&[session("a", None, false), session("fork", Some("a"), false)])?;
        db.read_log("a", &past, true)?;
        assert_eq!(output_tokens(db), 150);
        for _ in 0..2 {
            db.read_log("fork", &forked, true)?;
            db.read_log("a", &past, true)?;
            assert_eq!((output_tokens(db), all_ops(db).len()), (160, 2));
        }
        assert_eq!(
            db.usage(Grouping::Day, None, None)?
                .total
                .unmetered_requests,
            0
        );
        Ok(())
    });
    check.await.unwrap();
}

#[tokio::test]
async fn forks_of_a_deleted_session_count_their_shared_past_once_and_are_both_found() {
    let (ledger, _folder) = ledger().await;
    let past = log(
        0,
        turn(
            1,
            "p1",
            vec![Kind::Metered(tokens(100).unwrap()), reply("m1", 100)],
        ),
    );
    let check = ledger.write(move |db| {
        db.list_sessions(&[
            session("b", Some("gone"), false),
            session("c", Some("gone"), false),
        ])?;
        ["b", "c"]
            .iter()
            .try_for_each(|fork| db.read_log(fork, &past, true))?;
        assert_eq!((output_tokens(db), all_ops(db).len()), (100, 1));
        assert_eq!(
            db.search(&Query::parse("said m1").unwrap(), 0)?.items.len(),
            2
        );
        Ok(())
    });
    check.await.unwrap();
}

#[tokio::test]
async fn days_are_beijing_days_and_a_malformed_event_stops_nothing() {
    let (ledger, _folder) = ledger().await;
    let mut events = log(
        LATE_EVENING,
        turn(
            1,
            "p1",
            vec![Kind::Malformed("tool/call".into()), reply("m1", 1)],
        ),
    );
    events.extend(log(
        LATE_EVENING + 120_000,
        turn(2, "p2", vec![reply("m2", 2)]),
    ));
    let check = ledger.write(move |db| {
        db.add_session(&session("a", None, false))?;
        db.read_log("a", &events, true)?;
        db.settle("a", false)?;
        let days: Vec<_> = db
            .usage(Grouping::Day, None, None)?
            .groups
            .into_iter()
            .map(|it| (it.key, it.usage.output_tokens))
            .collect();
        assert_eq!(days, [("2026-12-31".into(), 1), ("2027-01-01".into(), 2)]);
        assert_eq!(db.flagged_events()?, 1);
        assert!(all_ops(db).iter().all(|op| op.status == OpStatus::Ok));
        Ok(())
    });
    check.await.unwrap();
}

#[tokio::test]
async fn a_parent_that_never_heard_from_its_subagent_is_not_done() {
    let (ledger, _folder) = ledger().await;
    let call = Kind::ToolCalled {
        call_id: "c".into(),
        name: "subagent".into(),
        args: json!({}),
        about: None,
        searches: 0,
    };
    let effect = Some(crate::dsh::Effect::SubagentStarted("child".into()));
    let result = Kind::ToolReturned {
        call_id: "c".into(),
        failed: false,
        declined: false,
        text: String::new(),
        effect,
    };
    let parent = log(0, turn(1, "p", vec![reply("m1", 100), call, result]));
    let child = log(6, turn(1, "q", vec![reply("m2", 200)]));
    let check = ledger.write(move |db| {
        db.list_sessions(&[session("a", None, false), session("child", Some("a"), true)])?;
        for (id, events) in [("a", &parent), ("child", &child)] {
            db.read_log(id, events, true)?;
            db.settle("a", false)?;
            assert_eq!(all_ops(db)[0].status, OpStatus::Running);
        }
        db.settle("a", true)?;
        let op = &all_ops(db)[0];
        assert_eq!(
            (
                op.status,
                op.usage.output_tokens,
                op.subagent_usage.output_tokens
            ),
            (OpStatus::Interrupted, 300, 200)
        );
        Ok(())
    });
    check.await.unwrap();
}

/// Turns of random steps, with retries, tools and refusals. Returns them and the output tokens that they report.
fn random_turns(random: &mut fastrand::Rng) -> (Vec<Kind>, i64) {
    let (mut kinds, mut total) = (Vec::new(), 0);
    for number in 1..=random.i64(1..5) {
        let mut middle = Vec::new();
        for step in 0..random.usize(1..5) {
            let (id, output) = (format!("m{number}.{step}"), random.i64(1..1000));
            let metered = Kind::Metered(tokens(output).unwrap());
            let choice = random.u8(..5);
            middle.extend((step > 0).then_some(Kind::RequestStarted));
            middle.extend(match choice {
                0 => vec![Kind::RequestFailed {
                    tokens: None,
                    refused: random.bool(),
                }],
                1 => vec![
                    metered,
                    Kind::RequestFailed {
                        tokens: None,
                        refused: false,
                    },
                ],
                2 => vec![Kind::RequestFailed {
                    tokens: tokens(output),
                    refused: false,
                }],
                3 => vec![metered, reply(&id, output)],
                _ => vec![
                    reply(&id, output),
                    Kind::ToolCalled {
                        call_id: "same".into(),
                        name: "t".into(),
                        args: Value::Null,
                        about: None,
                        searches: 0,
                    },
                ],
            });
            total += if choice == 0 { 0 } else { output };
        }
        kinds.extend(turn(number, &format!("p{number}"), middle));
    }
    (kinds, total)
}

#[tokio::test]
async fn however_a_log_is_split_or_replayed_the_ledger_is_the_same() {
    for seed in 0..40 {
        let mut outcomes = Vec::new();
        for in_pieces in [false, true] {
            let (ledger, _folder) = ledger().await;
            let outcome = ledger.write(move |db| {
                let mut random = fastrand::Rng::with_seed(seed);
                let (kinds, total) = random_turns(&mut random);
                let events = log(LATE_EVENING, kinds);
                db.add_session(&session("a", None, false))?;
                let mut read = 0;
                while read < events.len() {
                    let upto = if in_pieces {
                        (read + random.usize(1..6)).min(events.len())
                    } else {
                        events.len()
                    };
                    let from_start = random.u8(..4) == 0;
                    db.read_log(
                        "a",
                        &events[if from_start { 0 } else { read }..upto],
                        from_start,
                    )?;
                    db.settle("a", false)?;
                    read = upto;
                }
                assert_eq!(output_tokens(db), total, "seed {seed}");
                let ops = all_ops(db).into_iter().map(|op| {
                    json!(crate::model::Op {
                        op_id: String::new(),
                        ..op
                    })
                });
                Ok(ops.collect::<Vec<_>>())
            });
            outcomes.push(outcome.await.unwrap());
        }
        assert_eq!(outcomes[0], outcomes[1], "seed {seed}");
    }
}

#[tokio::test]
async fn search_pages_newest_first_with_short_snippets() {
    let (ledger, _folder) = ledger().await;
    let check = ledger.write(|db| {
        for n in 0..25 {
            let id = format!("s{n}");
            db.add_session(&session(&id, None, false))?;
            db.read_log(
                &id,
                &log(
                    n * 100,
                    turn(
                        1,
                        &format!("{}会议{n}{}", "前".repeat(500), "😀".repeat(500)),
                        Vec::new(),
                    ),
                ),
                true,
            )?;
        }
        let page = |page| db.search(&Query::parse("会议").unwrap(), page).unwrap();
        assert_eq!(
            (
                page(0).items.len(),
                page(0).has_more,
                page(1).items.len(),
                page(1).has_more
            ),
            (20, true, 5, false)
        );
        let hit = &page(0).items[0];
        assert!(
            hit.session_id == "s24"
                && hit.snippet.contains("会议24")
                && hit.snippet.encode_utf16().count() <= 240
        );
        Ok(())
    });
    check.await.unwrap();
}

#[tokio::test]
async fn a_ledger_from_a_newer_gateway_is_refused_untouched() {
    let (ledger, folder) = ledger().await;
    ledger
        .write(|db| db.sql.pragma_update(None, "user_version", 99))
        .await
        .unwrap();
    let reopened = Ledger::open(
        &folder.path().join("ledger.sqlite"),
        Tariffs::default(),
        Vec::new(),
    )
    .await;
    assert!(matches!(reopened, Err(Error::TooNew(99))));
}

#[tokio::test]
async fn no_damaged_frame_stops_the_reader() {
    let frames = include_str!("../../benches/recorded-frames.jsonl")
        .lines()
        .filter(|frame| !frame.contains("text-delta"));
    let frames: Vec<_> = frames
        .filter(|frame| frame.contains("session/event") && frame.len() < 3000)
        .collect();
    let (ledger, _folder) = ledger().await;
    let check = ledger.write(move |db| {
        db.add_session(&session("a", None, false))?;
        crate::fuzz::damaged(&frames, |frame| {
            if let Ok(Some(crate::dsh::Signal::Logged { event, .. })) =
                crate::dsh::parse_frame(frame)
            {
                db.read_log("a", &[event], false).unwrap();
                db.settle("a", frame.len() % 16 == 0).unwrap();
            }
        });
        assert!(output_tokens(db) > 0 && !all_ops(db).is_empty());
        Ok(())
    });
    check.await.unwrap();
}

#[tokio::test]
async fn no_damaged_import_fails_or_counts_twice() {
    let line = r#"{"opId":"op_mst1abcd_k3f","task":"任务","status":"ok","startedAt":"2026-08-15T01:00:00.000Z","durationMs":42300,"sessionId":"s","stopReason":"end_turn","output":"好","usage":{"inputTokens":900,"outputTokens":310}}"#;
    let (ledger, _folder) = ledger().await;
    let check = ledger.write(move |db| {
        crate::fuzz::damaged(
            &[line, &format!("[{line}]"), &format!("{line}\r\n{line}")],
            |text| {
                let (ops, _) = ImportedOp::parse_all(text);
                db.import(&ops).unwrap();
                assert_eq!(db.import(&ops).unwrap().imported, 0);
            },
        );
        assert!(output_tokens(db) >= 310 && !all_ops(db).is_empty());
        Ok(())
    });
    check.await.unwrap();
}
