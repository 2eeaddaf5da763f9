//! `worktrees`: lists the copies of projects, and removes those that hold nothing.

use bytesize::ByteSize;

use super::{client::Client, print};
use crate::{
    model::{Pruned, Standing, WorktreeInfo, WorktreeList},
    text,
};

const TASK_CHARS: usize = 40;

#[derive(clap::Args)]
pub struct Worktrees {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Remove those that hold nothing
    Prune,
}

impl Worktrees {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        if self.action.is_none() {
            let listed: WorktreeList = client.json(client.get("worktrees")).await?;
            return match self.json {
                true => print::json(&listed),
                false => list(&listed.worktrees),
            };
        }
        let pruned: Pruned = client.json(client.post("worktrees/prune")).await?;
        if self.json {
            return print::json(&pruned);
        }
        print::line(&t!("worktrees-pruned", count = pruned.removed.len()))?;
        list(&pruned.worktrees)
    }
}

fn list(worktrees: &[WorktreeInfo]) -> anyhow::Result<()> {
    if worktrees.is_empty() {
        return print::line(&t!("worktrees-none"));
    }
    let row = |worktree: &WorktreeInfo| {
        let holds = match worktree.state {
            _ if worktree.is_in_use => t!("worktree-holds-running-work"),
            Some(Standing::InWorktree) if worktree.file_count > 0 => {
                t!("worktree-holds-changes", count = worktree.file_count)
            }
            _ => t!("worktree-holds-leftovers"),
        };
        let project = worktree.project.rsplit(['/', '\\']).next();
        vec![
            worktree.op_id.to_string(),
            ByteSize(worktree.size).display().si().to_string(),
            holds,
            project.unwrap_or_default().to_owned(),
            text::one_line(&worktree.task, TASK_CHARS),
            worktree.path.clone(),
        ]
    };
    print::table(
        &t!("worktrees-table-heading"),
        worktrees.iter().map(row),
        1..2,
    )
}
