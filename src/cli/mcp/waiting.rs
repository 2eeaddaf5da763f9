//! Waits for ops within the time that a client gives a call, reporting progress.

use std::time::Duration;

use anyhow::{bail, ensure};
use rmcp::model::ProgressNotificationParam;
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    super::{background, client::Client, follow, ops::standing},
    Call, Tools,
    wording::describe_first_page,
};
use crate::model::{Op, OpStatus};

const PROGRESS_EVERY: Duration = Duration::from_secs(1);

pub struct Waiting<'a> {
    call: &'a Call,
    began: Instant,
    deadline: Instant,
}

impl<'a> Waiting<'a> {
    pub fn during(call: &'a Call, patience: Duration) -> Self {
        Self {
            call,
            began: Instant::now(),
            deadline: Instant::now() + patience,
        }
    }

    async fn report(&self, step: String) {
        if let Some(token) = self.call.meta.get_progress_token() {
            let progress =
                ProgressNotificationParam::new(token, self.began.elapsed().as_secs_f64());
            // A client that has gone gets no result either.
            let _ = self
                .call
                .peer
                .notify_progress(progress.with_message(step))
                .await;
        }
    }

    pub async fn for_dsh(&self, client: &Client) -> anyhow::Result<()> {
        let mut latest_step = String::new();
        match timeout_at(
            self.deadline,
            background::until_ready(client, |step| latest_step = step),
        )
        .await
        {
            Ok(ready) => ready,
            Err(_) => {
                bail!("no op was made, since dsh is not ready yet ({latest_step}); call again")
            }
        }
    }

    /// An op that ended badly is an error, whose text still has the ids.
    pub async fn for_ops(
        &self,
        tools: &Tools,
        mut client: Client,
        op_ids: &[String],
    ) -> anyhow::Result<String> {
        let mut seconds = 0.0;
        loop {
            let polled = timeout_at(
                self.deadline + PROGRESS_EVERY * 3,
                follow::poll(&mut client, op_ids, seconds),
            )
            .await;
            let Ok(op) = polled else {
                bail!(
                    "the gateway does not answer; call dsh_wait again for opId {}",
                    op_ids.join(", ")
                )
            };
            let op = op?;
            let is_with_person = op
                .pending_approvals
                .first()
                .is_some_and(|asked| tools.person.ask(asked, self.call, &client));
            let is_time_up = Instant::now() >= self.deadline || self.call.ct.is_cancelled();
            if is_time_up || follow::wants_attention(&op) && !is_with_person {
                let text = describe_first_page(&op, is_with_person);
                ensure!(matches!(op.status, OpStatus::Running | OpStatus::Ok), text);
                return Ok(text);
            }
            self.report(progress_of(&op)).await;
            if is_with_person {
                sleep(PROGRESS_EVERY / 2).await;
            }
            seconds = PROGRESS_EVERY.as_secs_f64();
        }
    }
}

fn progress_of(op: &Op) -> String {
    let latest = op
        .tool_calls
        .last()
        .map(|call| format!(", latest {}: {}", call.name, call.brief));
    format!(
        "{} is {}, {} tool calls{}",
        op.op_id,
        standing(op),
        op.tool_call_count,
        latest.unwrap_or_default()
    )
}
