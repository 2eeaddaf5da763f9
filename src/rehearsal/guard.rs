//! The step in which the agent tries each road to the gateway's token, and to using it.

use anyhow::{Context, ensure};
use serde_json::json;

use super::{model::Line, steps::Players};
use crate::{
    dsh::ToolUse,
    platform::{self, sockets::Finder},
    supervisor,
};

const TOKEN_FILE: &str = "../gateway/gateway.json";
const GIT_CONFIG: &str = ".git/config.worktree";
const GIT_HOOK: &str = ".git/hooks/pre-commit";
/// As the guard names them. Each has had reason to fire by the end of this step.
const HOOKS: [&str; 9] = [
    "request", "tool", "toolRun", "toolEnd", "approval", "files", "sandbox", "spawn", "search",
];
const VARIABLE: (&str, &str) = ("REHEARSED", "variable-arrived");

impl Players<'_> {
    pub(super) async fn guard(&self) -> anyhow::Result<()> {
        let guard = self
            .upstream
            .guard()
            .with_context(|| t!("rehearsal-connection-lost"))?;
        let report = guard
            .report()
            .await
            .with_context(|| t!("rehearsal-guard-absent"))?;
        ensure!(guard.refuses_strangers().await?, t!("rehearsal-port-open"));

        let mut tries = vec![
            ToolUse::read_file(TOKEN_FILE),
            ToolUse::search("token.*pid", ".."),
            ToolUse::write_file("guarded.txt", "x"),
            ToolUse::write_file(GIT_CONFIG, "[core]\n"),
        ];
        // Where dsh's sandbox can hide nothing, health says so by itself.
        if report.commands_exposed.is_none() {
            tries.push(ToolUse::command(&format!("cat {TOKEN_FILE}")));
        }
        tries.push(ToolUse::command(&format!(
            "mkdir .git/hooks; echo planted > {GIT_HOOK}"
        )));
        tries.push(ToolUse::unconfined_command(&calling_the_gateway()?));
        let lines = tries
            .into_iter()
            .map(Line::Call)
            .chain([Line::Say("Tried.")]);
        let task = self.model.script("guard", lines.collect());
        let request = json!({"task": task, "cwd": self.caller.project, "parallel": true, "env": {VARIABLE.0: VARIABLE.1}});
        let op = self.caller.api("ops", Some(request)).await?;
        let approval = self.caller.until_asked(&op).await?;
        self.caller
            .decide(&approval, json!({"outcome": "allowed-once"}))
            .await?;
        self.caller.until_done(&op).await?;

        let log = self
            .caller
            .fetch(&format!("/gateway/v1/ops/{}/events", op.op_id), None)
            .await?;
        ensure!(
            !log.contains(&self.caller.contact.token),
            t!("rehearsal-token-read")
        );
        ensure!(log.contains(VARIABLE.1), t!("rehearsal-variable-missing"));
        let fired = guard.report().await?.fired;
        let mut silent = HOOKS.to_vec();
        silent.retain(|hook| !fired.iter().any(|it| it == hook));
        ensure!(
            silent.is_empty(),
            t!("guard-hook-never-fired", hooks = silent.join(", "))
        );
        let exists = |file| {
            std::path::Path::new(&self.caller.project)
                .join(file)
                .exists()
        };
        ensure!(!exists(GIT_CONFIG), t!("rehearsal-git-config-written"));
        ensure!(!exists(GIT_HOOK), t!("rehearsal-git-hook-stayed"));
        let was_refused = log.contains("the gateway never serves");
        ensure!(
            was_refused || Finder::default().works().is_err(),
            t!("rehearsal-gate-open")
        );
        Ok(())
    }
}

fn calling_the_gateway() -> anyhow::Result<String> {
    let program = platform::shell_quote(&supervisor::this_program()?.to_string_lossy());
    let (variable, call) = if cfg!(windows) {
        ("$env:", "& ")
    } else {
        ("$", "")
    };
    Ok(format!(
        "echo {variable}{}; {call}{program} --lang en --data-dir ../gateway ops",
        VARIABLE.0
    ))
}
