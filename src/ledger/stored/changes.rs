//! What an op changed.

use serde::{Deserialize, Serialize};

use super::{message::StoredMessage, words::Spelled};
use crate::model::{
    ChangedFile, Changes, Doubt, FileStatus, Irreversible, IrreversibleKind, Standing,
};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Its path, its status, the lines added and deleted, and its marks if it has any.
#[derive(Serialize, Deserialize)]
struct StoredFile(
    String,
    Spelled<FileStatus>,
    Option<u32>,
    Option<u32>,
    #[serde(default, skip_serializing_if = "Marks::is_empty")] Marks,
);

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Marks {
    #[serde(skip_serializing_if = "is_default")]
    is_uncertain: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    doubt: Option<Spelled<Doubt>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    is_undone: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    moved_from: Option<String>,
}

impl Marks {
    fn is_empty(&self) -> bool {
        !self.is_uncertain
            && self.doubt.is_none()
            && self.command.is_none()
            && !self.is_undone
            && self.moved_from.is_none()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredChanges {
    files: Vec<StoredFile>,
    count: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    ignored: Vec<StoredFile>,
    #[serde(default, skip_serializing_if = "is_default")]
    ignored_count: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    irreversible: Vec<(Spelled<IrreversibleKind>, String)>,
    /// Why they are not complete.
    gap: Option<StoredMessage>,
    state: Spelled<Standing>,
}

impl From<ChangedFile> for StoredFile {
    fn from(file: ChangedFile) -> Self {
        let marks = Marks {
            is_uncertain: !file.certain,
            doubt: file.doubt.map(Spelled),
            command: file.command,
            is_undone: file.undone,
            moved_from: file.moved_from,
        };
        Self(
            file.path,
            Spelled(file.status),
            file.added,
            file.deleted,
            marks,
        )
    }
}

impl From<StoredFile> for ChangedFile {
    fn from(StoredFile(path, Spelled(status), added, deleted, marks): StoredFile) -> Self {
        Self {
            path,
            status,
            added,
            deleted,
            certain: !marks.is_uncertain,
            doubt: marks.doubt.map(|Spelled(doubt)| doubt),
            command: marks.command,
            undone: marks.is_undone,
            moved_from: marks.moved_from,
        }
    }
}

impl From<Changes> for StoredChanges {
    fn from(changes: Changes) -> Self {
        let stored = |Irreversible { kind, brief }| (Spelled(kind), brief);
        Self {
            files: changes.files.into_iter().map(Into::into).collect(),
            count: changes.file_count,
            ignored: changes.ignored.into_iter().map(Into::into).collect(),
            ignored_count: changes.ignored_count,
            irreversible: changes.irreversible.into_iter().map(stored).collect(),
            gap: changes.detail.map(Into::into),
            state: Spelled(changes.state),
        }
    }
}

impl From<StoredChanges> for Changes {
    fn from(stored: StoredChanges) -> Self {
        let irreversible = |(Spelled(kind), brief)| Irreversible { kind, brief };
        Self {
            files: stored.files.into_iter().map(Into::into).collect(),
            file_count: stored.count,
            ignored: stored.ignored.into_iter().map(Into::into).collect(),
            ignored_count: stored.ignored_count,
            irreversible: stored.irreversible.into_iter().map(irreversible).collect(),
            complete: stored.gap.is_none(),
            detail: stored.gap.map(Into::into),
            state: stored.state.0,
        }
    }
}
