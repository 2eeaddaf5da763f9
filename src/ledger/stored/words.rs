//! The word under which each variant of an enum is stored.

use rusqlite::{
    ToSql,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef},
};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{
    lifecycle::Cause,
    model::{
        ApprovalKind, BackgroundKind, Doubt, FileStatus, Grouping, IrreversibleKind, LimitKind,
        NoticeType, OpStatus, Outcome, PermissionMode, Purpose, Standing, StopReason,
        charge::Completion,
    },
};

pub trait Word: Sized {
    fn stored(&self) -> &'static str;
    fn from_stored(word: &str) -> Option<Self>;
}

/// A word inside a JSON column.
pub struct Spelled<T>(pub T);

impl<T: Word> Serialize for Spelled<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.stored())
    }
}

impl<'de, T: Word> Deserialize<'de> for Spelled<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let word = String::deserialize(deserializer)?;
        let known = T::from_stored(&word).map(Spelled);
        known.ok_or_else(|| de::Error::custom(format!("unknown word `{word}`")))
    }
}

macro_rules! words {
    ($($name:ident { $($variant:ident = $word:literal),+ $(,)? })+) => {$(
        impl Word for $name {
            fn stored(&self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }

            fn from_stored(word: &str) -> Option<Self> {
                match word { $($word => Some(Self::$variant),)+ _ => None }
            }
        }

        impl ToSql for $name {
            fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
                self.stored().to_sql(to)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                Self::from_stored(value.as_str()?).ok_or(FromSqlError::InvalidType)
            }
        }
    )+};
}

words! {
    OpStatus { Running = "running", Ok = "ok", Error = "error", Interrupted = "interrupted" }
    Cause {
        Aborted = "aborted", Timeout = "timeout", Budget = "budget", Blocked = "blocked",
        CheckFailed = "check_failed", Error = "error",
    }
    StopReason {
        EndTurn = "end_turn", MaxTokens = "max_tokens", Aborted = "aborted", Timeout = "timeout",
        Budget = "budget", Blocked = "blocked", CheckFailed = "check_failed", Error = "error",
    }
    PermissionMode {
        ReadOnly = "read-only", WorkspaceWrite = "workspace-write",
        DangerFullAccess = "danger-full-access",
    }
    ApprovalKind { Approval = "approval", Question = "question", Budget = "budget" }
    Completion { Whole = "whole", Cut = "cut", Free = "free" }
    LimitKind {
        Op = "op", Day = "day", Month = "month", Unpriced = "unpriced", Unmetered = "unmetered",
    }
    Purpose {
        Turn = "turn", Title = "title", Compaction = "compaction", Search = "search",
        Fetch = "fetch", Review = "review", Other = "other",
    }
    Outcome {
        AllowedOnce = "allowed-once", Rejected = "rejected", Answered = "answered",
        Cancelled = "cancelled", Unavailable = "unavailable",
    }
    NoticeType {
        ApprovalRequested = "approval.requested", ApprovalResolved = "approval.resolved",
        OpFinished = "op.finished", BudgetReached = "budget.reached", BalanceLow = "balance.low",
    }
    BackgroundKind {
        Job = "job", Workflow = "workflow", Schedule = "schedule",
    }
    FileStatus { Added = "added", Modified = "modified", Deleted = "deleted" }
    Doubt {
        JobRunning = "job-running", OtherOp = "other-op", IgnoredModified = "ignored-modified",
        MovedIn = "moved-in", Interleaved = "interleaved", Unobserved = "unobserved",
        NotStored = "not-stored", Ignored = "ignored", UsersWork = "users-work",
    }
    IrreversibleKind { Commit = "commit", FullAccess = "full-access" }
    Standing { InProject = "in-project", InWorktree = "in-worktree", InBranch = "in-branch", Undone = "undone" }
    Grouping {
        Day = "day", Model = "model", Project = "project", Caller = "caller", Session = "session",
        Purpose = "purpose",
    }
}
