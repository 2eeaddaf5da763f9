//! What dsh tells us, in words that are the same on every wire.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    ApprovalId, CallId, JobId, MessageId, OpId, Outcome, PermissionMode, Purpose, Question, Retry,
    Selection, Session, SessionId, Ticket, Time, Tokens,
};

/// One thing heard on dsh's socket.
#[derive(Debug)]
pub enum Signal {
    /// A session was created or loaded.
    Session(Session),
    Running {
        session_id: SessionId,
        running: bool,
    },
    Logged {
        session_id: SessionId,
        event: Event,
    },
    /// The log grew by events that will not be sent; `seq` is one of them, if known.
    Moved {
        session_id: SessionId,
        seq: Option<i64>,
    },
    /// Part of a reply that is still being written, and is not in the log.
    Text {
        session_id: SessionId,
        text: String,
    },
    /// Sent again, with the same ticket, after every reconnect.
    Asked(Ask),
    /// The whole set of archived sessions.
    Archived(Vec<SessionId>),
}

#[derive(Clone, Debug)]
pub struct Ask {
    pub ticket: Ticket,
    pub session_id: SessionId,
    pub subject: Subject,
}

#[derive(Clone, Debug)]
pub enum Subject {
    Approval { call_id: Option<CallId> },
    Questions(Vec<Question>),
}

/// The last event already read. Its time shows whether `seq` still names the same event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mark {
    pub seq: i64,
    pub time: Time,
}

pub struct History {
    /// The events that matter after the mark, or from the start if the mark is not in the log.
    pub events: Vec<Event>,
    pub from_start: bool,
    pub next_seq: i64,
}

/// One entry of a session's log.
#[derive(Clone, Debug)]
pub struct Event {
    /// Only a cursor: an upgrade of dsh renumbers it.
    pub seq: i64,
    pub time: Time,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    TurnStarted(i64),
    TurnEnded(Ending),
    /// Messages joined or left one of the session's two queues. `claimed` means that a turn took those that left.
    Queue {
        next_turn: bool,
        start: usize,
        removed: usize,
        inserted: Vec<Message>,
        claimed: bool,
    },
    Message(Message),
    ModelChosen(Model),
    /// The model and the effort of the requests from now on.
    Selected(Selection),
    RequestStarted,
    /// No more comes of the request under way. 0.1.0 logs no end for a turn that is cancelled before its first token.
    StepEnded,
    /// Usage of the request under way. Its reply may repeat it.
    Metered(Tokens),
    /// `refused` means that the model never took the request, so it cannot have been billed.
    RequestFailed {
        tokens: Option<Tokens>,
        refused: bool,
    },
    /// dsh will repeat the request that has just failed.
    RetryScheduled(Retry),
    Reply {
        id: MessageId,
        text: String,
        model: Option<Model>,
        tokens: Option<Tokens>,
    },
    /// A request outside the turn's steps, for a title or a compaction. The same id may come again with usage.
    SideRequest {
        id: MessageId,
        purpose: Purpose,
        model: Option<Model>,
        tokens: Option<Tokens>,
    },
    ToolCalled(ToolCall),
    /// From 0.2.2, tools call a subagent by a name. One that runs outside dsh has no session.
    SubagentNamed {
        name: String,
        session_id: Option<SessionId>,
    },
    ToolReturned(ToolResult),
    ApprovalAsked {
        id: ApprovalId,
        tool_name: Option<String>,
        call_id: Option<CallId>,
        reason: Option<String>,
    },
    ApprovalDecided {
        id: ApprovalId,
        outcome: Outcome,
    },
    Titled(String),
    /// The session works in this folder from now on, whatever dsh lists.
    FolderChanged(String),
    GoalChanged {
        id: String,
        active: bool,
        /// Somebody has set it going again.
        resumed: bool,
    },
    /// The session's permission mode from now on.
    ModeChanged(PermissionMode),
    /// Logged from 0.2 on. Earlier releases tell of it only in a message.
    JobSettled(JobId),
    WorkflowStarted {
        run_id: String,
    },
    WorkflowCalled {
        run_id: String,
        subagent: SessionId,
    },
    WorkflowEnded {
        run_id: String,
    },
    /// Part of a reply; the [`Kind::Reply`] has all of it.
    Text(String),
    /// A type that we know, in a shape that we do not.
    Malformed(String),
    /// A type that we do not know.
    Unknown(String),
    Other,
}

impl Kind {
    /// Whether the ledger has any use for it.
    pub fn matters(&self) -> bool {
        !matches!(self, Kind::Text(_) | Kind::Other)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    pub call_id: CallId,
    pub name: String,
    pub args: Value,
    /// The name or id of a subagent to which the call gives more work.
    pub addressee: Option<String>,
    /// The job that the call looks at.
    pub job: Option<JobId>,
    /// How many web searches it makes. The provider bills each, and dsh may log none.
    pub searches: usize,
    pub purpose: Intent,
}

/// The kinds of tool whose results say more than their text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Intent {
    Command,
    Schedule,
    #[default]
    Other,
}

/// How a command ended, where its result says so. Most releases say nothing of a success.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Code(i64),
    Killed,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolResult {
    pub call_id: CallId,
    pub failed: bool,
    /// The failure is a person's answer, as when a plan is sent back.
    pub declined: bool,
    pub text: String,
    pub effect: Option<Effect>,
    pub exit: Option<Exit>,
}

/// What a tool call changed about the work that goes on in the background.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// With its id, or its name as a path such as `reviewer/checker`.
    SubagentStarted(String),
    JobStarted(JobId),
    /// A job that runs subagents.
    WorkflowStarted(JobId),
    /// It was made or changed.
    ScheduleSet {
        id: JobId,
        repeats: bool,
    },
    ScheduleDeleted(JobId),
    /// The job that the call was about is over, and dsh will send no news of it.
    JobOver,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Completed,
    MaxTokens,
    Aborted,
    Blocked,
    Interrupted,
    /// dsh has given up on a fault that passes by itself, such as a rate limit.
    Unavailable(super::Message),
    Failed(super::Message),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    /// Empty unless a person or an agent wrote it.
    pub text: String,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// With the id that its sender gave to the prompt, which for ours is the op's.
    Prompt(Option<OpId>),
    /// A person has a failed turn tried again.
    Retry,
    /// The same, by dsh itself.
    Resumption,
    Goal(String),
    Schedule,
    /// News from another session, usually a subagent that has finished.
    Agent(SessionId),
    /// News that a background job has finished.
    Job(JobId),
    /// Context that dsh adds by itself.
    Injected,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub provider: String,
    pub model: String,
}
