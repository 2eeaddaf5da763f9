//! The waits on a step's path, around a fake dsh and on paused time.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    lifecycle::OpKey,
    model::{Note, PermissionMode, Verdict, log::Model, step::Step},
    steps::{judge::Judge, meter::Meter},
    testing::scene::Scene,
};

fn judge_of(scene: &Scene) -> Judge {
    let edges = &scene.ops.edges;
    let meter = Meter::new(edges.ledger.clone(), edges.data.clone());
    Judge::new(scene.ops.clone(), meter)
}

/// With the step that its prompt begins.
async fn delegated(scene: &Scene, fields: Value) -> (OpKey, Step) {
    let (op, session_id) = scene.delegate(fields).await;
    let step = Step {
        prompt_id: Some(scene.op(op).await.op_id),
        mode: Some(scene.dsh.session(&session_id).mode),
        turn: Some(1),
        session_id,
        ..Step::default()
    };
    (op, step)
}

#[tokio::test(start_paused = true)]
async fn a_step_of_an_ops_own_prompt_asks_dsh_nothing_and_gets_its_variables() {
    let scene = Scene::new(None).await;
    let (_, step) = delegated(&scene, json!({"env": {"PATH": "/callers"}})).await;
    *scene.dsh.refuses_history.lock() = true;
    let answer = judge_of(&scene).judge(&step).await;
    assert!(answer.refusal.is_none());
    assert_eq!(answer.env["PATH"], "/callers");
}

#[tokio::test(start_paused = true)]
async fn under_a_budget_a_step_waits_for_the_reply_that_spends_it() {
    let scene = Scene::new(None).await;
    let (op, step) = delegated(&scene, json!({"maxCost": 0.5})).await;
    let judge = judge_of(&scene);
    assert!(judge.judge(&step).await.refusal.is_none());
    scene.dsh.reply(&step.session_id);
    assert!(judge.judge(&step).await.refusal.is_some());
    scene.settle().await;
    assert_eq!(scene.standing(op).await, "budget");
}

#[tokio::test(start_paused = true)]
async fn with_no_log_a_wake_up_is_held_for_twenty_seconds_and_its_op_is_stopped() {
    let scene = Scene::new(None).await;
    let (op, mut step) = delegated(&scene, json!({})).await;
    step.prompt_id = None;
    *scene.dsh.refuses_history.lock() = true;
    let began = Instant::now();
    let answer = judge_of(&scene).judge(&step).await;
    assert!(answer.refusal.is_some());
    assert_eq!(began.elapsed().as_secs(), 20);
    assert!(
        scene
            .ops
            .edges
            .head(op)
            .await
            .unwrap()
            .halted_by()
            .is_some()
    );
}

#[tokio::test(start_paused = true)]
async fn with_no_log_a_persons_prompt_runs_at_once_and_without_lent_access() {
    let scene = Scene::new(None).await;
    let (_, mut step) = delegated(&scene, json!({"permissionMode": "danger-full-access"})).await;
    step.prompt_id = Some("typed".into());
    *scene.dsh.refuses_history.lock() = true;
    let began = Instant::now();
    let answer = judge_of(&scene).judge(&step).await;
    assert_eq!(began.elapsed(), Duration::ZERO);
    assert!(answer.refusal.is_none());
    assert_eq!(answer.mode, Some(PermissionMode::WorkspaceWrite));
}

#[tokio::test(start_paused = true)]
async fn a_note_goes_on_the_op_whose_turn_it_is_and_only_once() {
    let scene = Scene::new(None).await;
    let (op, step) = delegated(&scene, json!({})).await;
    let judge = judge_of(&scene);
    for _ in 0..2 {
        let notes = vec![Note::Remark("planted".into())];
        judge.add_notes(&step.session(), notes).await.unwrap();
    }
    assert_eq!(scene.op(op).await.notes.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_typed_op_waits_at_a_budget_for_days_and_then_goes_on() {
    let scene = Scene::new("1".parse().ok()).await;
    let (_, session_id) = scene.delegate(json!({})).await;
    scene.finish(&session_id).await;
    scene.dsh.type_prompt(&session_id, "mine");
    scene.dsh.reply(&session_id);
    scene.settle().await;
    let step = Step {
        session_id,
        prompt_id: Some("typed-mine".into()),
        turn: Some(2),
        model: Some(Model {
            provider: "deepseek-official".into(),
            model: "deepseek-flash".into(),
        }),
        ..Step::default()
    };
    let judge = judge_of(&scene);
    for _ in 0..3 {
        assert!(judge.judge(&step).await.is_held);
        tokio::time::sleep(Duration::from_secs(24 * 3600)).await;
    }
    let ledger = &scene.ops.edges.ledger;
    let pending = ledger.read(|db| db.approvals().pending()).await.unwrap();
    let [asked] = &pending[..] else {
        panic!("{pending:?}");
    };
    let go_on = async {
        scene.settle().await;
        let approvals = &scene.ops.approvals;
        let allow = Verdict::AllowedForOp.into();
        approvals.decide(&asked.approval_id, allow, "me").await
    };
    let (answer, decided) = tokio::join!(judge.judge(&step), go_on);
    assert_eq!(decided.unwrap().decided_by.unwrap(), "me");
    assert!(!answer.is_held && answer.refusal.is_none());
}
