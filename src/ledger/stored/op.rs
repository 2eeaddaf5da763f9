//! An op's state, details and order, and the ending of a turn.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    message::{StoredMessage, StoredNote},
    words::Spelled,
};
use crate::{
    lifecycle::{
        Cause, Conclusion, ImportedState, OpDetails, OpKey, OpState, Order, Stop,
        environment::Variables,
        order::{CheckOrder, Workplace},
    },
    model::{
        Money, OpStatus, PermissionMode, Retry, Selection, StopReason, Summary, Time, log::Ending,
    },
};

#[derive(Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum StoredState {
    Queued,
    Running {
        since: i64,
    },
    Stopping {
        since: i64,
        cause: Spelled<Cause>,
        why: StoredMessage,
    },
    Completed {
        at: i64,
    },
    MaxTokens {
        at: i64,
    },
    Stopped {
        at: i64,
        cause: Spelled<Cause>,
        why: StoredMessage,
    },
    Failed {
        at: i64,
        cause: Spelled<Cause>,
        why: StoredMessage,
    },
    Interrupted {
        at: i64,
        why: StoredMessage,
    },
    Dismissed {
        ended: Box<StoredState>,
        cause: Spelled<Cause>,
        why: StoredMessage,
    },
    Imported {
        status: Spelled<OpStatus>,
        stop_reason: Option<Spelled<StopReason>>,
        error: Option<StoredMessage>,
        at: Option<i64>,
    },
}

impl From<OpState> for StoredState {
    fn from(state: OpState) -> Self {
        match state {
            OpState::Queued => Self::Queued,
            OpState::Running { since: Time(since) } => Self::Running { since },
            OpState::Stopping {
                since: Time(since),
                stop,
            } => Self::Stopping {
                since,
                cause: Spelled(stop.cause),
                why: stop.why.into(),
            },
            OpState::Ended {
                at: Time(at),
                conclusion,
            } => match conclusion {
                Conclusion::Completed => Self::Completed { at },
                Conclusion::MaxTokens => Self::MaxTokens { at },
                Conclusion::Stopped(Stop { cause, why }) => Self::Stopped {
                    at,
                    cause: Spelled(cause),
                    why: why.into(),
                },
                Conclusion::Failed(Stop { cause, why }) => Self::Failed {
                    at,
                    cause: Spelled(cause),
                    why: why.into(),
                },
                Conclusion::Interrupted(why) => Self::Interrupted {
                    at,
                    why: why.into(),
                },
            },
            OpState::Dismissed {
                at,
                conclusion,
                stop,
            } => Self::Dismissed {
                ended: Box::new(OpState::Ended { at, conclusion }.into()),
                cause: Spelled(stop.cause),
                why: stop.why.into(),
            },
            OpState::Imported(imported) => Self::Imported {
                status: Spelled(imported.status),
                stop_reason: imported.stop_reason.map(Spelled),
                error: imported.error.map(Into::into),
                at: imported.ended_at.map(|Time(at)| at),
            },
        }
    }
}

impl From<StoredState> for OpState {
    fn from(stored: StoredState) -> Self {
        let ended = |at, conclusion| Self::Ended {
            at: Time(at),
            conclusion,
        };
        match stored {
            StoredState::Queued => Self::Queued,
            StoredState::Running { since } => Self::Running { since: Time(since) },
            StoredState::Stopping { since, cause, why } => Self::Stopping {
                since: Time(since),
                stop: Stop::new(cause.0, why),
            },
            StoredState::Completed { at } => ended(at, Conclusion::Completed),
            StoredState::MaxTokens { at } => ended(at, Conclusion::MaxTokens),
            StoredState::Stopped { at, cause, why } => {
                ended(at, Conclusion::Stopped(Stop::new(cause.0, why)))
            }
            StoredState::Failed { at, cause, why } => {
                ended(at, Conclusion::Failed(Stop::new(cause.0, why)))
            }
            StoredState::Interrupted { at, why } => ended(at, Conclusion::Interrupted(why.into())),
            StoredState::Dismissed { ended, cause, why } => match Self::from(*ended) {
                Self::Ended { at, conclusion } => Self::Dismissed {
                    at,
                    conclusion,
                    stop: Stop::new(cause.0, why),
                },
                other => other,
            },
            StoredState::Imported {
                status,
                stop_reason,
                error,
                at,
            } => Self::Imported(ImportedState {
                status: status.0,
                stop_reason: stop_reason.map(|Spelled(reason)| reason),
                error: error.map(Into::into),
                ended_at: at.map(Time),
            }),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StoredDetails {
    model: Option<String>,
    context_tokens: Option<i64>,
    summary: Option<Summary>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<StoredNote>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_worktree_removed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    seen_at_work: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry: Option<Retry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    typed_in_mode: Option<Spelled<PermissionMode>>,
}

impl From<OpDetails> for StoredDetails {
    fn from(details: OpDetails) -> Self {
        let OpDetails {
            model,
            context_tokens,
            summary,
            notes,
            is_worktree_removed,
            seen_at_work,
            retry,
            typed_in_mode,
        } = details;
        Self {
            model,
            context_tokens,
            summary,
            notes: notes.into_iter().map(Into::into).collect(),
            is_worktree_removed,
            seen_at_work: seen_at_work.map(|time| time.0),
            retry,
            typed_in_mode: typed_in_mode.map(Spelled),
        }
    }
}

impl From<StoredDetails> for OpDetails {
    fn from(stored: StoredDetails) -> Self {
        let StoredDetails {
            model,
            context_tokens,
            summary,
            notes,
            is_worktree_removed,
            seen_at_work,
            retry,
            typed_in_mode,
        } = stored;
        Self {
            model,
            context_tokens,
            summary,
            notes: notes.into_iter().map(Into::into).collect(),
            is_worktree_removed,
            seen_at_work: seen_at_work.map(Time),
            retry,
            typed_in_mode: typed_in_mode.map(|Spelled(mode)| mode),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredOrder {
    selection: Option<Selection>,
    permission_mode: Spelled<PermissionMode>,
    timeout_ms: u64,
    approval_timeout_ms: Option<u64>,
    max_cost: Option<i64>,
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent_socket: Option<String>,
    #[serde(default)]
    variable_names: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    project: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    worktree: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    setup: Option<String>,
    /// The command, and how often it may run.
    #[serde(skip_serializing_if = "Option::is_none")]
    check: Option<(String, u32)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_before: Option<i64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    off_peak: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<i64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    parallel: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<i64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    allow: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    attachments: Vec<String>,
}

impl From<Order> for StoredOrder {
    fn from(order: Order) -> Self {
        let millis = |span: Duration| span.as_millis() as u64;
        Self {
            selection: order.selection,
            permission_mode: Spelled(order.permission_mode),
            timeout_ms: millis(order.timeout),
            approval_timeout_ms: order.approval_timeout.map(millis),
            max_cost: order.max_cost.map(|Money(units)| units),
            path: order.variables.path,
            agent_socket: order.variables.agent_socket,
            variable_names: order.variables.names,
            project: order.workplace.project,
            worktree: order.workplace.worktree,
            setup: order.setup,
            check: order.check.map(|check| (check.command, check.rounds)),
            not_before: order.not_before.map(|Time(at)| at),
            off_peak: order.is_off_peak,
            parent: order.parent.map(|OpKey(key)| key),
            parallel: order.is_parallel,
            after: order.after.map(|OpKey(key)| key),
            allow: order.allowed_commands,
            attachments: order.attachments,
        }
    }
}

impl From<StoredOrder> for Order {
    fn from(stored: StoredOrder) -> Self {
        Self {
            selection: stored.selection,
            permission_mode: stored.permission_mode.0,
            timeout: Duration::from_millis(stored.timeout_ms),
            approval_timeout: stored.approval_timeout_ms.map(Duration::from_millis),
            max_cost: stored.max_cost.map(Money),
            workplace: Workplace {
                project: stored.project,
                worktree: stored.worktree,
            },
            setup: stored.setup,
            check: stored
                .check
                .map(|(command, rounds)| CheckOrder { command, rounds }),
            not_before: stored.not_before.map(Time),
            is_off_peak: stored.off_peak,
            parent: stored.parent.map(OpKey),
            is_parallel: stored.parallel,
            after: stored.after.map(OpKey),
            allowed_commands: stored.allow,
            attachments: stored.attachments,
            variables: Variables {
                path: stored.path,
                agent_socket: stored.agent_socket,
                names: stored.variable_names,
            },
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum StoredEnding {
    Completed,
    MaxTokens,
    Aborted,
    Blocked,
    Interrupted,
    Failed(StoredMessage),
    Unavailable(StoredMessage),
}

impl From<Ending> for StoredEnding {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Completed => Self::Completed,
            Ending::MaxTokens => Self::MaxTokens,
            Ending::Aborted => Self::Aborted,
            Ending::Blocked => Self::Blocked,
            Ending::Interrupted => Self::Interrupted,
            Ending::Failed(why) => Self::Failed(why.into()),
            Ending::Unavailable(why) => Self::Unavailable(why.into()),
        }
    }
}

impl From<StoredEnding> for Ending {
    fn from(stored: StoredEnding) -> Self {
        match stored {
            StoredEnding::Completed => Self::Completed,
            StoredEnding::MaxTokens => Self::MaxTokens,
            StoredEnding::Aborted => Self::Aborted,
            StoredEnding::Blocked => Self::Blocked,
            StoredEnding::Interrupted => Self::Interrupted,
            StoredEnding::Failed(why) => Self::Failed(why.into()),
            StoredEnding::Unavailable(why) => Self::Unavailable(why.into()),
        }
    }
}
