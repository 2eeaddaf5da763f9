//! Where an op stands, and the only ways in which that changes.
//!
//! ```text
//! Queued ── send ──► Running ── stop ──► Stopping
//!    │                  │                   │
//!    └─ stop, end ──────┴─ end ─────────────┴─ end ──► Ended ── stop ──► Dismissed
//! ```
//!
//! One that has ended badly goes back to `Queued` when it is resumed.

use std::time::Duration;

use super::{OpKey, Order};
use crate::model::{
    Message, Note, OpId, OpStatus, PermissionMode, Retry, SessionId, StopReason, Summary, Time,
};

/// Longer than dsh waits for a connection.
const RETRY_SHOWN_FOR: Duration = Duration::from_secs(15);

/// What the rules need of an op. Its task, which may be long, is left out.
#[derive(Clone, Debug)]
pub struct OpHead {
    pub key: OpKey,
    pub id: OpId,
    /// Only an imported op may have none.
    pub session_id: Option<SessionId>,
    pub cwd: Option<String>,
    pub caller: String,
    pub started_at: Time,
    pub state: OpState,
    /// What its caller asked for, if it was delegated.
    pub order: Option<Order>,
    /// Whether dsh's log shows its prompt.
    pub is_logged: bool,
}

impl OpHead {
    /// Why nothing more may run for it. Only a delegated op that ends well may leave work behind.
    pub fn halted_by(&self) -> Option<Stop> {
        if let Some(stop) = self.state.stopped_by() {
            return Some(stop.clone());
        }
        let why = self.state.error().filter(|_| self.order.is_some())?;
        Some(Stop::new(Cause::Error, why.clone()))
    }

    /// The op that scheduled it.
    pub fn parent(&self) -> Option<OpKey> {
        self.order.as_ref()?.parent
    }

    /// `None` for an op that was not delegated.
    pub fn mode(&self) -> Option<PermissionMode> {
        self.order.as_ref().map(|order| order.permission_mode)
    }

    /// A follow-up may write only if the op could, and never has full access. That of a typed op
    /// also keeps to what the person has chosen for the session since.
    pub fn follow_up_mode(
        &self,
        details: &OpDetails,
        of_session: Option<PermissionMode>,
    ) -> PermissionMode {
        let writes = |mode: Option<_>| mode.is_some_and(|it| it != PermissionMode::ReadOnly);
        if writes(self.mode()) || (writes(details.typed_in_mode) && writes(of_session)) {
            PermissionMode::WorkspaceWrite
        } else {
            PermissionMode::ReadOnly
        }
    }
}

/// What is learnt about an op as it runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OpDetails {
    pub model: Option<String>,
    pub context_tokens: Option<i64>,
    pub summary: Option<Summary>,
    pub notes: Vec<Note>,
    pub is_worktree_removed: bool,
    /// When dsh was last seen at work on it. A long command or reply logs nothing meanwhile.
    pub seen_at_work: Option<Time>,
    /// The latest since its last reply.
    pub retry: Option<Retry>,
    /// Of an op that began in dsh: its session's mode at that time.
    pub typed_in_mode: Option<PermissionMode>,
}

impl OpDetails {
    /// dsh logs nothing more until the reply is whole, so a retry that has not failed after a while
    /// is taken to be under way.
    pub fn retry_at(&self, now: Time) -> Option<Retry> {
        self.retry.filter(|retry| now < retry.at + RETRY_SHOWN_FOR)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum OpState {
    /// Delegated, and waiting for its session.
    Queued,
    /// Its prompt has gone to dsh, or may have.
    Running {
        since: Time,
    },
    /// Told to stop, while dsh may still be working on it.
    Stopping {
        since: Time,
        stop: Stop,
    },
    Ended {
        at: Time,
        conclusion: Conclusion,
    },
    /// Told to stop when it had ended already, which ends what it left running.
    Dismissed {
        at: Time,
        conclusion: Conclusion,
        stop: Stop,
    },
    /// Known only from DSHana's history, whose word is taken as it stands.
    Imported(ImportedState),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Conclusion {
    Completed,
    /// Done, with an answer that hit the model's limit.
    MaxTokens,
    /// By the gateway, which goes on stopping whatever is left of it.
    Stopped(Stop),
    /// In dsh, or before it got there.
    Failed(Stop),
    /// dsh went away, or never began.
    Interrupted(Message),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stop {
    pub cause: Cause,
    pub why: Message,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Aborted,
    Timeout,
    Budget,
    Blocked,
    CheckFailed,
    Error,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ImportedState {
    /// Never `Running`.
    pub status: OpStatus,
    pub stop_reason: Option<StopReason>,
    pub error: Option<Message>,
    pub ended_at: Option<Time>,
}

impl Stop {
    pub fn new(cause: Cause, why: impl Into<Message>) -> Self {
        Self {
            cause,
            why: why.into(),
        }
    }
}

/// Each transition returns `None` if it does not apply, and the state then stays as it is.
impl OpState {
    /// Applies only once, so a prompt that is sent after this is stored is sent at most once.
    pub fn send(&self, now: Time) -> Option<Self> {
        (*self == Self::Queued).then_some(Self::Running { since: now })
    }

    /// A queued op ends here and now, and any other once dsh has stopped working on it. The first
    /// reason given stands.
    pub fn stop(&self, stop: Stop, now: Time) -> Option<Self> {
        match self.clone() {
            Self::Queued => self.end(Conclusion::Stopped(stop), now),
            Self::Running { since } => Some(Self::Stopping { since, stop }),
            Self::Ended {
                conclusion: Conclusion::Stopped(_),
                ..
            } => None,
            Self::Ended { at, conclusion } => Some(Self::Dismissed {
                at,
                conclusion,
                stop,
            }),
            _ => None,
        }
    }

    /// A stop that came too late to change its ending still holds from then on.
    pub fn end(&self, conclusion: Conclusion, at: Time) -> Option<Self> {
        if self.has_ended() {
            return None;
        }
        let ended = Self::Ended { at, conclusion };
        let dismissed = self
            .stopped_by()
            .and_then(|stop| ended.stop(stop.clone(), at));
        Some(dismissed.unwrap_or(ended))
    }

    pub fn resume(&self) -> Option<Self> {
        let is_imported = matches!(self, Self::Imported(_));
        (self.error().is_some() && !is_imported).then_some(Self::Queued)
    }

    pub fn with_clock_set_back(mut self, span: Duration) -> Self {
        if let Self::Running { since } | Self::Stopping { since, .. } = &mut self {
            *since = since.before(span);
        }
        self
    }

    /// dsh's log has turned out to have an imported op's work, and is the truth about it.
    pub fn adopt(&self, prompted_at: Time) -> Option<Self> {
        matches!(self, Self::Imported(_)).then_some(Self::Running { since: prompted_at })
    }

    pub fn has_ended(&self) -> bool {
        matches!(
            self,
            Self::Ended { .. } | Self::Dismissed { .. } | Self::Imported(_)
        )
    }

    /// While dsh is, or should be, working on it.
    pub fn running_since(&self) -> Option<Time> {
        match self {
            Self::Running { since } | Self::Stopping { since, .. } => Some(*since),
            _ => None,
        }
    }

    /// Why the gateway is stopping it, or has stopped it.
    pub fn stopped_by(&self) -> Option<&Stop> {
        match self {
            Self::Stopping { stop, .. }
            | Self::Dismissed { stop, .. }
            | Self::Ended {
                conclusion: Conclusion::Stopped(stop),
                ..
            } => Some(stop),
            _ => None,
        }
    }

    pub fn status(&self) -> OpStatus {
        match self {
            Self::Queued | Self::Running { .. } | Self::Stopping { .. } => OpStatus::Running,
            Self::Imported(imported) => imported.status,
            Self::Ended { conclusion, .. } | Self::Dismissed { conclusion, .. } => match conclusion
            {
                Conclusion::Completed | Conclusion::MaxTokens => OpStatus::Ok,
                Conclusion::Stopped(_) | Conclusion::Failed(_) => OpStatus::Error,
                Conclusion::Interrupted(_) => OpStatus::Interrupted,
            },
        }
    }

    pub fn stop_reason(&self) -> Option<StopReason> {
        match self {
            Self::Imported(imported) => imported.stop_reason,
            Self::Ended { conclusion, .. } | Self::Dismissed { conclusion, .. } => match conclusion
            {
                Conclusion::Completed => Some(StopReason::EndTurn),
                Conclusion::MaxTokens => Some(StopReason::MaxTokens),
                Conclusion::Stopped(stop) | Conclusion::Failed(stop) => Some(stop.cause.into()),
                Conclusion::Interrupted(_) => None,
            },
            _ => None,
        }
    }

    pub fn error(&self) -> Option<&Message> {
        match self {
            Self::Imported(imported) => imported.error.as_ref(),
            Self::Ended { conclusion, .. } | Self::Dismissed { conclusion, .. } => match conclusion
            {
                Conclusion::Completed | Conclusion::MaxTokens => None,
                Conclusion::Stopped(stop) | Conclusion::Failed(stop) => Some(&stop.why),
                Conclusion::Interrupted(why) => Some(why),
            },
            _ => None,
        }
    }

    pub fn ended_at(&self) -> Option<Time> {
        match self {
            Self::Imported(imported) => imported.ended_at,
            Self::Ended { at, .. } | Self::Dismissed { at, .. } => Some(*at),
            _ => None,
        }
    }
}

impl From<Cause> for StopReason {
    fn from(cause: Cause) -> Self {
        match cause {
            Cause::Aborted => Self::Aborted,
            Cause::Timeout => Self::Timeout,
            Cause::Budget => Self::Budget,
            Cause::Blocked => Self::Blocked,
            Cause::CheckFailed => Self::CheckFailed,
            Cause::Error => Self::Error,
        }
    }
}
