//! Queues, limits and lent access, around a fake dsh and on paused time.

use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;

use crate::{
    lifecycle::{Cause, Stop},
    model::{ErrorCode, Message, Money, PermissionMode, State},
    testing::scene::Scene,
};

const FULL: PermissionMode = PermissionMode::DangerFullAccess;
const USUAL: PermissionMode = PermissionMode::WorkspaceWrite;

fn cancel() -> Stop {
    Stop::new(Cause::Aborted, "cancelled")
}

async fn seconds(count: u64) {
    sleep(Duration::from_secs(count)).await;
}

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
    let (_, session) = scene.delegate(json!({})).await;
    let (second, _) = scene.delegate(json!({"sessionId": session})).await;
    let (third, _) = scene.delegate(json!({"sessionId": session})).await;
    assert_eq!(scene.standing(second).await, "queued");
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
    seconds(11).await;
    assert_eq!(scene.standing(op).await, "timeout");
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
async fn a_steer_joins_the_task_of_a_queued_op_and_is_refused_by_an_ended_one() {
    let scene = Scene::new(None).await;
    let (first, session) = scene.delegate(json!({})).await;
    let (second, _) = scene.delegate(json!({"sessionId": session})).await;
    scene
        .ops
        .prompter
        .steer(second, "also".into())
        .await
        .unwrap();
    scene.finish(&session).await;
    assert_eq!(scene.dsh.session(&session).prompts[1], "go\n\nalso");
    let refused = scene.ops.prompter.steer(first, "late".into()).await;
    assert_eq!(refused.unwrap_err().code, ErrorCode::OpEnded);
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
