//! Steering an op, and following it up.

use serde_json::json;

use crate::{
    lifecycle::OpKey,
    model::{ErrorCode, FollowUpRequest, PermissionMode, Problem, Steer, Time},
    testing::scene::Scene,
};

async fn steer(scene: &Scene, op: OpKey, text: &str, key: Option<&str>) -> Result<(), Problem> {
    let steer = Steer {
        text: text.into(),
        by: "adapter".into(),
        sent_at: Time::now(),
    };
    let key = key.map(str::to_owned);
    scene.ops.prompter.steer(op, steer, key).await
}

async fn follow_up(scene: &Scene, op: OpKey, text: &str, key: Option<&str>) -> OpKey {
    let request = FollowUpRequest {
        text: text.into(),
        caller: None,
    };
    let accepted = scene.ops.follow_up(op, request, key.map(str::to_owned));
    let next = accepted.await.unwrap();
    scene.settle().await;
    next
}

async fn steers_of(scene: &Scene, op: OpKey) -> Vec<String> {
    let steers = scene.op(op).await.steers;
    steers.into_iter().map(|steer| steer.text).collect()
}

#[tokio::test(start_paused = true)]
async fn a_steer_joins_the_task_of_a_queued_op_and_is_refused_by_an_ended_one() {
    let scene = Scene::new(None).await;
    let (first, session) = scene.delegate(json!({})).await;
    let (second, _) = scene.delegate(json!({"sessionId": session})).await;
    for _ in 0..2 {
        steer(&scene, second, "also", Some("key")).await.unwrap();
    }
    scene.finish(&session).await;
    assert_eq!(scene.dsh.session(&session).prompts[1], "go\n\nalso");
    assert_eq!(steers_of(&scene, second).await, ["also"]);
    let refused = steer(&scene, first, "late", None).await;
    assert_eq!(refused.unwrap_err().code, ErrorCode::OpEnded);
    assert!(steers_of(&scene, first).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn one_key_sends_one_steer_before_and_after_the_ops_end() {
    let scene = Scene::new(None).await;
    let (op, session) = scene.delegate(json!({})).await;
    let repeat = || steer(&scene, op, "tabs", Some("key"));
    tokio::try_join!(repeat(), repeat()).unwrap();
    let refused = steer(&scene, op, "spaces", Some("key")).await;
    assert_eq!(refused.unwrap_err().code, ErrorCode::IdempotencyKeyReused);
    while scene.standing(op).await == "running" {
        scene.finish(&session).await;
    }
    repeat().await.unwrap();
    assert_eq!(follow_up(&scene, op, "tabs", Some("key")).await, op);
    assert_eq!(scene.dsh.session(&session).prompts, ["go", "tabs"]);
    assert_eq!(steers_of(&scene, op).await, ["tabs"]);
}

#[tokio::test(start_paused = true)]
async fn a_steer_that_dsh_did_not_get_is_not_listed_and_can_be_repeated() {
    let scene = Scene::new(None).await;
    let (op, session) = scene.delegate(json!({})).await;
    scene.ops.edges.upstream.set_client(None);
    steer(&scene, op, "tabs", Some("key")).await.unwrap_err();
    assert!(steers_of(&scene, op).await.is_empty());
    scene
        .ops
        .edges
        .upstream
        .set_client(Some(scene.dsh.client()));
    steer(&scene, op, "tabs", Some("key")).await.unwrap();
    assert_eq!(scene.dsh.session(&session).prompts, ["go", "tabs"]);
}

#[tokio::test(start_paused = true)]
async fn a_follow_up_has_the_ops_session_and_limits_and_never_full_access() {
    for (had, gets) in [
        (PermissionMode::ReadOnly, PermissionMode::ReadOnly),
        (
            PermissionMode::WorkspaceWrite,
            PermissionMode::WorkspaceWrite,
        ),
        (
            PermissionMode::DangerFullAccess,
            PermissionMode::WorkspaceWrite,
        ),
    ] {
        let scene = Scene::new(None).await;
        let terms = json!({"permissionMode": had, "timeout": 77, "approvalTimeout": 0,
            "allow": ["rm -r build"]});
        let (op, session) = scene.delegate(terms).await;
        scene.finish(&session).await;
        let next = follow_up(&scene, op, "more", Some("key")).await;
        assert_eq!(follow_up(&scene, op, "more", Some("key")).await, next);
        assert_eq!(scene.op(op).await.follow_up_mode, Some(gets));
        let head = scene.ops.edges.head(next).await.unwrap();
        let order = head.order.unwrap();
        assert_eq!(head.session_id, Some(session));
        assert_eq!(order.permission_mode, gets);
        assert_eq!(
            (order.timeout.as_secs(), order.approval_timeout),
            (77, None)
        );
        assert!(order.allowed_commands.is_empty());
    }
}
