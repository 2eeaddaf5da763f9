//! `stop`: ends the gateway, after saying what that interrupts.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use anyhow::ensure;

use super::{Exit, background, client::Client, follow, ops::TASK_CHARS, print};
use crate::{config::DataDir, model::OpList, text};

const POLL: Duration = Duration::from_millis(100);
const POLLS: u32 = 100;

#[derive(clap::Args)]
pub struct Stop {
    /// Do not ask, although ops are running
    #[arg(long, short)]
    yes: bool,
}

impl Stop {
    pub async fn run(self, data: &DataDir) -> anyhow::Result<Exit> {
        if !data.is_locked() {
            print::line(&t!("stop-nothing-running"))?;
            return Ok(Exit::Done);
        }
        let client = Client::connect(data)?;
        // A ledger that fails must not keep the gateway from stopping.
        if let Ok(Some(warning)) = warning(&client).await {
            print::line(&warning)?;
            if !self.yes && io::stdin().is_terminal() && !confirm()? {
                print::line(&t!("stop-declined"))?;
                return Ok(Exit::Failed);
            }
        }
        client.send(client.post("stop")).await?;
        for _ in 0..POLLS {
            if !data.is_locked() {
                break;
            }
            tokio::time::sleep(POLL).await;
        }
        ensure!(!data.is_locked(), t!("stop-timed-out"));
        print::line(&t!("stop-done"))?;
        Ok(Exit::Done)
    }
}

async fn warning(client: &Client) -> anyhow::Result<Option<String>> {
    let OpList { mut ops, .. } = client
        .json(client.get("ops?status=running&limit=500"))
        .await?;
    if ops.is_empty() {
        return Ok(None);
    }
    ops.reverse();
    let heading = match background::health(client).await?.attached {
        true => t!("stop-leaves-ops-unlimited"),
        false => t!("stop-interrupts-ops"),
    };
    let lines = ops.iter().map(|op| {
        let queued = if op.queued {
            format!(" ({})", t!("status-queued"))
        } else {
            String::new()
        };
        format!(
            "\n  {}{queued}  {}",
            op.op_id,
            text::one_line(&op.task, TASK_CHARS)
        )
    });
    Ok(Some(heading + &lines.collect::<String>()))
}

fn confirm() -> io::Result<bool> {
    eprint!("{} [y/N] ", t!("stop-prompt"));
    let mut reply = String::new();
    io::stdin().read_line(&mut reply)?;
    Ok(follow::is_yes(&reply))
}
