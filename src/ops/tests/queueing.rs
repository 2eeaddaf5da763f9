//! Queues, limits and lent access, around a fake dsh and on paused time.

use serde_json::json;

use super::{cancel, seconds};
use crate::{
    model::{ErrorCode, Message, Money, Obstacle, Op, PermissionMode, State},
    testing::scene::Scene,
};

const FULL: PermissionMode = PermissionMode::DangerFullAccess;
const USUAL: PermissionMode = PermissionMode::WorkspaceWrite;

#[tokio::test(start_paused = true)]
async fn a_prompt_is_sent_once_through_a_restart() {
    let mut scene = Scene::new(None).await;
    let (op, session) = scene.delegate(json!({})).await;
    scene.restart_workers();
    scene.settle().await;
    scene.finish(&session).await;
    assert_eq!(scene.dsh.session(&session).prompts, ["go"]);
    assert_eq!(scene.standing(op).await, "end_turn");
}

#[tokio::test(start_paused = true)]
async fn a_follow_up_waits_for_its_session_and_is_blocked_by_a_failure() {
    let scene = Scene::new(None).await;
    let (first, session) = scene.delegate(json!({})).await;
    let (second, _) = scene.delegate(json!({"sessionId": session})).await;
    let (third, _) = scene.delegate(json!({"sessionId": session})).await;
    for (op, ahead) in [(second, first), (third, second)] {
        let Op {
            queued_for,
            queued_behind,
            ..
        } = scene.op(op).await;
        assert_eq!(queued_for, Some(Obstacle::Op));
        assert_eq!(queued_behind, Some(scene.op(ahead).await.op_id));
    }
    scene.finish(&session).await;
    assert_eq!(scene.standing(second).await, "running");
    scene.dsh.end_turn(&session, "error");
    scene.settle().await;
    assert_eq!(scene.standing(third).await, "blocked");
    assert_eq!(scene.dsh.session(&session).prompts.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn an_op_is_cancelled_in_dsh_at_its_timeout_and_not_before() {
    let scene = Scene::new(None).await;
    let (op, session) = scene.delegate(json!({"timeout": 30})).await;
    seconds(20).await;
    assert_eq!(scene.standing(op).await, "running");
    seconds(11).await;
    assert_eq!(scene.standing(op).await, "timeout");
    assert!(!scene.dsh.session(&session).is_running);
}

#[tokio::test(start_paused = true)]
async fn an_op_times_out_behind_a_person_whose_turn_goes_on() {
    let scene = Scene::new(None).await;
    let (_, session) = scene.delegate(json!({})).await;
    scene.finish(&session).await;
    scene.dsh.type_prompt(&session, "mine");
    let (op, _) = scene
        .delegate(json!({"sessionId": session, "timeout": 10}))
        .await;
    assert_eq!(scene.op(op).await.queued_for, Some(Obstacle::Person));
    seconds(11).await;
    let why = scene.op(op).await.error.unwrap().to_string();
    assert!(
        why.contains("timed out") && why.contains("person's turn"),
        "{why}"
    );
    assert!(scene.dsh.session(&session).is_running);
}

#[tokio::test(start_paused = true)]
async fn cancelling_a_queued_op_leaves_the_running_one_alone() {
    let scene = Scene::new(None).await;
    let (first, session) = scene.delegate(json!({})).await;
    let (second, _) = scene.delegate(json!({"sessionId": session})).await;
    scene.ops.stopper.stop(second, cancel()).await.unwrap();
    scene.settle().await;
    assert_eq!(scene.standing(first).await, "running");
    scene.finish(&session).await;
    assert_eq!(scene.standing(second).await, "aborted");
    assert_eq!(scene.dsh.session(&session).prompts.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_op_is_stopped_at_its_own_limit_of_cost() {
    let scene = Scene::new(None).await;
    let (op, session) = scene.delegate(json!({"maxCost": 0.5})).await;
    scene.dsh.reply(&session);
    scene.settle().await;
    assert_eq!(scene.standing(op).await, "budget");
}

#[tokio::test(start_paused = true)]
async fn at_the_daily_budget_no_further_op_is_sent() {
    let scene = Scene::new(Some(Money::try_from(0.5).unwrap())).await;
    let (_, spender) = scene.delegate(json!({})).await;
    scene.dsh.reply(&spender);
    scene.settle().await;
    let (op, session) = scene.delegate(json!({})).await;
    assert_eq!(scene.standing(op).await, "budget");
    assert!(scene.dsh.session(&session).prompts.is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_op_that_is_out_of_sight_for_twenty_seconds_fails() {
    let scene = Scene::new(None).await;
    let (op, _) = scene.delegate(json!({})).await;
    scene
        .ops
        .edges
        .status
        .set(State::Unreachable, Message::from("gone"));
    seconds(19).await;
    assert_eq!(scene.standing(op).await, "running");
    seconds(2).await;
    assert_eq!(scene.standing(op).await, "error");
}

#[tokio::test(start_paused = true)]
async fn a_prompt_that_dsh_refuses_ends_its_op() {
    let scene = Scene::new(None).await;
    *scene.dsh.refuses_prompts.lock() = true;
    let (op, _) = scene.delegate(json!({})).await;
    assert_eq!(scene.standing(op).await, "error");
}

#[tokio::test(start_paused = true)]
async fn full_access_goes_back_after_its_op_and_at_once_in_a_fork() {
    let scene = Scene::new(None).await;
    let (_, session) = scene.delegate(json!({"permissionMode": FULL})).await;
    let fork = scene.dsh.fork(&session);
    scene.settle().await;
    let modes = || [&session, &fork].map(|id| scene.dsh.session(id).mode);
    assert_eq!(modes(), [FULL, USUAL]);
    scene.finish(&session).await;
    assert_eq!(modes(), [USUAL, USUAL]);
}

#[tokio::test(start_paused = true)]
async fn full_access_that_a_person_chooses_stays() {
    let scene = Scene::new(None).await;
    let (_, session) = scene.delegate(json!({"permissionMode": FULL})).await;
    let fork = scene.dsh.fork(&session);
    scene.settle().await;
    scene.dsh.choose_mode(&fork, FULL);
    scene.finish(&session).await;
    scene.dsh.choose_mode(&session, FULL);
    scene.settle().await;
    assert_eq!(
        [&session, &fork].map(|id| scene.dsh.session(id).mode),
        [FULL; 2]
    );
}

#[tokio::test(start_paused = true)]
async fn tasks_at_once_make_one_op_for_a_key_and_one_current_session_for_a_folder() {
    let scene = Scene::new(None).await;
    let keyed = || scene.submit(json!({}), Some("key"));
    let (one, other) = tokio::join!(keyed(), keyed());
    assert_eq!(one.unwrap(), other.unwrap());
    let changed = scene.submit(json!({"task": "other"}), Some("key")).await;
    assert_eq!(changed.unwrap_err().code, ErrorCode::IdempotencyKeyReused);

    let continuing = || scene.delegate(json!({"session": "continue"}));
    let ((_, one), (_, other)) = tokio::join!(continuing(), continuing());
    assert_eq!(one, other);
}

#[tokio::test(start_paused = true)]
async fn a_refused_op_leaves_no_attachment() {
    let scene = Scene::new(None).await;
    let attachments = json!([{"name": "a.txt", "data": "YQ=="}]);
    let kept = || {
        std::fs::read_dir(scene.ops.edges.data.attachments())
            .unwrap()
            .count()
    };
    let misplaced = json!({"cwd": "/no/such/folder", "attachments": attachments});
    assert!(scene.submit(misplaced, None).await.is_err());
    assert_eq!(kept(), 0);
    scene.delegate(json!({"attachments": attachments})).await;
    assert_eq!(kept(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_follow_up_has_no_deadline_while_it_waits_and_names_the_op_that_blocks_it() {
    let scene = Scene::new(None).await;
    let (first, session) = scene.delegate(json!({})).await;
    let (second, _) = scene
        .delegate(json!({"sessionId": session, "timeout": 1}))
        .await;
    seconds(10).await;
    assert_eq!(scene.standing(second).await, "queued");
    scene.ops.stopper.stop(first, cancel()).await.unwrap();
    scene.settle().await;
    assert_eq!(scene.standing(second).await, "blocked");
    let why = scene.op(second).await.error.unwrap().to_string();
    assert!(why.contains(&*scene.op(first).await.op_id), "{why}");
}

#[tokio::test(start_paused = true)]
async fn an_op_that_comes_after_another_waits_for_it_in_a_session_of_its_own() {
    let scene = Scene::new(None).await;
    let (first, session) = scene.delegate(json!({})).await;
    let after = scene.op(first).await.op_id;
    let (second, _) = scene.delegate(json!({"after": after})).await;
    assert_eq!(scene.standing(second).await, "queued");
    scene.finish(&session).await;
    assert_eq!(scene.standing(second).await, "running");
}

#[tokio::test(start_paused = true)]
async fn ops_that_may_write_take_turns_in_a_project_unless_one_is_parallel() {
    let scene = Scene::new(None).await;
    let (_, session) = scene.delegate(json!({"permissionMode": USUAL})).await;
    let (writer, _) = scene.delegate(json!({"permissionMode": USUAL})).await;
    let (reader, _) = scene.delegate(json!({})).await;
    assert_eq!(scene.standing(writer).await, "queued");
    assert_eq!(scene.standing(reader).await, "running");
    scene.finish(&session).await;
    assert_eq!(scene.standing(writer).await, "running");
    let (parallel, _) = scene
        .delegate(json!({"permissionMode": USUAL, "parallel": true}))
        .await;
    assert_eq!(scene.standing(parallel).await, "running");
}

#[tokio::test(start_paused = true)]
async fn a_queued_op_outlasts_a_short_absence_of_dsh_and_not_one_as_long_as_its_timeout() {
    for (away, expected) in [(5, "running"), (12, "timeout")] {
        let scene = Scene::new(None).await;
        let (_, session) = scene.delegate(json!({})).await;
        let (op, _) = scene
            .delegate(json!({"sessionId": session, "timeout": 10}))
            .await;
        scene.ops.edges.upstream.set_client(None);
        scene.finish(&session).await;
        seconds(away).await;
        scene
            .ops
            .edges
            .upstream
            .set_client(Some(scene.dsh.client()));
        scene.settle().await;
        assert_eq!(scene.standing(op).await, expected, "{away}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_loan_is_on_record_for_just_as_long_as_its_op_runs() {
    let scene = Scene::new(None).await;
    let (_, session) = scene.delegate(json!({"permissionMode": FULL})).await;
    let lent = scene.ops.edges.ledger.read(|db| db.loans().outstanding());
    assert_eq!(lent.await.unwrap()[0].session_id, session);
    scene.finish(&session).await;
    let lent = scene.ops.edges.ledger.read(|db| db.loans().outstanding());
    assert_eq!(lent.await.unwrap(), []);
}
