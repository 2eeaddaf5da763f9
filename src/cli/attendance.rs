//! Stays with an op that a command has set going, and reports on it.

use super::{Exit, client::Client, follow, print, report};
use crate::model::{Obstacle, Op};

#[derive(clap::Args)]
pub struct Attendance {
    /// Print the op id and return at once
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    style: report::Style,
}

impl Attendance {
    /// Ctrl-C cancels the op that `start` gives.
    pub async fn attend(
        &self,
        client: &Client,
        start: impl Future<Output = anyhow::Result<Op>>,
    ) -> anyhow::Result<Exit> {
        // Listening from before the op exists, so that no Ctrl-C can leave it running.
        let mut interrupt = tokio::spawn(tokio::signal::ctrl_c());
        tokio::task::yield_now().await;
        let op = start.await?;
        if let Some(wait) = op
            .describe_wait()
            .filter(|_| op.queued_for == Some(Obstacle::Time))
        {
            print::aside(&t!("op-waits", wait));
        }
        if self.detach {
            match self.style.json {
                true => print::json(&op)?,
                false => print::line(&op.op_id)?,
            }
            return Ok(Exit::Done);
        }
        print::aside(&format!("op {}", op.op_id));
        let (op, exit) = tokio::select! {
            biased;
            _ = &mut interrupt => {
                // The gateway may have restarted on another port meanwhile.
                let cancelled = Client::connect(&client.data)?.cancel(&op.op_id).await?;
                (cancelled, Exit::Cancelled)
            }
            followed = follow::until_attention(client, &op.op_id) => {
                let op = followed?;
                let exit = report::exit_for(&op);
                (op, exit)
            }
        };
        self.style.print(&op, client)?;
        Ok(exit)
    }
}
