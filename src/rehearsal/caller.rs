//! Uses the rehearsing gateway's API as any program would, and remembers the latest exchange.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, bail, ensure};
use http::Method;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    config::Contact,
    model::{Approval, ErrorBody, Op, OpStatus},
    text,
};

const POLL: Duration = Duration::from_millis(25);
const SHOWN: usize = 700;

pub struct Caller {
    pub http: reqwest::Client,
    pub contact: Contact,
    pub project: PathBuf,
    pub transcript: Mutex<Transcript>,
}

/// The latest request that acted, and the latest reply to any.
#[derive(Default)]
pub struct Transcript {
    pub sent: String,
    pub received: String,
}

impl Caller {
    /// A POST if there is a body.
    pub async fn fetch(&self, path: &str, body: Option<Value>) -> anyhow::Result<String> {
        let method = if body.is_some() {
            Method::POST
        } else {
            Method::GET
        };
        let mut request = self
            .http
            .request(method.clone(), format!("{}{path}", self.contact.url));
        if let Some(body) = &body {
            request = request.json(body);
        }
        self.note(|transcript| match &body {
            Some(body) => transcript.sent = format!("{method} {path} {body}"),
            None if transcript.sent.is_empty() => transcript.sent = format!("{method} {path}"),
            None => {}
        });
        let response = request.bearer_auth(&self.contact.token).send().await?;
        let status = response.status();
        let reply = response.text().await?;
        self.note(|transcript| transcript.received = format!("{status} {}", essence(&reply)));
        if !status.is_success() {
            let refusal = serde_json::from_str::<ErrorBody>(&reply);
            bail!(
                refusal.map_or(t!("rehearsal-bad-status", path, status), |refusal| refusal
                    .detail)
            );
        }
        Ok(reply)
    }

    pub fn note(&self, change: impl FnOnce(&mut Transcript)) {
        change(&mut self.transcript.lock());
    }

    pub async fn api<T: DeserializeOwned>(
        &self,
        route: &str,
        body: Option<Value>,
    ) -> anyhow::Result<T> {
        Ok(serde_json::from_str(
            &self.fetch(&format!("/gateway/v1/{route}"), body).await?,
        )?)
    }

    /// It does not queue, since a step that failed may have left its op running.
    pub async fn submit(&self, task: String) -> anyhow::Result<Op> {
        let request = json!({"task": task, "cwd": self.project, "parallel": true});
        self.api("ops", Some(request)).await
    }

    /// Waits until the op ends or needs a decision.
    async fn attend(&self, op: &Op) -> anyhow::Result<Op> {
        loop {
            let op: Op = self.api(&format!("ops/{}?wait=1", op.op_id), None).await?;
            if op.status != OpStatus::Running || !op.pending_approvals.is_empty() {
                return Ok(op);
            }
        }
    }

    pub async fn until_ended(&self, op: &Op) -> anyhow::Result<Op> {
        let op = self.attend(op).await?;
        ensure!(
            op.pending_approvals.is_empty(),
            t!("rehearsal-unexpected-approval")
        );
        Ok(op)
    }

    pub async fn until_done(&self, op: &Op) -> anyhow::Result<Op> {
        let op = self.until_ended(op).await?;
        ensure!(
            op.status == OpStatus::Ok,
            t!("rehearsal-op-failed", error = op.error.unwrap_or("".into()))
        );
        Ok(op)
    }

    pub async fn until_asked(&self, op: &Op) -> anyhow::Result<Approval> {
        let asked = self.attend(op).await?.pending_approvals.into_iter().next();
        asked.with_context(|| t!("rehearsal-approval-missing"))
    }

    pub async fn decide(&self, approval: &Approval, decision: Value) -> anyhow::Result<Approval> {
        self.api(
            &format!("approvals/{}", approval.approval_id),
            Some(decision),
        )
        .await
    }

    /// Waits for `look` to return true.
    pub async fn poll(look: impl AsyncFn() -> anyhow::Result<bool>) -> anyhow::Result<()> {
        while !look().await? {
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }
}

/// Of an op, only the fields that tell what went wrong.
fn essence(reply: &str) -> String {
    let Ok(op) = serde_json::from_str::<Op>(reply) else {
        return text::one_line(reply, SHOWN);
    };
    let essence = json!({
        "status": op.status,
        "error": op.error,
        "answer": op.summary.map(|summary| summary.text),
        "toolCalls": op.tool_calls,
        "asks": op.pending_approvals.iter().map(|approval| &approval.args).collect::<Vec<_>>(),
        "requests": op.usage.requests,
    });
    text::one_line(&essence.to_string(), SHOWN)
}
