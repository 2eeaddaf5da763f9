//! Gives each worktree a workspace in dsh's sidebar that people can recognise, for as long as it exists.

use std::{path::Path, sync::Arc, time::Duration};

use tokio::time::{sleep, timeout};

use super::edges::Edges;
use crate::{checkpoints::Checkpoints, dsh::Client, model::Problem, text};

const TASK_CHARS: usize = 40;
const RETRY: Duration = Duration::from_secs(5);
/// Somebody may have deleted a worktree by hand.
const IDLE_PAUSE: Duration = Duration::from_secs(3600);
/// Of one name. Any further workspace keeps its folder's.
const MAX_NAMESAKES: usize = 20;

#[derive(Clone)]
pub struct Sidebar {
    pub(super) edges: Edges,
    pub(super) checkpoints: Arc<Checkpoints>,
}

impl Sidebar {
    /// A task does not fail for want of a name.
    pub(super) async fn add(&self, client: &Client, folder: &str, project: &str, task: &str) {
        let Ok(id) = client.workspace_id(folder).await else {
            return;
        };
        let project = Path::new(project).file_name().unwrap_or_default().display();
        let title = format!("{project} · {}", text::one_line(task, TASK_CHARS));
        let numbered = (2..=MAX_NAMESAKES).map(|number| format!("{title} ({number})"));
        for title in [title.clone()].into_iter().chain(numbered) {
            match client.rename_workspace(&id, &title).await {
                Err(error) if !error.is_missing() && !error.is_outage() => {}
                _ => break,
            }
        }
        let folder = folder.to_owned();
        let noted = self
            .edges
            .ledger
            .write(move |db| db.meta().add_workspace(&folder, &id));
        let _ = noted.await;
    }

    pub async fn keep_tidy(self) {
        loop {
            match self.remove_the_gone().await {
                Ok(()) => {
                    drop(timeout(IDLE_PAUSE, self.checkpoints.until_a_worktree_is_removed()).await)
                }
                Err(_) => sleep(RETRY).await,
            }
        }
    }

    async fn remove_the_gone(&self) -> Result<(), Problem> {
        for (folder, id) in self.edges.ledger.read(|db| db.meta().workspaces()).await? {
            if tokio::fs::try_exists(&folder).await.unwrap_or(true) {
                continue;
            }
            // A refusal means that somebody has deleted it already.
            match self.edges.client()?.delete_workspace(&id).await {
                Err(error) if error.is_outage() => return Err(error.into()),
                _ => {}
            }
            let forgotten = self
                .edges
                .ledger
                .write(move |db| db.meta().remove_workspace(&folder));
            forgotten.await?;
        }
        Ok(())
    }
}
