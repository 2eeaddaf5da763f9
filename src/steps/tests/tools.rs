//! What follows a tool's start and end, told as the guard tells it.

use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream},
    task::JoinSet,
    time::sleep,
};

use crate::{
    dsh::Channel, lifecycle::OpKey, model::SessionId, steps::Steps, testing::scene::Scene,
};

/// The guard of a session in which an op is running, in a repository.
struct Guard {
    scene: Scene,
    steps: Arc<Steps>,
    op: OpKey,
    session_id: SessionId,
    stream: BufReader<DuplexStream>,
    last_id: u64,
    workers: JoinSet<()>,
}

impl Guard {
    async fn new() -> Self {
        let scene = Scene::new(None).await;
        fs::create_dir_all(PathBuf::from(&scene.project).join(".git/hooks")).unwrap();
        let (op, session_id) = scene
            .delegate(json!({"permissionMode": "workspace-write"}))
            .await;
        let steps = Arc::new(Steps::new(&scene.ops, 1));
        let (ours, theirs) = tokio::io::duplex(1 << 16);
        let mut workers = JoinSet::new();
        workers.spawn(steps.clone().keep_watch());
        let listener = steps.clone();
        workers.spawn(async move {
            listener
                .listen(Channel::over(theirs), &mut JoinSet::new())
                .await
        });
        Self {
            scene,
            steps,
            op,
            session_id,
            stream: BufReader::new(ours),
            last_id: 0,
            workers,
        }
    }

    async fn ask(&mut self, mut message: Value) -> Value {
        self.last_id += 1;
        message["id"] = self.last_id.into();
        message["sessionId"] = json!(self.session_id);
        message["workspace"] = json!(self.scene.project);
        self.stream
            .write_all(format!("{message}\n").as_bytes())
            .await
            .unwrap();
        self.next_answer().await
    }

    async fn next_answer(&mut self) -> Value {
        let mut line = String::new();
        self.stream.read_line(&mut line).await.unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// A command, with these fields over it.
    async fn begin(&mut self, fields: Value) -> Value {
        let mut tool = json!({"name": "bash", "paths": [], "effect": "commands"});
        tool.as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        self.ask(
            json!({"type": "step", "isSubagent": false, "mode": "workspace-write", "tool": tool}),
        )
        .await
    }

    async fn end(&mut self, begun: &Value) -> Value {
        self.ask(json!({"type": "toolEnded", "step": begun["id"], "hasFailed": false}))
            .await
    }

    async fn set_running(&mut self, are_running: bool) {
        self.ask(json!({"type": "commands", "areRunning": are_running}))
            .await;
    }

    fn file(&self, name: &str) -> PathBuf {
        PathBuf::from(&self.scene.project).join(name)
    }

    fn plant(&self) -> PathBuf {
        let hook = self.file(".git/hooks/pre-commit");
        fs::write(&hook, "planted").unwrap();
        hook
    }

    async fn notes(&self) -> String {
        let notes = self.scene.op(self.op).await.notes;
        notes.iter().map(ToString::to_string).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn a_hook_is_gone_when_its_tool_has_ended_and_both_are_told() {
    let mut guard = Guard::new().await;
    let begun = guard.begin(json!({})).await;
    let hook = guard.plant();
    let ended = guard.end(&begun).await;
    assert!(!hook.exists());
    assert!(ended["notice"].as_str().unwrap().contains("pre-commit"));
    assert!(guard.notes().await.contains("pre-commit"));
}

#[tokio::test(start_paused = true)]
async fn a_hook_that_comes_between_two_tools_is_the_users() {
    let mut guard = Guard::new().await;
    let first = guard.begin(json!({})).await;
    guard.end(&first).await;
    let hook = guard.plant();
    let second = guard.begin(json!({})).await;
    assert!(guard.end(&second).await["notice"].is_null());
    assert!(hook.exists());
}

#[tokio::test(start_paused = true)]
async fn a_hook_from_a_tool_with_full_access_stays() {
    let mut guard = Guard::new().await;
    let begun = guard
        .begin(json!({"requestedMode": "danger-full-access"}))
        .await;
    let hook = guard.plant();
    guard.end(&begun).await;
    assert!(hook.exists());
}

#[tokio::test(start_paused = true)]
async fn a_job_is_watched_after_its_tool_and_the_agent_hears_at_its_next_one() {
    let mut guard = Guard::new().await;
    let begun = guard.begin(json!({})).await;
    guard.set_running(true).await;
    guard.end(&begun).await;
    let hook = guard.plant();
    sleep(Duration::from_secs(1)).await;
    assert!(!hook.exists());
    guard.plant();
    guard.set_running(false).await;
    assert!(!hook.exists());
    let next = guard.begin(json!({})).await;
    assert!(guard.end(&next).await["notice"].is_string());
}

#[tokio::test(start_paused = true)]
async fn a_command_that_no_tool_announced_is_watched_too() {
    let mut guard = Guard::new().await;
    guard.set_running(true).await;
    let hook = guard.plant();
    guard.set_running(false).await;
    assert!(!hook.exists());
}

#[tokio::test(start_paused = true)]
async fn what_is_planted_as_dsh_dies_is_taken_back() {
    let mut guard = Guard::new().await;
    guard.begin(json!({})).await;
    let hook = guard.plant();
    guard.steps.finish().await;
    assert!(!hook.exists());
}

#[tokio::test(start_paused = true)]
async fn what_is_planted_as_the_gateway_is_killed_is_taken_back_at_its_next_start() {
    let mut guard = Guard::new().await;
    guard.begin(json!({})).await;
    guard.workers.shutdown().await;
    let hook = guard.plant();
    guard
        .workers
        .spawn(Arc::new(Steps::new(&guard.scene.ops, 1)).run());
    guard.scene.settle().await;
    assert!(!hook.exists());
    assert!(guard.notes().await.contains("pre-commit"));
}

#[tokio::test(start_paused = true)]
async fn a_file_tool_is_refused_a_control_file_and_its_working_hook_is_pointed_out() {
    let mut guard = Guard::new().await;
    let writing = |file| json!({"name": "write", "effect": "paths", "paths": [file]});
    let refused = guard.begin(writing(guard.file(".git/config"))).await;
    assert!(
        refused["refusal"]
            .as_str()
            .unwrap()
            .contains("control files")
    );
    let begun = guard.begin(writing(guard.file(".husky/pre-push"))).await;
    guard.end(&begun).await;
    assert!(guard.notes().await.contains(".husky/pre-push"));
}

#[tokio::test(start_paused = true)]
async fn the_guard_is_given_the_projects_again_only_when_there_is_a_new_one() {
    let mut guard = Guard::new().await;
    let reading = || json!({"name": "read", "effect": "none"});
    let project = guard.scene.project.clone();
    assert_eq!(guard.begin(reading()).await["projects"], json!([project]));
    assert!(guard.begin(reading()).await["projects"].is_null());
    let other = format!("{project}-other");
    fs::create_dir(&other).unwrap();
    guard.scene.delegate(json!({"cwd": other})).await;
    assert_eq!(
        guard.begin(reading()).await["projects"],
        json!([other, project])
    );
}

#[tokio::test(start_paused = true)]
async fn a_line_that_cannot_be_read_costs_only_its_own_step() {
    let mut guard = Guard::new().await;
    guard
        .stream
        .write_all(b"{\"id\": 0, \"type\": \"later\"}\n")
        .await
        .unwrap();
    assert!(guard.next_answer().await["refusal"].is_string());
    assert_eq!(guard.begin(json!({})).await["id"], 1);
}
