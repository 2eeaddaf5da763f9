//! What an op changed in its project's files, and what undoing or applying that does.

use std::ops::Not;

use super::{
    Doubt, FileAction, FileStatus, IrreversibleKind, Message, Op, OpId, PermissionMode, Selection,
    SessionId, Standing, Time,
};

records! {
    #[derive(Default, PartialEq)]
    pub struct Changes {
        /// In an op, the first 1,000. Its `changes` route and its diff have all of them.
        pub files: Vec<ChangedFile>,
        pub file_count: usize,
        /// The first 1,000 that git ignores. Undo covers them, and no diff shows them.
        #[serde(default)]
        pub ignored: Vec<ChangedFile>,
        #[serde(default)]
        pub ignored_count: usize,
        /// The first 100 things that it did and that undo cannot take back.
        #[serde(default)]
        pub irreversible: Vec<Irreversible>,
        /// Whether these are all of the op's changes, and nobody else's.
        pub complete: bool,
        /// Why not, if not.
        pub detail: Option<Message>,
        /// `undone` once nothing that is certain is left to undo.
        pub state: Standing,
    }

    #[derive(PartialEq)]
    pub struct ChangedFile {
        /// From the project's root, or absolute if it is outside.
        pub path: String,
        pub status: FileStatus,
        /// Lines; null for a binary file, or one that is not stored.
        pub added: Option<u32>,
        pub deleted: Option<u32>,
        /// False if the change may be somebody else's. Undo then takes it only with `all`.
        #[serde(default = "yes")]
        pub certain: bool,
        /// Why it, or a further change to it, is in doubt.
        #[serde(default)]
        pub doubt: Option<Doubt>,
        /// The command during which it changed. A save of yours in those seconds looks the same.
        #[serde(default)]
        pub command: Option<String>,
        #[serde(default)]
        pub undone: bool,
        /// Of an added file: the deleted one that was moved here.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub moved_from: Option<String>,
    }

    #[derive(PartialEq)]
    pub struct Irreversible {
        pub kind: IrreversibleKind,
        /// The commit and what git logged for it, or the command.
        pub brief: String,
    }

    /// What to undo or apply.
    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    pub struct MoveRequest {
        /// Only these files, or all in these folders: from the project's root, or absolute.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub paths: Vec<String>,
        /// Take the files in doubt too.
        #[serde(skip_serializing_if = "Not::not")]
        pub all: bool,
        /// Only say what would be done.
        #[serde(skip_serializing_if = "Not::not")]
        pub dry_run: bool,
        /// The `planId` of a dry run. If anything else would be done by now, nothing is.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub plan_id: Option<String>,
        /// To apply a worktree: make this new branch of its work, and leave the project's files alone.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub branch: Option<String>,
        /// In place of applying a worktree: bring the project's changes into it, and have the agent
        /// resolve any conflicts there.
        #[serde(skip_serializing_if = "Not::not")]
        pub resolve: bool,
    }

    /// What an undo, an apply or a rewind did, or after a dry run would do.
    #[derive(Default)]
    pub struct Receipt {
        /// The files that it wrote or deleted.
        pub moved: Vec<String>,
        /// The same files, each with what was done to it.
        pub actions: Vec<MovedFile>,
        /// The empty folders that it made or removed, and those whose permissions it changed.
        pub folders: Vec<String>,
        /// The files that it left alone.
        pub skipped: Vec<SkippedFile>,
        /// What stays done. Empty for an apply.
        pub irreversible: Vec<Irreversible>,
        /// The refs under `refs/dsh/` that keep a worktree's commits, branches and stashes.
        #[serde(default)]
        pub refs: Vec<String>,
        /// The branch that it made.
        #[serde(default)]
        pub branch: Option<String>,
        /// Only after `resolve`.
        #[serde(default)]
        pub resolution: Option<Resolution>,
        pub dry_run: bool,
        pub plan_id: String,
    }

    pub struct Resolution {
        /// The files in which the project's changes and the worktree's conflict.
        pub conflicts: Vec<String>,
        /// The op that resolves them. Null if there are none, or after a dry run.
        pub op_id: Option<OpId>,
    }

    /// A copy of a project.
    pub struct WorktreeInfo {
        pub path: String,
        pub project: String,
        /// Its first op's.
        pub task: String,
        pub started_at: Time,
        /// Its latest op, which stands for all of them.
        pub op_id: OpId,
        /// These two are of that op's `changes`.
        pub state: Option<Standing>,
        pub file_count: usize,
        /// In bytes, without the dependencies that it is lent.
        pub size: u64,
        /// Whether an op is queued or at work there, or has left something running.
        pub is_in_use: bool,
    }

    pub struct WorktreeList {
        /// The newest first.
        pub worktrees: Vec<WorktreeInfo>,
    }

    pub struct Pruned {
        /// Their paths.
        pub removed: Vec<String>,
        /// The rest.
        pub worktrees: Vec<WorktreeInfo>,
    }

    #[derive(PartialEq)]
    pub struct MovedFile {
        pub path: String,
        pub action: FileAction,
        /// The command during which it changed. A save of yours in those seconds looks the same.
        pub command: Option<String>,
    }

    #[derive(PartialEq)]
    pub struct SkippedFile {
        pub path: String,
        pub reason: Doubt,
    }

    /// The op, with what was done to its files.
    pub struct MovedOp {
        #[serde(flatten)]
        pub op: Op,
        #[serde(flatten)]
        pub receipt: Receipt,
    }

    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    pub struct RewindRequest {
        /// Take the files in doubt too.
        #[serde(skip_serializing_if = "Not::not")]
        pub all: bool,
        /// Only say what would be done.
        #[serde(skip_serializing_if = "Not::not")]
        pub dry_run: bool,
        /// The `planId` of a dry run. If anything else would be done by now, nothing is.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub plan_id: Option<String>,
    }

    pub struct Rewound {
        /// The session to go on in. Null after a dry run.
        pub session_id: Option<SessionId>,
        /// The ops that were taken back, the latest first.
        pub undone: Vec<OpId>,
        /// The task of the op that it went back to, for editing and sending again.
        pub prompt: String,
        /// The new session's model. A delegated op uses it only if it asks for it.
        pub selection: Option<Selection>,
        /// The new session's. A delegated op has the mode that it asks for.
        pub permission_mode: Option<PermissionMode>,
        /// What it ends besides, and why the files may not be just as they were.
        pub notes: Vec<Message>,
        #[serde(flatten)]
        pub receipt: Receipt,
    }
}

/// A notice that an earlier release stored has no `certain`.
fn yes() -> bool {
    true
}
