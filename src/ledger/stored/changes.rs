//! What an op changed.

use serde::{Deserialize, Serialize};

use super::{message::StoredMessage, words::Spelled};
use crate::model::{ChangedFile, Changes, FileStatus, Standing};

/// Its path, its status, and the lines added and deleted.
type StoredFile = (String, Spelled<FileStatus>, Option<u32>, Option<u32>);

#[derive(Serialize, Deserialize)]
pub struct StoredChanges {
    files: Vec<StoredFile>,
    count: usize,
    /// Why they are not complete.
    gap: Option<StoredMessage>,
    state: Spelled<Standing>,
}

impl From<Changes> for StoredChanges {
    fn from(changes: Changes) -> Self {
        let stored =
            |file: ChangedFile| (file.path, Spelled(file.status), file.added, file.deleted);
        Self {
            files: changes.files.into_iter().map(stored).collect(),
            count: changes.file_count,
            gap: changes.detail.map(Into::into),
            state: Spelled(changes.state),
        }
    }
}

impl From<StoredChanges> for Changes {
    fn from(stored: StoredChanges) -> Self {
        let file = |(path, Spelled(status), added, deleted)| ChangedFile {
            path,
            status,
            added,
            deleted,
        };
        Self {
            files: stored.files.into_iter().map(file).collect(),
            file_count: stored.count,
            complete: stored.gap.is_none(),
            detail: stored.gap.map(Into::into),
            state: stored.state.0,
        }
    }
}
