//! One project's store: a bare repository, with a small file for each snapshot.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::git::Git;
use crate::{config::DataDir, model::secret, platform};

/// It outranks every `.gitattributes`, so that files are stored and restored byte for byte.
const VERBATIM: &str = "* -text -eol -filter -ident -working-tree-encoding !diff !merge\n";
pub const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);

/// Only one may be in use for a project at a time.
pub struct Store {
    pub(super) path: PathBuf,
    /// Folders that no snapshot takes in, such as the data folder.
    pub(super) private: Vec<PathBuf>,
}

/// The project, or a copy of it, with the index that speeds up its snapshots.
pub struct Folder<'a> {
    pub(super) store: &'a Store,
    pub(super) root: PathBuf,
    pub(super) index: PathBuf,
}

/// It is stored as JSON, so no field may be renamed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub(super) tree: String,
    /// Files that are too large or cannot be read, each with its size and time.
    pub(super) skipped: BTreeMap<String, String>,
    /// Permissions other than the usual ones, of which git keeps only one bit.
    pub(super) permissions: BTreeMap<String, u32>,
}

fn name_for(path: &Path) -> String {
    let digest = secret::hmac(b"folder", &path.to_string_lossy());
    digest
        .iter()
        .take(10)
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

impl Store {
    pub fn open(data: &DataDir, project: &Path, private: &[PathBuf]) -> anyhow::Result<Self> {
        let private = private.iter().map(PathBuf::as_path).chain([data.path()]);
        let store = Self {
            path: data.join("changes").join(name_for(project)),
            private: private
                .filter_map(|folder| dunce::canonicalize(folder).ok())
                .collect(),
        };
        let attributes = store.path.join("info/attributes");
        if !attributes.exists() {
            for folder in ["info", "snapshots"] {
                platform::create_private_dir(&store.path.join(folder))?;
            }
            Git::within(&store.path)?
                .args(["init", "--bare", "--template=", "."])
                .run()?;
            platform::write_private(&attributes, VERBATIM)?;
        }
        Ok(store)
    }

    pub fn folder(&self, root: &Path) -> Folder<'_> {
        let index = self.path.join(format!("index-{}", name_for(root)));
        // A git that was killed leaves it behind.
        let _ = fs::remove_file(index.with_extension("lock"));
        Folder {
            store: self,
            root: root.to_owned(),
            index,
        }
    }

    pub(super) fn git(&self) -> anyhow::Result<Git> {
        Ok(Git::within(&self.path)?.env("GIT_DIR", &self.path))
    }

    fn file_of(&self, label: &str) -> PathBuf {
        self.path.join("snapshots").join(label)
    }

    pub fn save(&self, label: &str, snapshot: &Snapshot) -> anyhow::Result<()> {
        self.git()?
            .args([
                "update-ref",
                &format!("refs/snapshots/{label}"),
                &snapshot.tree,
            ])
            .run()?;
        Ok(platform::write_private(
            &self.file_of(label),
            serde_json::to_vec(snapshot)?,
        )?)
    }

    pub fn has(&self, label: &str) -> bool {
        self.file_of(label).exists()
    }

    pub fn load(&self, label: &str) -> anyhow::Result<Snapshot> {
        let saved = fs::read(self.file_of(label)).with_context(|| message!("snapshot-expired"))?;
        Ok(serde_json::from_slice(&saved)?)
    }

    /// Drops old snapshots other than `in_use`, and the whole store if none is left.
    pub fn expire(self, in_use: &[String]) -> anyhow::Result<()> {
        let (mut kept, mut dropped) = (0, 0);
        for file in fs::read_dir(self.path.join("snapshots"))? {
            let file = file?;
            let is_in_use = in_use.iter().any(|label| file.file_name() == **label);
            if is_in_use || file.metadata()?.modified()?.elapsed().unwrap_or_default() < KEPT_FOR {
                kept += 1;
                continue;
            }
            let reference = format!("refs/snapshots/{}", file.file_name().to_string_lossy());
            fs::remove_file(file.path())?;
            self.git()?.args(["update-ref", "-d", &reference]).run()?;
            dropped += 1;
        }
        if kept == 0 {
            fs::remove_dir_all(&self.path)?;
        } else if dropped > 0 {
            self.git()?.args(["gc", "--quiet", "--prune=now"]).run()?;
        }
        Ok(())
    }

    pub fn exists(data: &DataDir, project: &Path) -> bool {
        data.join("changes").join(name_for(project)).exists()
    }
}

impl Folder<'_> {
    pub(super) fn git(&self) -> anyhow::Result<Git> {
        let git = Git::within(&self.root)?.env("GIT_DIR", &self.store.path);
        Ok(git
            .env("GIT_WORK_TREE", &self.root)
            .env("GIT_INDEX_FILE", &self.index))
    }

    /// `None` for a path that leaves the folder, passes through a link or a file, or is private.
    pub(super) fn locate(&self, path: &str) -> Option<PathBuf> {
        let relative = Path::new(path);
        let is_plain = relative
            .components()
            .all(|part| matches!(part, std::path::Component::Normal(_)));
        let file = self.root.join(relative);
        let mut parents = file
            .ancestors()
            .skip(1)
            .take_while(|parent| *parent != self.root);
        let is_blocked =
            parents.any(|parent| fs::symlink_metadata(parent).is_ok_and(|found| !found.is_dir()));
        let is_private = self.private_parts().any(|part| relative.starts_with(part));
        (is_plain && !is_blocked && !is_private).then_some(file)
    }

    pub(super) fn private_parts(&self) -> impl Iterator<Item = &Path> {
        self.store
            .private
            .iter()
            .filter_map(|folder| folder.strip_prefix(&self.root).ok())
    }
}
