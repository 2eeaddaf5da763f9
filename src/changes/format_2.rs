//! Reads the snapshots of format 2, so that they can be moved into the store: a bare git repository
//! for each project, with a small file for each snapshot.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use gix::{ObjectId, objs::tree::EntryKind};
use serde::Deserialize;

use super::{Store, disk::Disk};
use crate::{
    config::DataDir,
    lifecycle::files::{Span, Version, plan::Spans},
    model::{Time, secret},
    platform::files,
};

pub const FOLDER: &str = "changes";
/// Format 2 knew of these only whether the file can be run.
const USUAL_MODES: [u32; 4] = [0o644, 0o664, 0o755, 0o775];

pub struct OldStore {
    folder: PathBuf,
    repository: gix::Repository,
}

#[derive(Deserialize)]
struct Snapshot {
    tree: String,
    /// Those that are not the usual ones.
    permissions: BTreeMap<PathBuf, u32>,
}

type Object = Option<(EntryKind, ObjectId)>;

impl OldStore {
    pub fn open(data: &DataDir, project: &str) -> Option<Self> {
        let digest = secret::hmac(b"folder", project);
        let name: String = digest
            .iter()
            .take(10)
            .map(|byte| format!("{byte:02x}"))
            .collect();
        let folder = data.join(FOLDER).join(name);
        let repository = gix::open_opts(&folder, gix::open::Options::isolated()).ok()?;
        Some(Self { folder, repository })
    }

    pub fn labels(&self) -> Vec<String> {
        let files = fs::read_dir(self.folder.join("snapshots"))
            .into_iter()
            .flatten()
            .flatten();
        files
            .filter_map(|file| file.file_name().into_string().ok())
            .collect()
    }

    /// `None` if there is no such snapshot.
    pub fn taken_at(&self, label: &str) -> Option<Time> {
        let modified = fs::metadata(self.file_of(label)).ok()?.modified().ok()?;
        Some(Time(files::nanoseconds(modified) / 1_000_000))
    }

    pub fn remove(self) -> std::io::Result<()> {
        drop(self.repository);
        fs::remove_dir_all(self.folder)
    }

    fn file_of(&self, label: &str) -> PathBuf {
        self.folder.join("snapshots").join(label)
    }

    /// What differs, by paths from the root. With no `from`, that is everything. The usual modes
    /// are taken from the files in `root`. The outer error is the store's, and the inner one says
    /// that the snapshots are damaged.
    pub fn spans(
        &self,
        from: Option<&str>,
        to: &str,
        root: &Path,
        store: &Store,
    ) -> anyhow::Result<anyhow::Result<Spans>> {
        let (snapshots, objects) = match self.differences(from, to) {
            Ok(found) => found,
            Err(damage) => return Ok(Err(damage)),
        };
        let (mut spans, mut disk) = (Spans::new(), Disk::default());
        for (path, objects) in objects {
            let on_disk = disk
                .status(&super::below(root, &path))
                .ok()
                .flatten()
                .map(|it| it.mode);
            let mut versions = [Version::Absent; 2];
            for ((version, object), snapshot) in versions.iter_mut().zip(objects).zip(&snapshots) {
                let Some((kind, id)) = object else { continue };
                if kind == EntryKind::Tree {
                    *version = Version::Folder {
                        mode: on_disk.filter(|mode| mode & 0o100 != 0).unwrap_or(0o755),
                    };
                    continue;
                }
                let blob = match self.repository.find_blob(id) {
                    Ok(found) => store.put(&found.data)?,
                    Err(damage) => return Ok(Err(damage.into())),
                };
                let usual = if kind == EntryKind::BlobExecutable {
                    0o755
                } else {
                    0o644
                };
                let is_alike =
                    |mode: &u32| USUAL_MODES.contains(mode) && mode & 0o100 == usual & 0o100;
                let unusual = snapshot
                    .as_ref()
                    .and_then(|it| it.permissions.get(&path).copied());
                let mode = unusual.or(on_disk.filter(is_alike)).unwrap_or(usual);
                *version = if kind == EntryKind::Link {
                    Version::Link { blob }
                } else {
                    Version::File { blob, mode }
                };
            }
            let [before, after] = versions;
            spans.insert(path, Span { before, after });
        }
        spans.retain(|_, span| !span.is_empty());
        Ok(Ok(spans))
    }

    #[allow(clippy::type_complexity)]
    fn differences(
        &self,
        from: Option<&str>,
        to: &str,
    ) -> anyhow::Result<([Option<Snapshot>; 2], BTreeMap<PathBuf, [Object; 2]>)> {
        let load = |label| {
            anyhow::Ok(serde_json::from_slice::<Snapshot>(&fs::read(
                self.file_of(label),
            )?)?)
        };
        let snapshots = [from.map(load).transpose()?, Some(load(to)?)];
        let mut trees = [None; 2];
        for (tree, snapshot) in trees.iter_mut().zip(&snapshots) {
            let id = snapshot.as_ref().map(|it| it.tree.parse()).transpose()?;
            *tree = id.map(|id| (EntryKind::Tree, id));
        }
        // git's trees do not show that one of these has changed.
        let with_modes: BTreeSet<&Path> = (snapshots.iter().flatten())
            .flat_map(|it| it.permissions.keys().flat_map(|path| path.ancestors()))
            .collect();
        let mut objects = BTreeMap::new();
        let mut to_compare = vec![(PathBuf::new(), trees)];
        while let Some((path, sides)) = to_compare.pop() {
            if sides[0] != sides[1] || with_modes.contains(path.as_path()) {
                let children = self.children(sides)?.into_iter();
                to_compare.extend(children.map(|(name, sides)| (path.join(name), sides)));
                objects.insert(path, sides);
            }
        }
        Ok((snapshots, objects))
    }

    fn children(&self, sides: [Object; 2]) -> anyhow::Result<BTreeMap<String, [Object; 2]>> {
        let mut children = BTreeMap::<_, [Object; 2]>::new();
        for (side, object) in sides.into_iter().enumerate() {
            let Some((EntryKind::Tree, id)) = object else {
                continue;
            };
            for entry in self.repository.find_tree(id)?.decode()?.entries {
                let child = children.entry(entry.filename.to_string()).or_default();
                child[side] = Some((entry.mode.kind(), entry.oid.to_owned()));
            }
        }
        Ok(children)
    }
}
