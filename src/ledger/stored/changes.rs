//! What an op changed.

use serde::{Deserialize, Serialize};

use super::words::Spelled;
use crate::model::{ChangedFile, Changes, FileStatus, Standing};

#[derive(Serialize, Deserialize)]
pub struct StoredChanges {
    /// Each one's path, status, and lines added and deleted.
    files: Vec<(String, Spelled<FileStatus>, Option<u32>, Option<u32>)>,
    count: usize,
    /// Why they are not complete.
    gap: Option<String>,
    state: Spelled<Standing>,
}

impl From<Changes> for StoredChanges {
    fn from(changes: Changes) -> Self {
        let stored =
            |file: ChangedFile| (file.path, Spelled(file.status), file.added, file.deleted);
        Self {
            files: changes.files.into_iter().map(stored).collect(),
            count: changes.file_count,
            gap: changes.detail,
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
            detail: stored.gap,
            state: stored.state.0,
        }
    }
}
