//! What dsh tells us, in words that are the same on every wire.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    model::{Outcome, Question, Time},
    tariff::Tokens,
};

/// One thing heard on dsh's socket.
#[derive(Debug)]
pub enum Signal {
    /// A session was created or loaded.
    Session(Session),
    Running {
        session_id: String,
        running: bool,
    },
    Logged {
        session_id: String,
        event: Event,
    },
    /// The log grew by events that will not be sent; `seq` is one of them, if known.
    Moved {
        session_id: String,
        seq: Option<i64>,
    },
    /// Part of a reply that is still being written, and is not in the log.
    Text {
        session_id: String,
        text: String,
    },
    /// Sent again, with the same ticket, after every reconnect.
    Asked(Ask),
    /// The whole set of archived sessions.
    Archived(Vec<String>),
}

#[derive(Clone, Debug, Default)]
pub struct Session {
    pub id: String,
    pub cwd: Option<String>,
    /// The session that this one was forked from, or is a subagent of.
    pub parent: Option<String>,
    pub is_subagent: bool,
    pub running: bool,
    /// Where dsh's list has it.
    pub preset: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Ask {
    /// What dsh wants back with the answer.
    pub ticket: String,
    pub session_id: String,
    pub subject: Subject,
}

#[derive(Clone, Debug)]
pub enum Subject {
    Approval { call_id: Option<String> },
    Questions(Vec<Question>),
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
    Reply {
        id: String,
        text: String,
        model: Option<Model>,
        tokens: Option<Tokens>,
    },
    /// A request outside the turn's steps, for a title or a compaction. The same id may come again with usage.
    SideRequest {
        id: String,
        model: Option<Model>,
        tokens: Option<Tokens>,
    },
    /// `about` is the subagent to which the call gives more work, or the job that it looks at.
    ToolCalled {
        call_id: String,
        name: String,
        args: Value,
        about: Option<String>,
        /// How many web searches it makes. The provider bills each, and dsh may log none.
        searches: usize,
    },
    /// From 0.2.2, tools call a subagent by a name. One that runs outside dsh has no session.
    SubagentNamed {
        name: String,
        session_id: Option<String>,
    },
    /// `declined` marks a failure that is a person's answer, as when a plan is sent back.
    ToolReturned {
        call_id: String,
        failed: bool,
        declined: bool,
        text: String,
        effect: Option<Effect>,
    },
    ApprovalAsked {
        id: String,
        tool_name: Option<String>,
        call_id: Option<String>,
        reason: Option<String>,
    },
    ApprovalDecided {
        id: String,
        outcome: Outcome,
    },
    Titled(String),
    /// The session works in this folder from now on, whatever dsh lists.
    FolderChanged(String),
    GoalChanged {
        id: String,
        active: bool,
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

/// What a tool call changed about the work that goes on in the background.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// With its id, or its name as a path such as `reviewer/checker`.
    SubagentStarted(String),
    JobStarted(String),
    /// The job that the call was about is over, and dsh will send no news of it.
    JobOver,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Completed,
    MaxTokens,
    Aborted,
    Blocked,
    Interrupted,
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub id: String,
    /// Empty unless a person or an agent wrote it.
    pub text: String,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// With the id that its sender gave to the prompt.
    Prompt(Option<String>),
    /// A person has a failed turn tried again.
    Retry,
    Goal(String),
    Schedule,
    /// News from another session, usually a subagent that has finished.
    Agent(String),
    /// News that a background job has finished.
    Job(String),
    /// Context that dsh adds by itself.
    Injected,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub provider: String,
    pub model: String,
}
