//! `ops` and `cancel`: list ops, show or wait for one, and stop one.

use super::{
    Exit,
    client::{Client, segment},
    follow, print,
    report::{self, Style},
};
use crate::{
    model::{Op, OpList, OpStatus},
    text,
};

/// How much of its task an op's line in a list shows.
pub const TASK_CHARS: usize = 40;

#[derive(clap::Args)]
pub struct Ops {
    /// Show this op instead of listing
    op_id: Option<String>,
    /// List only ops with this status
    #[arg(long, conflicts_with = "op_id")]
    status: Option<OpStatus>,
    /// List only this session's ops
    #[arg(long, value_name = "ID", conflicts_with = "op_id")]
    session_id: Option<String>,
    /// List only this caller's ops; dsh's own UI is `web`
    #[arg(long, conflicts_with = "op_id")]
    caller: Option<String>,
    /// How many to list
    #[arg(long, default_value_t = 20, conflicts_with = "op_id")]
    limit: u32,
    /// Wait until the op ends or needs a decision, and exit as `run` would
    #[arg(long, requires = "op_id")]
    wait: bool,
    /// Print the op's whole output
    #[arg(long, requires = "op_id", conflicts_with_all = ["events", "json"])]
    output: bool,
    /// Print the op's log as JSON Lines
    #[arg(long, requires = "op_id")]
    events: bool,
    #[command(flatten)]
    style: Style,
}

#[derive(clap::Args)]
pub struct Cancel {
    op_id: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Cancel {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let op = client.cancel(&self.op_id).await?;
        if self.json {
            print::json(&op)
        } else {
            print::line(&describe_cancelled(&op))
        }
    }
}

pub fn describe_cancelled(op: &Op) -> String {
    let standing = if op.status == OpStatus::Running {
        "stopping"
    } else {
        standing(op)
    };
    let session = op.session_id.as_deref().unwrap_or("-");
    let mut lines = vec![format!("{}: {standing} (sessionId: {session})", op.op_id)];
    lines.extend(op.notes.iter().cloned());
    for work in &op.background {
        let hint = "An attached dsh before 0.2 cannot end a job; what the job wakes is cancelled.";
        lines.push(format!(
            "Not ended yet: {} {}. {hint}",
            work.kind, work.brief
        ));
    }
    lines.join("\n")
}

impl Ops {
    pub async fn run(self, client: &Client) -> anyhow::Result<Exit> {
        let Some(op_id) = &self.op_id else {
            self.list(client).await?;
            return Ok(Exit::Done);
        };
        // First without patience, so that a gateway that cannot be reached is reported at once.
        let mut op = client.op(op_id, 0.0).await?;
        if self.wait {
            op = follow::until_attention(client, op_id, self.style.language()).await?;
        }
        if self.output || self.events {
            let part = if self.output { "output" } else { "events" };
            let route = format!("ops/{}/{part}", segment(op_id));
            print::line(&client.text(client.get(&route)).await?)?;
        } else {
            self.style.print(&op, client)?;
        }
        Ok(if self.wait {
            report::exit_for(&op)
        } else {
            Exit::Done
        })
    }

    async fn list(self, client: &Client) -> anyhow::Result<()> {
        let filter = [
            ("status", self.status.map(|status| status.to_string())),
            ("sessionId", self.session_id),
            ("caller", self.caller),
        ];
        let request = client
            .get("ops")
            .query(&filter)
            .query(&[("limit", self.limit)]);
        let list: OpList = client.json(request).await?;
        if self.style.json {
            return print::json(&list);
        }
        if list.ops.is_empty() {
            return print::line("No ops.");
        }
        let rows = list.ops.iter().map(|op| {
            vec![
                op.op_id.to_string(),
                standing(op).to_owned(),
                op.caller.clone(),
                print::local_time(op.started_at),
                print::duration(op.duration_ms),
                print::cost(&op.usage),
                text::one_line(&op.task, TASK_CHARS),
            ]
        });
        print::table("OP,STATUS,CALLER,STARTED,TOOK,COST,TASK", rows, 4..6)
    }
}

/// The status, made more exact where the op allows.
pub fn standing(op: &Op) -> &'static str {
    match op.status {
        OpStatus::Running if op.queued => "queued",
        OpStatus::Running if !op.pending_approvals.is_empty() => "waiting",
        OpStatus::Error => op.stop_reason.map_or("error", |reason| reason.as_str()),
        status => status.as_str(),
    }
}
