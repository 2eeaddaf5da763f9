//! The caches that each project's commands write, and the room that they all share.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use tokio::{
    sync::Notify,
    task::spawn_blocking,
    time::{Instant, sleep},
};

use crate::{config::DataDir, model::secret};

const LEAST_PAUSE: Duration = Duration::from_secs(1);
/// Measuring the caches takes at most one part in this many of the time.
const PAUSE_PER_MEASURING: u32 = 100;

pub struct Caches {
    folder: PathBuf,
    room: u64,
    used: Notify,
}

impl Caches {
    pub fn new(data: &DataDir, room: u64) -> Self {
        Self {
            folder: data.join("caches"),
            room,
            used: Notify::new(),
        }
    }

    pub fn have_room(&self) -> bool {
        self.room > 0
    }

    pub fn folder_of(&self, project: &str) -> PathBuf {
        // A short name, since some tools make sockets there and Windows limits a path.
        self.folder.join(&secret::digest(project)[..12])
    }

    pub fn note_use(&self) {
        self.used.notify_one();
    }

    /// `in_use` gives the projects in which commands are running.
    pub async fn keep_small(&self, in_use: impl Fn() -> Vec<String>) {
        let mut pause = LEAST_PAUSE;
        loop {
            self.used.notified().await;
            sleep(pause).await;
            let (began, folder) = (Instant::now(), self.folder.clone());
            let caches = spawn_blocking(move || measure(&folder)).await;
            pause = LEAST_PAUSE.max(began.elapsed() * PAUSE_PER_MEASURING);

            let spared = Vec::from_iter(in_use().iter().map(|it| self.folder_of(it)));
            for cache in to_drop(caches.unwrap_or_default(), self.room, &spared) {
                if let Ok(Err(error)) = spawn_blocking(move || remove(&cache)).await {
                    tracing::warn!("cannot drop a project's caches: {error}");
                }
            }
        }
    }
}

struct Cache {
    folder: PathBuf,
    used_at: SystemTime,
    bytes: u64,
}

fn measure(folder: &Path) -> Vec<Cache> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let cache = |entry: fs::DirEntry| {
        let files = walkdir::WalkDir::new(entry.path()).into_iter().flatten();
        let sizes = files.filter_map(|file| Some(file.metadata().ok()?.len()));
        Some(Cache {
            used_at: entry.metadata().ok()?.modified().ok()?,
            bytes: sizes.sum(),
            folder: entry.path(),
        })
    };
    entries.filter_map(cache).collect()
}

/// Those that were used longest ago, until the rest fit. With no room, no cache is written, and
/// what is left in a project's folder is small.
fn to_drop(mut caches: Vec<Cache>, room: u64, spared: &[PathBuf]) -> Vec<PathBuf> {
    let mut total: u64 = caches.iter().map(|cache| cache.bytes).sum();
    caches.retain(|cache| !spared.contains(&cache.folder));
    caches.sort_by_key(|cache| cache.used_at);
    let excess = caches.into_iter().take_while(|cache| {
        let is_over = total > room;
        total -= cache.bytes;
        is_over
    });
    excess.map(|cache| cache.folder).collect()
}

fn remove(cache: &Path) -> io::Result<()> {
    // A command that starts now gets a new one, and none sees half of this.
    let dropped = cache.with_file_name(secret::new_id("dropped"));
    fs::rename(cache, &dropped)?;
    // Go makes its modules read-only.
    let entries = walkdir::WalkDir::new(&dropped).into_iter().flatten();
    for entry in entries.filter(|entry| entry.file_type().is_dir()) {
        let mut permissions = fs::symlink_metadata(entry.path())?.permissions();
        #[allow(clippy::permissions_set_readonly_false)]
        permissions.set_readonly(false);
        fs::set_permissions(entry.path(), permissions)?;
    }
    fs::remove_dir_all(dropped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_caches_used_longest_ago_go_first_and_one_in_use_stays() {
        let dropped = |room, spared: &[PathBuf]| {
            let caches = [("b", 2), ("a", 1), ("c", 3)].map(|(name, second)| Cache {
                folder: name.into(),
                used_at: SystemTime::UNIX_EPOCH + Duration::from_secs(second),
                bytes: 10,
            });
            let folders = to_drop(caches.into(), room, spared);
            String::from_iter(folders.iter().map(|it| it.to_string_lossy()))
        };
        assert_eq!(dropped(30, &[]), "");
        assert_eq!(dropped(29, &[]), "a");
        assert_eq!(dropped(10, &[]), "ab");
        assert_eq!(dropped(10, &["a".into()]), "bc");
        assert_eq!(dropped(5, &["a".into()]), "bc");
    }
}
