//! Waits for ops within the time that a client gives a call, reporting progress.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use rmcp::model::ProgressNotificationParam;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    super::{background, client::Client, follow},
    Call, Reply, Tools, form,
    round::{self, Asked, Round},
    wording::describe_first_page,
};
use crate::model::{Approval, Op, OpStatus};

const PROGRESS_EVERY: Duration = Duration::from_secs(1);

pub struct Waiting<'a> {
    call: &'a Call,
    round: &'a Round,
    began: Instant,
    deadline: Instant,
}

impl<'a> Waiting<'a> {
    pub fn during(call: &'a Call, round: &'a Round, patience: Duration) -> Self {
        Self {
            call,
            round,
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

    /// Returns the notes that the caller should hear.
    pub async fn for_dsh(&self, client: &Client) -> anyhow::Result<Vec<String>> {
        let (mut latest_step, mut notes) = (String::new(), Vec::new());
        let keep = |news| match news {
            background::News::Step(step) => latest_step = step,
            background::News::Note(note) => notes.push(note),
        };
        match timeout_at(self.deadline, background::until_ready(client, keep)).await {
            Ok(ready) => ready.map(|()| notes),
            Err(_) => {
                notes.push(latest_step);
                let standing = notes.join("; ");
                bail!("no op was made, since dsh is not ready yet ({standing}); call again")
            }
        }
    }

    /// Passes on what the person decided between the last round and this one.
    async fn take_answer(&self, tools: &Tools, client: &Client) -> anyhow::Result<()> {
        let Some(Asked::Decision { op_id, approval_id }) = &self.round.asked else {
            return Ok(());
        };
        let taken = tools
            .person
            .take_form(approval_id, &self.round.answer, client);
        taken.await.with_context(|| {
            format!("call dsh_wait with opId: {op_id} to go on; the user's answer did not count")
        })
    }

    /// Ends the call with a form for the person or, with no round left, with the op's id.
    fn ask_in_next_round(&self, op: &Op, approval: &Approval) -> anyhow::Result<Reply> {
        if self.round.is_last() {
            return Ok(describe_first_page(op, true).into());
        }
        let asked = Asked::Decision {
            op_id: op.op_id.to_string(),
            approval_id: approval.approval_id.clone(),
        };
        let request =
            json!({"method": "elicitation/create", "params": form::request_for(approval)});
        self.round.ask(asked, request).map(Reply::NeedsInput)
    }

    /// An op that ended badly is an error, whose text still has the ids.
    pub async fn for_ops(
        &self,
        tools: &Tools,
        mut client: Client,
        op_ids: &[String],
    ) -> anyhow::Result<Reply> {
        self.take_answer(tools, &client).await?;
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
            let for_person = tools.person.next_in(&op, self.call);
            if let Some(approval) = for_person {
                if round::is_needed_for(self.call) {
                    return self.ask_in_next_round(&op, approval);
                }
                tools.person.send_form(approval, self.call, &client);
            }
            let is_with_person = for_person.is_some();
            let is_time_up = Instant::now() >= self.deadline || self.call.ct.is_cancelled();
            if is_time_up || follow::wants_attention(&op) && !is_with_person {
                let text = describe_first_page(&op, is_with_person);
                ensure!(matches!(op.status, OpStatus::Running | OpStatus::Ok), text);
                return Ok(text.into());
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
        "{} is {}, {}{}",
        op.op_id,
        op.standing(),
        crate::text::counted(op.tool_call_count, "tool call"),
        latest.unwrap_or_default()
    )
}
