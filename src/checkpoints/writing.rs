//! What the path of a step asks of checkpoints. None of it fails: what cannot be recorded is a gap
//! in the op's changes, and the step runs all the same.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use super::Checkpoints;
use crate::{
    changes::{
        project_of,
        store::{Role, Writer},
    },
    lifecycle::{OpKey, files::ownership::WriterId},
    model::{PermissionMode, Problem, SessionId, Time},
};

/// The real path of a session's folder, and the root of its project or worktree.
fn locate(folder: &Path) -> (PathBuf, PathBuf) {
    let folder = dunce::canonicalize(folder).unwrap_or(folder.to_owned());
    let project = folder
        .to_str()
        .map_or(folder.clone(), |it| project_of(it).into());
    (folder, project)
}

fn located(writer: Writer) -> Writer {
    let (folder, project) = locate(&writer.folder);
    Writer {
        folder,
        project,
        ..writer
    }
}

impl Checkpoints {
    /// Says that a turn has begun which may write, and so that the guard will tell of its tools.
    pub fn note_turn(&self, session_id: &SessionId) {
        if self.are_on() {
            self.watched_turns
                .lock()
                .insert(session_id.clone(), Time::now());
        }
    }

    /// For while the model thinks, so that the first command finds little left to scan.
    pub async fn scan_ahead(&self, folder: PathBuf) {
        if !self.are_on() {
            return;
        }
        let scanned = self.with_recorder(move |recorder| {
            let (folder, project) = locate(&folder);
            recorder.look_at(&project, &folder);
            Ok(())
        });
        let _ = scanned.await;
        self.written.notify_one();
    }

    /// Returns once it may write. `paths` are those that a file tool names.
    pub async fn begin(&self, writer: Writer, paths: Vec<PathBuf>) {
        if !self.are_on() {
            return;
        }
        let begun = self.with_recorder(move |recorder| {
            match writer.role {
                Role::FileTool => recorder.begin_file_tool(located(writer), &paths),
                _ => recorder.begin(located(writer)),
            }
            Ok(())
        });
        let _ = begun.await;
    }

    /// `next` takes its place at once.
    pub async fn end(&self, writer: WriterId, next: Option<Writer>) {
        if !self.are_on() {
            return;
        }
        let ended = self.with_recorder(move |recorder| {
            recorder.end(writer, next.map(located));
            Ok(())
        });
        let _ = ended.await;
        self.written.notify_one();
    }

    /// With no guard, all that changes in its folder from now until its end counts as the op's.
    pub async fn begin_whole_op(&self, op: OpKey) -> Result<(), Problem> {
        let _alone = self.record_locks.lock(&op).await;
        let op = self.ledger.read(move |db| db.ops().head(op)).await?;
        let is_due = !op.state.has_ended() && !self.whole_ops.lock().contains_key(&op.key);
        let (Some(session_id), Some(cwd), true) = (&op.session_id, &op.cwd, is_due) else {
            return Ok(());
        };
        let has_full_access = op.mode() == Some(PermissionMode::DangerFullAccess);
        let writer = Writer {
            op: Some(op.id.clone()),
            session_id: session_id.clone(),
            folder: cwd.into(),
            has_full_access,
            ..Writer::new(Role::WholeOp)
        };
        self.whole_ops.lock().insert(op.key, writer.id);
        self.begin(writer, Vec::new()).await;
        Ok(())
    }

    /// An op that was not sent after all may wait for long, and what changes meanwhile is not its own.
    pub async fn drop_whole_op_if_unsent(&self, op: OpKey) {
        if !self.whole_ops.lock().contains_key(&op) {
            return;
        }
        let is_sent = self.ledger.read(move |db| db.changes().is_open(op)).await;
        if is_sent.unwrap_or(true) {
            return;
        }
        let Some(writer) = self.whole_ops.lock().remove(&op) else {
            return;
        };
        let dropped = self.with_recorder(move |recorder| {
            recorder.end(writer, None);
            recorder.store.write(|tables| tables.remove_writer(writer))
        });
        let _ = dropped.await;
    }

    pub fn whole_ops(&self) -> HashSet<OpKey> {
        self.whole_ops.lock().keys().copied().collect()
    }
}
