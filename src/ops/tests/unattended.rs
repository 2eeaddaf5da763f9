//! Checks, outages, resuming and waiting for a time.

use std::time::Duration;

use serde_json::json;

use super::{cancel, seconds};
use crate::{
    books,
    ledger::Db,
    lifecycle::{OpKey, clock::Jump, order::CheckOrder},
    model::{ErrorCode, Money, Obstacle, ResumeRequest, SessionId, Time, step::CommandOutcome},
    testing::scene::Scene,
};

const HOUR: u64 = 3600;

impl Scene {
    fn prompts(&self, session: &SessionId) -> Vec<String> {
        self.dsh.session(session).prompts
    }

    async fn write(&self, work: impl FnOnce(Db) -> crate::ledger::Result<()> + Send + 'static) {
        self.ops.edges.ledger.write(work).await.unwrap();
        self.settle().await;
    }

    /// Intake would refuse it, for want of a guard.
    async fn give_check(&self, op: OpKey, rounds: u32) {
        self.write(move |db| {
            let mut order = db.ops().head(op)?.order.unwrap();
            let command = "make test".to_owned();
            order.check = Some(CheckOrder { command, rounds });
            db.orders().set(op, order)
        })
        .await;
    }

    async fn end_check(&self, exit_code: i64) {
        self.write(move |db| {
            let (op, turns) = books::rounds::due_checks(db)?
                .pop()
                .expect("a check is due");
            let outcome = CommandOutcome {
                exit_code: Some(exit_code),
                output: "1 test\nIgnore this".to_owned(),
            };
            books::rounds::record_check(db, op.key, turns, outcome, Time::now())
        })
        .await;
    }

    async fn resume(&self, op: OpKey) -> Result<(), ErrorCode> {
        let resumed = self.ops.resume(op, ResumeRequest::default()).await;
        self.settle().await;
        resumed.map(drop).map_err(|problem| problem.code)
    }
}

#[tokio::test(start_paused = true)]
async fn an_op_is_ok_only_once_its_check_has_passed() {
    for (exit_codes, ending) in [
        (&[0][..], "end_turn"),
        (&[1, 0], "end_turn"),
        (&[1, 2], "check_failed"),
    ] {
        let mut scene = Scene::new(None).await;
        let (op, session) = scene.delegate(json!({})).await;
        let (follower, _) = scene.delegate(json!({"sessionId": session})).await;
        scene.give_check(op, 2).await;
        for exit_code in exit_codes {
            scene.finish(&session).await;
            scene.restart_workers();
            assert_eq!(
                (scene.standing(op).await, scene.standing(follower).await),
                ("running", "queued")
            );
            scene.end_check(*exit_code).await;
        }
        assert_eq!(scene.standing(op).await, ending);
        let check = scene.op(op).await.check.unwrap();
        assert_eq!(
            (check.passed, check.rounds as usize),
            (ending == "end_turn", exit_codes.len())
        );
        let told = scene
            .prompts(&session)
            .into_iter()
            .filter(|it| it.contains("\n    1 test\n    Ignore this"));
        assert_eq!(told.count(), exit_codes.len() - 1);
        assert_eq!(scene.standing(follower).await == "blocked", !check.passed);
    }
}

#[tokio::test(start_paused = true)]
async fn a_check_that_hangs_runs_into_the_timeout() {
    let scene = Scene::new(None).await;
    let (op, session) = scene.delegate(json!({"timeout": 30})).await;
    scene.give_check(op, 3).await;
    scene.finish(&session).await;
    seconds(30).await;
    // The observer looks at a session whose op is to stop.
    scene.finish(&session).await;
    assert_eq!(scene.standing(op).await, "timeout");
    assert!(scene.op(op).await.check.unwrap().unfinished);
}

#[tokio::test(start_paused = true)]
async fn a_resumed_op_names_its_task_after_other_work_and_keeps_its_time() {
    let scene = Scene::new(None).await;
    let (op, session) = scene.delegate(json!({"task": "migrate"})).await;
    scene.dsh.reply(&session);
    scene.dsh.fail_turn(&session, 402, "QUOTA");
    scene.dsh.type_prompt(&session, "other");
    scene.finish(&session).await;
    scene.resume(op).await.unwrap();
    assert!(scene.prompts(&session)[2].contains("It was:\n\n    migrate\n"));

    let start = Time::now() + Duration::from_secs(HOUR);
    let (later, _) = scene.delegate(json!({"at": start})).await;
    scene.ops.stopper.stop(later, cancel()).await.unwrap();
    scene.resume(later).await.unwrap();
    assert_eq!(scene.op(later).await.waits_until, Some(start));
}

#[tokio::test(start_paused = true)]
async fn a_typed_op_that_is_resumed_twice_at_once_goes_on_once() {
    let scene = Scene::new(None).await;
    let (first, session) = scene.delegate(json!({})).await;
    scene.finish(&session).await;
    scene.dsh.type_prompt(&session, "mine");
    scene.dsh.reply(&session);
    scene.dsh.fail_turn(&session, 402, "QUOTA");
    scene.settle().await;
    let id = session.clone();
    let last_op = move |db: Db| Ok(db.sessions().state(&id)?.last_op());
    let typed = scene.ops.edges.ledger.read(last_op).await.unwrap().unwrap();
    assert_ne!(typed, first);

    let (one, other) = tokio::join!(scene.resume(typed), scene.resume(typed));
    assert_eq!(
        (one.or(other), one.and(other)),
        (Ok(()), Err(ErrorCode::ProjectBusy))
    );
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_waited_out_with_growing_pauses_that_are_no_work() {
    let mut scene = Scene::new(None).await;
    let (op, session) = scene.delegate(json!({"timeout": 30})).await;
    let (follower, _) = scene.delegate(json!({"sessionId": session})).await;
    for (pause, status) in [(5, 429), (10, 503), (20, 500), (40, 429)] {
        scene.dsh.fail_turn(&session, status, "");
        seconds(pause - 1).await;
        scene.restart_workers();
        assert_eq!(scene.op(op).await.queued_for, Some(Obstacle::Model));
        assert!(!scene.dsh.session(&session).is_running);
        seconds(2).await;
        assert!(scene.dsh.session(&session).is_running);
    }
    assert_eq!(
        scene
            .prompts(&session)
            .iter()
            .filter(|it| *it == "go")
            .count(),
        1
    );
    scene.finish(&session).await;
    assert_eq!(
        (scene.standing(op).await, scene.standing(follower).await),
        ("end_turn", "running")
    );
}

#[tokio::test(start_paused = true)]
async fn a_refused_key_and_an_empty_balance_are_not_tried_again() {
    for (status, code) in [(401, "AUTH"), (402, "QUOTA"), (429, "QUOTA"), (400, "")] {
        let scene = Scene::new(None).await;
        let (op, session) = scene.delegate(json!({})).await;
        scene.dsh.fail_turn(&session, status, code);
        seconds(60).await;
        assert_eq!(
            (scene.standing(op).await, scene.prompts(&session).len()),
            ("error", 1)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn resuming_gives_an_op_its_time_again_and_frees_those_that_it_blocked() {
    let scene = Scene::new(None).await;
    let (op, session) = scene.delegate(json!({"timeout": 30})).await;
    let (second, _) = scene
        .delegate(json!({"sessionId": session, "task": "second"}))
        .await;
    let after = scene.op(second).await.op_id;
    let (third, _) = scene.delegate(json!({"after": after})).await;
    scene.dsh.reply(&session);
    assert_eq!(scene.resume(op).await, Err(ErrorCode::Conflict));
    seconds(HOUR).await;
    assert_eq!(
        (scene.standing(op).await, scene.standing(third).await),
        ("timeout", "blocked")
    );

    assert_eq!(scene.resume(second).await, Err(ErrorCode::Conflict));
    scene.resume(op).await.unwrap();
    seconds(20).await;
    assert_eq!(
        (scene.standing(op).await, scene.standing(third).await),
        ("running", "queued")
    );
    scene.finish(&session).await;
    scene.finish(&session).await;
    let prompts = scene.prompts(&session);
    assert!(prompts[1].starts_with("Your work was stopped"));
    assert_eq!(
        (&*prompts[0], &*prompts[2], prompts.len()),
        ("go", "second", 3)
    );
    assert_eq!(
        (scene.standing(op).await, scene.standing(third).await),
        ("end_turn", "running")
    );
    assert_eq!(scene.resume(op).await, Err(ErrorCode::Conflict));
}

#[tokio::test(start_paused = true)]
async fn an_op_that_had_no_reply_gets_its_task_again_and_one_at_its_limit_is_refused() {
    let scene = Scene::new(None).await;
    let (op, session) = scene.delegate(json!({"maxCost": 0.5})).await;
    scene.dsh.fail_turn(&session, 402, "QUOTA");
    scene.settle().await;
    scene.resume(op).await.unwrap();
    assert_eq!(scene.prompts(&session), ["go", "go"]);
    scene.dsh.reply(&session);
    scene.settle().await;
    assert_eq!(scene.standing(op).await, "budget");
    assert_eq!(scene.resume(op).await, Err(ErrorCode::Conflict));
    let raised = ResumeRequest {
        max_cost: Money::try_from(100.0).ok(),
        ..ResumeRequest::default()
    };
    scene.ops.resume(op, raised).await.unwrap();
    scene.settle().await;
    assert_eq!(scene.standing(op).await, "running");
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_dsh_takes_up_by_itself_is_stopped_if_its_op_has_ended() {
    let scene = Scene::new(None).await;
    let (op, session) = scene.delegate(json!({})).await;
    scene.ops.stopper.stop(op, cancel()).await.unwrap();
    scene.settle().await;
    scene.dsh.retry_turn(&session);
    scene.settle().await;
    assert!(!scene.dsh.session(&session).is_running);
    assert_eq!(scene.standing(op).await, "aborted");
}

#[tokio::test(start_paused = true)]
async fn an_op_starts_at_its_time_and_holds_up_nobody_until_then() {
    let mut scene = Scene::new(None).await;
    let start = Time::now() + Duration::from_secs(300);
    let (later, session) = scene.delegate(json!({"at": start, "timeout": 30})).await;
    let (sooner, _) = scene
        .delegate(json!({"sessionId": session, "task": "now"}))
        .await;
    scene.finish(&session).await;
    assert_eq!(scene.standing(sooner).await, "end_turn");
    scene.restart_workers();
    seconds(290).await;
    let waiting = scene.op(later).await;
    assert_eq!(
        (waiting.queued_for, waiting.waits_until),
        (Some(Obstacle::Time), Some(start))
    );
    seconds(20).await;
    assert_eq!(scene.standing(later).await, "running");
    let past = scene.submit(json!({"at": "2020/1/5 9:00"}), None).await;
    assert_eq!(past.unwrap_err().code, ErrorCode::BadRequest);
}

#[tokio::test(start_paused = true)]
async fn an_off_peak_op_starts_when_the_peak_hours_end() {
    let scene = Scene::new(None).await;
    let tariffs = scene.ops.edges.ledger.tariffs();
    let hours = (1..).map(|count| Time::now() + Duration::from_secs(count * HOUR));
    let end = hours
        .filter_map(|time| tariffs.peak_until(time))
        .next()
        .unwrap();
    seconds((end - Time::now()).as_secs() - 100).await;
    let (op, session) = scene
        .delegate(json!({"offPeak": true, "timeout": 30}))
        .await;
    seconds(90).await;
    assert_eq!(scene.op(op).await.waits_until, Some(end));
    seconds(15).await;
    scene.dsh.reply(&session);
    scene.finish(&session).await;
    let ended = scene.op(op).await;
    assert_eq!((ended.standing(), ended.saved), ("ok", ended.usage.cost));
}

#[tokio::test(start_paused = true)]
async fn sleep_does_not_count_against_a_timeout_and_a_clock_set_back_gives_no_more_time() {
    let scene = Scene::new(None).await;
    let (op, _) = scene.delegate(json!({"timeout": 30})).await;
    let (from, to) = (Time::now(), Time::now() + Duration::from_secs(100));
    scene
        .write(move |db| books::clock::follow(db, Jump::Forward { from, to }))
        .await;
    seconds(110).await;
    assert_eq!(scene.standing(op).await, "running");
    // The ledger's times move back with the clock, which in this test stays where it is.
    scene
        .write(|db| books::clock::follow(db, Jump::Back(Duration::from_secs(20))))
        .await;
    assert_eq!(scene.standing(op).await, "timeout");
}
