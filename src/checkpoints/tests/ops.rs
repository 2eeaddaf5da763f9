//! Recording, undoing and applying an op, around a fake dsh.

use std::{fs, path::Path, time::Duration};

use serde_json::{Value, json};

use crate::{
    checkpoints::Direction,
    lifecycle::OpKey,
    model::{ErrorCode, Problem, Standing},
    testing::scene::Scene,
};

/// An op that has added `new.txt` in its folder.
async fn writer(scene: &Scene, mut fields: Value) -> OpKey {
    fields["permissionMode"] = "workspace-write".into();
    let (op, session) = scene.delegate(fields).await;
    let folder = scene.op(op).await.cwd.unwrap();
    fs::write(Path::new(&folder).join("new.txt"), "new\n").unwrap();
    scene.finish(&session).await;
    op
}

async fn moved(scene: &Scene, op: OpKey, direction: Direction) -> Result<Standing, Problem> {
    let checkpoints = &scene.checkpoints;
    checkpoints
        .move_changes(
            &[op],
            (direction, crate::checkpoints::Scope::Whole),
            Default::default(),
            "test".into(),
        )
        .await?;
    Ok(scene.op(op).await.changes.unwrap().state)
}

fn has_file(scene: &Scene) -> bool {
    Path::new(&scene.project).join("new.txt").exists()
}

#[tokio::test(start_paused = true)]
async fn an_ops_change_is_recorded_and_can_be_undone_twice_and_brought_back() {
    let scene = Scene::new(None).await;
    let op = writer(&scene, json!({})).await;
    assert_eq!(scene.op(op).await.changes.unwrap().files[0].path, "new.txt");
    for _ in 0..2 {
        assert_eq!(
            moved(&scene, op, Direction::Undo).await.unwrap(),
            Standing::Undone
        );
        assert!(!has_file(&scene));
    }
    moved(&scene, op, Direction::Apply).await.unwrap();
    assert!(has_file(&scene));
}

#[tokio::test(start_paused = true)]
async fn an_undo_is_refused_while_another_op_writes_there() {
    let scene = Scene::new(None).await;
    let op = writer(&scene, json!({})).await;
    scene
        .delegate(json!({"permissionMode": "workspace-write"}))
        .await;
    let refusal = moved(&scene, op, Direction::Undo).await.unwrap_err();
    assert_eq!(refusal.code, ErrorCode::ProjectBusy);
    assert!(has_file(&scene));
}

#[tokio::test(start_paused = true)]
async fn a_worktree_goes_when_it_is_applied_and_still_takes_a_follow_up() {
    let scene = Scene::new(None).await;
    let op = writer(&scene, json!({"worktree": true})).await;
    let session = scene.op(op).await.session_id;
    assert!(!has_file(&scene));
    moved(&scene, op, Direction::Apply).await.unwrap();
    assert!(has_file(&scene) && scene.op(op).await.worktree.is_none());
    let follow_up = scene.submit(json!({"sessionId": session}), None).await;
    assert_eq!(scene.op(follow_up.unwrap()).await.session_id, session);
}

#[tokio::test(start_paused = true)]
async fn a_slow_undo_holds_up_only_the_follow_ups_in_its_worktrees() {
    let scene = Scene::new(None).await;
    let op = writer(&scene, json!({"worktree": true})).await;
    let session = scene.op(op).await.session_id;
    let _undoing = scene.checkpoints.move_locks.lock(&scene.project).await;
    let is_taken = async |fields| {
        let submitted = tokio::time::timeout(Duration::from_secs(5), scene.submit(fields, None));
        submitted.await.is_ok()
    };
    assert!(is_taken(json!({})).await);
    assert!(!is_taken(json!({"sessionId": session})).await);
}
