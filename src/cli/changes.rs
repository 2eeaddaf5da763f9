//! `undo`, `apply` and `steer`: acting on an op's work.

use super::{
    client::{Client, op_route},
    print,
};
use crate::model::Op;

const LISTED_FILES: usize = 100;

#[derive(clap::Args)]
pub struct Move {
    op_id: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Move {
    /// `direction` is `undo` or `apply`.
    pub async fn run(self, client: &Client, direction: &str) -> anyhow::Result<()> {
        let op: Op = client
            .json(client.post(&op_route(&self.op_id, direction)))
            .await?;
        if self.json {
            print::json(&op)
        } else {
            print::line(&describe_moved(&op))
        }
    }
}

pub fn describe_moved(op: &Op) -> String {
    let changes = op
        .changes
        .iter()
        .map(|changes| changes.describe(LISTED_FILES));
    changes
        .chain(op.notes.iter().map(ToString::to_string))
        .collect::<Vec<_>>()
        .join("\n")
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
