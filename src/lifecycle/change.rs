//! What reading one event of a session's log asks the ledger to store.
//!
//! Each change has a key that survives a fork or an upgrade of dsh, so storing it twice is harmless.

use serde_json::Value;

use super::{OpKey, TurnKey};
use crate::model::{
    ApprovalId, BackgroundKind, CallId, JobId, MessageId, OpId, Outcome, PermissionMode, Purpose,
    Retry, SessionId, Time, Tokens,
    log::{Ending, Model},
};

#[derive(Debug, PartialEq)]
pub enum Change {
    /// It also closes any earlier turn whose end a killed dsh lost.
    TurnStarted(TurnKey),
    TurnAssigned(TurnKey, OpKey),
    /// The turn turned out to be another session's.
    TurnDisowned(TurnKey),
    TurnEnded(TurnKey, Ending, Option<OpKey>),
    /// A prompt that no op accounted for. From here on dsh's log counts for the session, and
    /// figures that were imported for it do not.
    OpOpened(WebOp),
    /// A prompt that is an imported op's, with the same effect on imported figures.
    OpAdopted {
        op: OpKey,
        message_id: MessageId,
        task: String,
    },
    PromptLogged {
        op: OpKey,
        message_id: MessageId,
    },
    /// The op's own session has had a reply.
    Replied {
        op: OpKey,
        model: String,
        context_tokens: Option<i64>,
    },
    /// A request of the op's, or of one of its subagents, will be made again.
    RetryScheduled(OpKey, Retry),
    /// From `since` on, a background subagent works for `op`.
    Delegated {
        child: SessionId,
        since: Time,
        op: OpKey,
    },
    /// The op that was just opened is a run that a delegated one has scheduled.
    Scheduled {
        run: OpKey,
        by: OpKey,
    },
    /// A parent has had news of its subagent.
    SubagentHeard(SessionId),
    /// The workflow that began then has ended, having had news of all its subagents.
    WorkflowHeard {
        op: OpKey,
        since: Time,
    },
    /// It has full access because its parent had.
    LoanInherited(super::loan::Loan),
    /// It has been given a mode of its own.
    InheritedLoanEnded,
    Requested(Request),
    /// A line of an op's log.
    Logged {
        op: OpKey,
        key: String,
        entry: Entry,
    },
    CallReturned {
        key: String,
        ending: CallEnding,
    },
    /// `call` is the key of the entry that says what it is.
    BackgroundStarted {
        op: OpKey,
        kind: BackgroundKind,
        id: JobId,
        call: String,
    },
    BackgroundEnded(JobId),
    ApprovalLogged(LoggedApproval),
    ApprovalDecided(ApprovalId, Outcome),
    /// The log has no event for a question's answer, only the result of the call that asked.
    QuestionReturned {
        call_id: CallId,
        outcome: Outcome,
        result: String,
    },
    /// Text for search.
    Said(MessageId, String),
    Titled(String),
    /// An event of this type was malformed.
    Flagged(String),
}

/// An op that began in dsh.
#[derive(Debug, PartialEq)]
pub struct WebOp {
    pub key: OpKey,
    pub id: OpId,
    /// Never a subagent's, though its prompt may have gone to one.
    pub session_id: SessionId,
    pub message_id: MessageId,
    pub task: String,
    pub cwd: Option<String>,
    pub mode: Option<PermissionMode>,
}

/// One request to the model. It may come again, with more known.
#[derive(Debug, PartialEq)]
pub struct Request {
    /// Names a request that never gets a message.
    pub slot: String,
    pub message_id: Option<MessageId>,
    pub op: Option<OpKey>,
    pub by_subagent: bool,
    pub purpose: Purpose,
    /// dsh's number for its turn.
    pub turn: Option<i64>,
    /// When it began.
    pub time: Time,
    /// When the log told of it.
    pub logged_at: Time,
    pub model: Model,
    /// `None` while dsh has reported no usage.
    pub tokens: Option<Tokens>,
}

#[derive(Debug, PartialEq)]
pub enum Entry {
    Prompt(String),
    /// An addition to the op's task.
    Steer {
        text: String,
        by: String,
    },
    Message(String),
    ToolCall {
        call_id: CallId,
        name: String,
        args: Value,
        brief: String,
    },
    ToolResult {
        call_id: CallId,
        ending: CallEnding,
        text: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CallEnding {
    pub failed: bool,
    pub exit_code: Option<i64>,
    /// It asked for approval, and was not allowed.
    pub not_run: bool,
}

/// Nobody is told of it yet: dsh also logs the requests that it refuses by itself.
#[derive(Debug, PartialEq)]
pub struct LoggedApproval {
    pub id: ApprovalId,
    pub op: Option<OpKey>,
    pub call_id: Option<CallId>,
    pub tool_name: Option<String>,
    /// Null if they are unknown.
    pub args: Value,
    pub reason: Option<String>,
}

impl Change {
    /// What is left of it in a session that the user has had forgotten.
    pub fn without_text(self) -> Option<Self> {
        Some(match self {
            Self::Logged { .. } | Self::Said(..) | Self::Titled(_) => return None,
            Self::OpOpened(op) => Self::OpOpened(WebOp {
                task: String::new(),
                ..op
            }),
            Self::OpAdopted { op, message_id, .. } => Self::OpAdopted {
                op,
                message_id,
                task: String::new(),
            },
            Self::ApprovalLogged(approval) => Self::ApprovalLogged(LoggedApproval {
                args: Value::Null,
                reason: None,
                ..approval
            }),
            Self::QuestionReturned {
                call_id, outcome, ..
            } => Self::QuestionReturned {
                call_id,
                outcome,
                result: String::new(),
            },
            textless => textless,
        })
    }
}
