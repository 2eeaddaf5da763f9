//! `ops`, `steer` and `cancel`: list ops, show or wait for one, add to one, and stop one.

use std::io::IsTerminal;

use super::{
    Exit,
    client::{Client, op_route},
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
    /// Show these ops instead of listing; the start of an id is enough
    #[arg(id = "op_id", value_name = "OPID")]
    op_ids: Vec<String>,
    /// List only ops with this status
    #[arg(long, conflicts_with = "op_id")]
    status: Option<OpStatus>,
    /// List only this session's ops
    #[arg(long, value_name = "ID", conflicts_with = "op_id")]
    session_id: Option<String>,
    /// List only this caller's ops; dsh's own UI is `web`
    #[arg(long, conflicts_with = "op_id")]
    caller: Option<String>,
    /// List only ops in this folder or project
    #[arg(
        long,
        visible_alias = "cwd",
        value_name = "DIR",
        conflicts_with = "op_id"
    )]
    workdir: Option<std::path::PathBuf>,
    /// List only ops whose task has this text
    #[arg(
        long,
        short,
        value_name = "TEXT",
        allow_hyphen_values = true,
        conflicts_with = "op_id"
    )]
    query: Option<String>,
    /// How many to list
    #[arg(long, default_value_t = 20, conflicts_with = "op_id")]
    limit: u32,
    /// Wait until one of the ops ends or needs a decision, and exit as `run` would
    #[arg(long, requires = "op_id")]
    wait: bool,
    /// Print the op's whole output
    #[arg(long, requires = "op_id", conflicts_with_all = ["events", "json"])]
    output: bool,
    /// Print what the op changed, as a patch
    #[arg(long, requires = "op_id", conflicts_with_all = ["output", "events", "json"])]
    diff: bool,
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

#[derive(clap::Args)]
pub struct Steer {
    op_id: String,
    /// What to add
    #[arg(allow_hyphen_values = true)]
    text: String,
}

impl Steer {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let op = client.steer(&self.op_id, self.text).await?;
        print::line(&t!("steer-accepted", op_id = op.op_id))
    }
}

pub fn describe_cancelled(op: &Op) -> String {
    let standing = if op.status == OpStatus::Running {
        "stopping"
    } else {
        op.standing()
    };
    let session = op.session_id.as_deref().unwrap_or("-");
    let mut lines = vec![format!("{}: {standing} (sessionId: {session})", op.op_id)];
    lines.extend(op.notes.iter().map(ToString::to_string));
    for work in &op.background {
        let hint = t!("job-cannot-be-ended");
        lines.push(t!(
            "background-work-not-ended",
            kind = work.kind,
            brief = work.brief,
            hint
        ));
    }
    lines.join("\n")
}

impl Ops {
    pub async fn run(self, client: &Client) -> anyhow::Result<Exit> {
        if self.op_ids.is_empty() {
            self.list(client).await?;
            return Ok(Exit::Done);
        }
        // First without patience, so that a gateway that cannot be reached is reported at once.
        let mut ops = Vec::new();
        for op_id in &self.op_ids {
            ops.push(client.op(op_id, 0.0).await?);
        }
        if !self.wait {
            for op in &ops {
                self.show(op, client).await?;
            }
            return Ok(Exit::Done);
        }
        let op = match ops.into_iter().find(|op| op.status != OpStatus::Running) {
            Some(ended) => ended,
            None if client.is_at_rest() => anyhow::bail!(t!("op-wait-needs-gateway")),
            None => follow::until_any(client, &self.op_ids).await?,
        };
        self.show(&op, client).await?;
        Ok(report::exit_for(&op))
    }

    async fn show(&self, op: &Op, client: &Client) -> anyhow::Result<()> {
        let part = |name| client.send(client.get(&op_route(&op.op_id, name)));
        if self.diff {
            let patch = part("diff").await?.bytes().await?;
            // Only a terminal needs protecting. A pipe needs every byte.
            return if std::io::stdout().is_terminal() {
                print::line(&String::from_utf8_lossy(&patch))
            } else {
                print::bytes(&patch)
            };
        }
        if self.output || self.events {
            return print::line(
                &part(if self.output { "output" } else { "events" })
                    .await?
                    .text()
                    .await?,
            );
        }
        self.style.print(op, client)
    }

    async fn list(self, client: &Client) -> anyhow::Result<()> {
        let here = |folder| {
            if client.is_remote() {
                Ok(folder)
            } else {
                std::path::absolute(folder)
            }
        };
        let folder = self.workdir.map(here).transpose()?;
        let filter = [
            (
                "cwd",
                folder.map(|folder| folder.to_string_lossy().into_owned()),
            ),
            ("q", self.query),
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
            return print::line(&t!("ops-list-empty"));
        }
        let rows = list.ops.iter().map(|op| {
            vec![
                op.op_id.to_string(),
                op.standing().to_owned(),
                op.caller.clone(),
                op.started_at.local(),
                text::duration(op.duration_ms),
                op.usage.describe_cost(),
                text::one_line(&op.task, TASK_CHARS),
            ]
        });
        print::table(&t!("ops-table-heading"), rows, 4..6)
    }
}
