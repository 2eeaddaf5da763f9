//! One copy of a project: where its parts are, and what is remembered of it. It blocks.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{
    changes::{
        self, Store,
        git::{Mirror, Pair},
    },
    checkpoints::recorder::Recorder,
    lifecycle::{files::plan::Versions, order::Workplace},
    model::{ErrorCode, Problem},
};

pub const FOLDER: &str = "worktrees";
/// Beside that one, since the agent must not write what is in it.
pub const PARTS_FOLDER: &str = "worktree-parts";

/// The store keeps it as JSON, from the copy's making until its removal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// Of its branch, and of its refs in the project. A copy that is made again has a new one.
    pub name: String,
    /// The one at its root is first.
    pub mirrors: Vec<Mirror>,
    pub is_set_up: bool,
    /// Files in which the project's changes were put between conflict markers.
    pub conflicts: Vec<PathBuf>,
    /// Files in which a command has taken back uncommitted work of the user's.
    pub in_doubt: BTreeSet<PathBuf>,
}

#[derive(Clone, Copy)]
pub struct Worktree<'a> {
    pub project: &'a Path,
    pub root: &'a Path,
    pub recorder: &'a Recorder,
}

impl<'a> Worktree<'a> {
    pub fn of(place: &'a Workplace, recorder: &'a Recorder) -> Option<Self> {
        Some(Self {
            project: Path::new(&place.project),
            root: Path::new(place.worktree.as_ref()?),
            recorder,
        })
    }

    pub fn store(self) -> &'a Store {
        &self.recorder.store
    }

    pub fn parts(self) -> PathBuf {
        parts_of(self.root)
    }

    /// One that was deleted by hand is not, even if dsh has made its folder again.
    pub fn is_filled(self) -> anyhow::Result<bool> {
        let has_base = self.store().read(|tables| tables.has_base(self.root))?;
        Ok(has_base && changes::copy::has_files(self.root))
    }

    pub fn base(self) -> anyhow::Result<Versions> {
        let gone = || Problem::new(ErrorCode::NoSnapshot, message!("undo-checkpoints-gone"));
        anyhow::ensure!(self.is_filled()?, gone());
        self.store().read(|tables| tables.base_of(self.root))
    }

    pub fn record(self) -> anyhow::Result<Record> {
        let stored = self
            .store()
            .read(|tables| tables.worktree_record(self.root))?;
        Ok(stored.unwrap_or_else(|| self.record_of_format_2()))
    }

    /// Such a copy has one repository, which names the project's objects where they are.
    fn record_of_format_2(self) -> Record {
        let name = self.root.file_name().unwrap_or_default().to_string_lossy();
        let mirror = Mirror {
            borrows: changes::objects_of(self.project),
            ..Mirror::default()
        };
        Record {
            name: name.into_owned(),
            mirrors: vec![mirror],
            is_set_up: true,
            ..Record::default()
        }
    }

    pub fn save(self, record: &Record) -> anyhow::Result<()> {
        self.store()
            .write(|tables| tables.set_worktree_record(self.root, record))
    }

    pub fn pair(self, mirror: &Mirror) -> anyhow::Result<Option<Pair>> {
        Pair::open(self.project, self.root, mirror)
    }
}

/// Its links to the project's objects, what commands have changed in its dependencies, and the
/// manifest that tells the guard of both.
pub fn parts_of(root: &Path) -> PathBuf {
    let data = root.ancestors().nth(2).unwrap_or(root);
    data.join(PARTS_FOLDER)
        .join(root.file_name().unwrap_or_default())
}
