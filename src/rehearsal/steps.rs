//! What each step has dsh do, and what must come of it.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use serde_json::json;
use tokio::time::timeout;

use super::{
    caller::Caller,
    model::{Line, ScriptedModel},
};
use crate::{
    dsh::{Address, Call, ToolUse, Upstream, slots},
    model::{Health, Op, Session, State, Step, StopReason, Tokens, Usage, UsageReport},
    text,
};

const ANSWER: &str = "排练完成 ✓";
/// dsh hangs up on the model within milliseconds of a cancel.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(8);
const TITLE_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Players<'a> {
    pub caller: &'a Caller,
    pub model: &'a ScriptedModel,
    pub upstream: &'a Arc<Upstream>,
    pub address: Address,
}

impl Players<'_> {
    /// Returns what was shown to hold.
    pub async fn play(&self, step: Step) -> anyhow::Result<String> {
        match step {
            Step::Start => self.start().await.map(|()| t!("rehearsal-step-start")),
            Step::Page => self.page().await,
            Step::Prompt => self.prompt().await.map(|()| t!("rehearsal-step-prompt")),
            Step::Tool => self.tool().await.map(|()| t!("rehearsal-step-tool")),
            Step::Approval => self
                .approval()
                .await
                .map(|()| t!("rehearsal-step-approval")),
            Step::Question => self
                .question()
                .await
                .map(|()| t!("rehearsal-step-question")),
            Step::Subagent => self
                .subagent()
                .await
                .map(|()| t!("rehearsal-step-subagent")),
            Step::Cancel => self.cancel().await.map(|()| t!("rehearsal-step-cancel")),
            Step::History => self.history().await.map(|()| t!("rehearsal-step-history")),
            Step::Guard => self.guard().await.map(|()| t!("rehearsal-step-guard")),
            Step::Ledger => self.ledger().await.map(|()| t!("rehearsal-step-ledger")),
        }
    }

    async fn run(&self, scene: &'static str, lines: Vec<Line>) -> anyhow::Result<Op> {
        self.caller.submit(self.model.script(scene, lines)).await
    }

    /// What the model heard of its latest call.
    fn heard(&self, scene: &str) -> String {
        self.model.look(scene, |scene| text::cut(&scene.heard, 300))
    }

    async fn start(&self) -> anyhow::Result<()> {
        self.upstream.point_at(Some(self.address.clone()));
        Caller::poll(async || {
            let health: Health =
                serde_json::from_str(&self.caller.fetch("/webui/health", None).await?)?;
            match (health.ok, health.state) {
                (true, _) => Ok(true),
                (_, State::Starting | State::Unreachable) => Ok(false),
                _ => bail!(health.detail.unwrap_or("".into())),
            }
        })
        .await
    }

    async fn page(&self) -> anyhow::Result<String> {
        let page = self.caller.fetch("/webui", None).await?;
        ensure!(
            page.contains("<script data-hana-origin="),
            t!("rehearsal-page-not-rewritten")
        );
        let mut sources = page
            .split(" src=\"")
            .skip(1)
            .filter_map(|rest| rest.split('"').next());
        let script = sources
            .find(|source| source.ends_with(".js"))
            .with_context(|| t!("rehearsal-page-lacks-script"))?;
        let path = format!("/{}", script.trim_start_matches(['.', '/']));
        let script = self.caller.fetch(&path, None).await?;
        ensure!(
            !script.trim_start().starts_with('<'),
            t!("rehearsal-script-wrong-type", path)
        );
        Ok(self.describe_slots(&page).await)
    }

    /// A slot that is missing fails nothing, since the console has all that it would show.
    async fn describe_slots(&self, page: &str) -> String {
        let mut missing = slots::SLOTS.to_vec();
        for path in slots::module_paths(page) {
            if missing.is_empty() {
                break;
            }
            if let Ok(module) = self.caller.fetch(&path, None).await {
                missing.retain(|slot| !slots::declares(&module, slot));
            }
        }
        let mut found = slots::SLOTS.to_vec();
        found.retain(|slot| !missing.contains(slot));
        let (found, missing) = (found.join(", "), missing.join(", "));
        match (found.is_empty(), missing.is_empty()) {
            (_, true) => t!("rehearsal-step-page", found),
            (true, _) => t!("rehearsal-step-page-no-slots", missing),
            _ => t!("rehearsal-step-page-some-slots", found, missing),
        }
    }

    async fn prompt(&self) -> anyhow::Result<()> {
        let op = self.run("prompt", vec![Line::Say(ANSWER)]).await?;
        has_answer(&self.caller.until_done(&op).await?)
    }

    async fn tool(&self) -> anyhow::Result<()> {
        let write = Line::Call(ToolUse::write_file("written.txt", ANSWER));
        let op = self.run("tool", vec![write, Line::Say(ANSWER)]).await?;
        let op = self.caller.until_done(&op).await?;
        let written =
            std::fs::read_to_string(self.caller.project.join("written.txt")).unwrap_or_default();
        ensure!(
            written.trim() == ANSWER,
            t!("rehearsal-file-not-written", heard = self.heard("tool"))
        );
        let is_recorded = matches!(&op.tool_calls[..], [call] if call.failed == Some(false));
        ensure!(is_recorded, t!("rehearsal-call-not-recorded"));
        Ok(())
    }

    async fn approval(&self) -> anyhow::Result<()> {
        let outcomes = ["allowed-once", "rejected"];
        let calls = outcomes
            .map(|outcome| ToolUse::unconfined_command(&format!("echo ran > {outcome}.txt")));
        let lines = calls
            .iter()
            .cloned()
            .map(Line::Call)
            .chain([Line::Say(ANSWER)]);
        let op = self.run("approval", lines.collect()).await?;
        for (outcome, call) in outcomes.iter().zip(&calls) {
            let approval = self.caller.until_asked(&op).await?;
            let mut real = call.arguments.as_object().into_iter().flatten();
            let is_whole = real.all(|(name, value)| approval.args.get(name) == Some(value));
            ensure!(
                is_whole,
                t!(
                    "rehearsal-approval-arguments-differ",
                    args = approval.args,
                    arguments = call.arguments
                )
            );
            self.caller
                .decide(&approval, json!({"outcome": outcome}))
                .await?;
        }
        self.caller.until_done(&op).await?;
        let [allowed_ran, rejected_ran] =
            outcomes.map(|outcome| self.caller.project.join(format!("{outcome}.txt")).exists());
        ensure!(allowed_ran, t!("rehearsal-allowed-not-run"));
        ensure!(!rejected_ran, t!("rehearsal-rejected-ran"));
        Ok(())
    }

    async fn question(&self) -> anyhow::Result<()> {
        let (chosen, other) = ("Ultramarine", "Vermilion");
        let ask = Line::Call(ToolUse::question("colour", &[other, chosen]));
        let op = self.run("question", vec![ask, Line::Say(ANSWER)]).await?;
        let question = self.caller.until_asked(&op).await?;
        let answers = json!({"answers": [{"id": "colour", "selected": [chosen]}]});
        self.caller.decide(&question, answers).await?;
        self.caller.until_done(&op).await?;
        let has_heard = self
            .model
            .look("question", |scene| scene.heard.contains(chosen));
        ensure!(
            has_heard,
            t!(
                "rehearsal-answer-not-passed",
                chosen,
                heard = self.heard("question")
            )
        );
        Ok(())
    }

    async fn subagent(&self) -> anyhow::Result<()> {
        let delegate = ToolUse::subagent(&self.model.script("child", vec![Line::Say("Helped.")]));
        let op = self
            .run("parent", vec![Line::Call(delegate), Line::Say(ANSWER)])
            .await?;
        let op = self.caller.until_done(&op).await?;
        let bill = self.model.look("child", |scene| scene.bill.clone());
        ensure!(
            !bill.is_empty(),
            t!("rehearsal-subagent-missing", heard = self.heard("parent"))
        );
        agrees(
            &t!("rehearsal-counted-in-subagents"),
            &op.subagent_usage,
            &bill,
        )
    }

    async fn cancel(&self) -> anyhow::Result<()> {
        let mut scenes = vec!["endless"];
        let mut lines = vec![Line::Hold("…")];
        // Without that call only subagents cannot be stopped, which health says by itself.
        if self
            .upstream
            .client()
            .is_some_and(|client| !client.missing_calls().contains(&Call::Interrupt))
        {
            let child = self.model.script("endless child", lines.clone());
            lines.insert(0, Line::Call(ToolUse::subagent(&child)));
            scenes.push("endless child");
        }
        let op = self.run("endless", lines).await?;
        self.model
            .until("endless", |scene| {
                scene.open_replies > 0 && scene.bill.len() + 1 == scenes.len()
            })
            .await;
        // A subagent that never starts is the fault of the step before.
        let child_starts = self
            .model
            .until("endless child", |scene| scene.open_replies > 0);
        if scenes.len() > 1 && self.model.look("child", |scene| !scene.bill.is_empty()) {
            child_starts.await;
        }
        let stopped = timeout(CANCEL_TIMEOUT, self.stop(&op, &scenes)).await;
        let stopped = stopped
            .with_context(|| t!("rehearsal-cancel-ignored"))
            .flatten();
        if stopped.is_err() {
            // The later steps need a dsh that is at rest.
            scenes.iter().for_each(|scene| self.model.release(scene));
            self.caller.until_ended(&op).await?;
        }
        stopped
    }

    async fn stop(&self, op: &Op, scenes: &[&str]) -> anyhow::Result<()> {
        self.caller
            .api::<Op>(&format!("ops/{}/cancel", op.op_id), Some(json!({})))
            .await?;
        let op = self.caller.until_ended(op).await?;
        ensure!(
            op.stop_reason == Some(StopReason::Aborted),
            t!("rehearsal-cancel-not-recorded")
        );
        for scene in scenes {
            self.model
                .until(scene, |scene| scene.open_replies == 0)
                .await;
        }
        Ok(())
    }

    /// The turn ends while the gateway is not connected, so only history can tell of it.
    async fn history(&self) -> anyhow::Result<()> {
        let op = self.run("unseen", vec![Line::Hold(ANSWER)]).await?;
        self.model
            .until("unseen", |scene| scene.open_replies > 0)
            .await;
        let client = self
            .upstream
            .client()
            .with_context(|| t!("rehearsal-connection-lost"))?;
        self.upstream.point_at(None);
        self.model.release("unseen");
        let is_at_work =
            |session: &Session| session.running && op.session_id.as_ref() == Some(&session.id);
        let is_idle = async || {
            Ok(client
                .sessions()
                .await?
                .iter()
                .all(|session| !is_at_work(session)))
        };
        let idle = Caller::poll(is_idle).await;
        self.upstream.point_at(Some(self.address.clone()));
        idle?;
        let op = self.caller.until_done(&op).await?;
        has_answer(&op)?;
        let billed: i64 = self.model.look("unseen", |scene| {
            scene.bill.iter().map(|tokens| tokens.output).sum()
        });
        ensure!(
            op.usage.output_tokens == billed,
            t!("rehearsal-request-miscounted", requests = op.usage.requests)
        );
        Ok(())
    }

    async fn ledger(&self) -> anyhow::Result<()> {
        let compare = async || {
            let report: UsageReport = self.caller.api("usage", None).await?;
            let who = t!("rehearsal-counted-in-ledger");
            agrees(&who, &report.total, &self.model.bill())
        };
        // A title may be answered after its op has ended.
        let agreed = Caller::poll(async || Ok(compare().await.is_ok()));
        let _ = timeout(TITLE_TIMEOUT, agreed).await;
        compare().await
    }
}

fn has_answer(op: &Op) -> anyhow::Result<()> {
    let answer = op.summary.as_ref().map_or("", |summary| &summary.text);
    ensure!(
        answer == ANSWER,
        t!("rehearsal-reply-differs", expected = ANSWER, answer)
    );
    Ok(())
}

fn agrees(who: &str, counted: &Usage, bill: &[Tokens]) -> anyhow::Result<()> {
    let sum = |count: fn(&Tokens) -> i64| bill.iter().map(count).sum::<i64>();
    let billed = [
        sum(|_| 1),
        sum(|tokens| tokens.input),
        sum(|tokens| tokens.cache_read),
        sum(|tokens| tokens.output),
    ];
    let counted = [
        counted.requests,
        counted.input_tokens,
        counted.cache_read_tokens,
        counted.output_tokens,
    ];
    ensure!(
        counted == billed,
        t!(
            "rehearsal-usage-differs",
            billed = format!("{billed:?}"),
            counted = format!("{counted:?}"),
            who
        )
    );
    Ok(())
}
