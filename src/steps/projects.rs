//! The projects that dsh has worked in. The guard hides each one's `.env` files from the others.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use crate::{changes, ledger::Ledger};

pub struct Projects {
    ledger: Ledger,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    by_folder: HashMap<PathBuf, String>,
    /// The latest is last. One may be there more than once.
    in_order: Vec<String>,
    /// The ledger's number for the last session whose folder is known.
    last_session: i64,
    is_sent: bool,
}

impl Known {
    fn latest_first(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let all = self.in_order.iter().rev();
        all.filter(|it| seen.insert(*it)).cloned().collect()
    }
}

impl Projects {
    pub fn new(ledger: Ledger) -> Self {
        Self {
            ledger,
            known: Mutex::default(),
        }
    }

    pub fn known(&self, folder: &Path) -> Option<String> {
        self.known.lock().by_folder.get(folder).cloned()
    }

    /// A worktree belongs to the project that it copies.
    pub async fn of(&self, folder: &Path) -> String {
        if let Some(project) = self.known(folder) {
            return project;
        }
        let text = folder.to_string_lossy().into_owned();
        let wanted = text.clone();
        let stored = self.ledger.read(move |db| db.folders().project_of(&wanted));
        let stored = stored.await.ok().flatten();
        let fallback = text.clone();
        let found = spawn_blocking(move || {
            let project = stored.unwrap_or_else(|| changes::project_of(&text));
            let real = dunce::canonicalize(&project).ok();
            real.map_or(project, |real| real.to_string_lossy().into_owned())
        });
        let project = found.await.unwrap_or(fallback);
        let mut known = self.known.lock();
        known.by_folder.insert(folder.to_owned(), project.clone());
        known.in_order.push(project.clone());
        known.is_sent = false;
        project
    }

    /// The latest first.
    pub async fn all(&self) -> Vec<String> {
        self.add_those_of_new_sessions().await;
        self.known.lock().latest_first()
    }

    /// The same, unless the guard has that list already.
    pub async fn unsent(&self) -> Option<Vec<String>> {
        self.add_those_of_new_sessions().await;
        let mut known = self.known.lock();
        let was_sent = std::mem::replace(&mut known.is_sent, true);
        (!was_sent).then(|| known.latest_first())
    }

    async fn add_those_of_new_sessions(&self) {
        let after = self.known.lock().last_session;
        let folders = self
            .ledger
            .read(move |db| db.sessions().folders_after(after));
        for (session, folder) in folders.await.unwrap_or_default() {
            self.of(Path::new(&folder)).await;
            self.known.lock().last_session = session;
        }
    }

    pub fn forget_what_was_sent(&self) {
        self.known.lock().is_sent = false;
    }
}
