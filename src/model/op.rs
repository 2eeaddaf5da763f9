//! An op as the API shows it, and the request that delegates one.

use std::ops::Not;

use super::{
    Advice, Approval, BackgroundKind, Changes, CostDetail, JobId, Message, Money, Obstacle,
    OpCheck, OpId, OpStatus, PermissionMode, RetryCause, SessionChoice, SessionId, SessionPresence,
    StopReason, Time, Usage,
};

/// Variables for an op's commands.
pub type Environment = std::collections::BTreeMap<String, String>;

records! {
    // Stored notices are read back as this, so a new field needs a default.
    /// One prompt and all that it sets off.
    pub struct Op {
        pub op_id: OpId,
        pub session_id: Option<SessionId>,
        /// In a list, cut to 500 characters.
        pub task: String,
        pub cwd: Option<String>,
        /// The root of its git repository, or else its folder.
        pub project: Option<String>,
        /// The copy of the project that it works in, until that is removed.
        pub worktree: Option<String>,
        /// Null until it ends, and for an op that was read-only or that the gateway did not see.
        pub changes: Option<Changes>,
        /// `web` for dsh's own UI.
        pub caller: String,
        pub status: OpStatus,
        /// Running, but still waiting for its session to be idle.
        pub queued: bool,
        pub queued_for: Option<Obstacle>,
        /// The op that it waits for, whether delegated or a person's.
        pub queued_behind: Option<OpId>,
        /// When it starts or goes on, while it waits for a time or for the model.
        #[serde(default)]
        pub waits_until: Option<Time>,
        /// Set while dsh itself repeats a request that the model has failed.
        #[serde(default)]
        pub retry: Option<Retry>,
        /// The op that scheduled it.
        #[serde(default)]
        pub parent: Option<OpId>,
        #[serde(default)]
        pub check: Option<OpCheck>,
        /// What an op with `offPeak` would have cost more in the peak hours, in CNY.
        #[serde(default)]
        pub saved: Option<Money>,
        /// It ended well, and the latest turn that it has woken since has failed. Its last note says why.
        #[serde(default)]
        pub failed_later: bool,
        /// Whether `resume` takes it.
        #[serde(default)]
        pub can_resume: bool,
        /// The mode that a follow-up gets. Null for an op with no session, which takes none.
        #[serde(default)]
        pub follow_up_mode: Option<PermissionMode>,
        /// Whether a follow-up runs in a worktree. One that has been removed is made again.
        #[serde(default)]
        pub follow_up_in_worktree: bool,
        /// The latest 100 additions to its task, oldest first. In a list, each is cut to 500 characters.
        #[serde(default)]
        pub steers: Vec<Steer>,
        pub stop_reason: Option<StopReason>,
        pub error: Option<Message>,
        /// The advice in `error`, for an app that gives its own in its place.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub advice: Vec<Advice>,
        pub started_at: Time,
        pub duration_ms: Option<i64>,
        /// How much of its timeout a delegated op has used. Null once it has ended.
        pub worked_ms: Option<i64>,
        pub model: Option<String>,
        /// Whether the session had earlier ops.
        pub continued: bool,
        /// Known for delegated ops only.
        pub permission_mode: Option<PermissionMode>,
        /// Seconds; null for an op that never times out.
        pub timeout: Option<f64>,
        pub summary: Option<Summary>,
        /// The latest 100; the op's events have all of them.
        pub tool_calls: Vec<ToolCall>,
        pub tool_call_count: i64,
        /// The latest 20 commands that failed or were not allowed.
        #[serde(default)]
        pub failed_commands: Vec<ToolCall>,
        pub pending_approvals: Vec<Approval>,
        /// What nobody decided in time, each on one line.
        #[serde(default)]
        pub expired_approvals: Vec<String>,
        /// Subagents included.
        pub usage: Usage,
        /// The part of `usage` that subagents made.
        pub subagent_usage: Usage,
        pub cost_detail: CostDetail,
        /// The size of the session's context at the op's latest request.
        pub context_tokens: Option<i64>,
        /// What it started that still runs. Cancelling the op ends these.
        #[serde(default)]
        pub background: Vec<Background>,
        /// What its caller should know, and did not ask for.
        #[serde(default)]
        pub notes: Vec<Message>,
    }

    #[derive(Copy, PartialEq)]
    pub struct Retry {
        pub cause: RetryCause,
        /// The model's HTTP status, if it gave one.
        pub status: Option<u16>,
        /// 1 for the first retry of a request.
        pub attempt: u32,
        /// Null if dsh is set never to give up.
        pub max_attempts: Option<u32>,
        /// When the request is made again.
        pub at: Time,
    }

    pub struct Steer {
        pub text: String,
        /// Named as in `decidedBy`.
        pub by: String,
        pub sent_at: Time,
    }

    #[derive(PartialEq)]
    pub struct Background {
        pub kind: BackgroundKind,
        /// dsh's name for it.
        pub id: JobId,
        pub session_id: SessionId,
        /// The command or title.
        pub brief: String,
    }

    /// A task to delegate.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct OpRequest {
        pub task: String,
        /// An absolute path of an existing folder. A resumed session keeps its own.
        pub cwd: Option<String>,
        /// Resume this session.
        pub session_id: Option<SessionId>,
        /// `one-off` by default. `continue` uses the folder's current session; `new` starts one and makes it current.
        pub session: Option<SessionChoice>,
        /// Seconds from sending, not counting waits for a decision; 1800 if absent or 0.
        pub timeout: Option<f64>,
        /// Seconds after which an unanswered approval is rejected; 300 by default, and 0 for never.
        pub approval_timeout: Option<f64>,
        /// Fixed when the session is made. `code` and `ptc` are the same.
        pub agent_preset: Option<String>,
        pub reasoning_effort: Option<String>,
        pub provider: Option<String>,
        pub model: Option<String>,
        /// `workspace-write` by default.
        pub permission_mode: Option<PermissionMode>,
        /// CNY at which the op is stopped.
        pub max_cost: Option<Money>,
        /// Who the usage is booked to; `api` by default.
        pub caller: Option<String>,
        /// Variables for this op's commands alone. Send your own `PATH` here.
        #[serde(default, skip_serializing_if = "Environment::is_empty")]
        pub env: Environment,
        /// Run at once, in a copy of the project and a new session.
        #[serde(default, skip_serializing_if = "Not::not")]
        pub worktree: bool,
        /// A command that runs in the sandbox before the agent starts. If it fails, so does the op.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub setup: Option<String>,
        /// A command that runs in the op's sandbox after the agent's answer. The op is `ok` only if
        /// it passes. An empty one asks for none, whatever the project's default is.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub check: Option<String>,
        /// How often the check may run, with the agent trying again in between; 3 by default.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub check_rounds: Option<u32>,
        /// When to start: RFC 3339, or `23:00` or `2027/1/5 9:00` in the gateway's time zone.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub at: Option<String>,
        /// Make no request in the peak hours, which cost double.
        #[serde(default, skip_serializing_if = "Not::not")]
        pub off_peak: bool,
        /// Do not wait for other ops that write in the project.
        #[serde(default, skip_serializing_if = "Not::not")]
        pub parallel: bool,
        /// Start only once this op has ended well.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub after: Option<OpId>,
        /// At most 20, of 32 MiB together.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub attachments: Vec<Attachment>,
        /// Commands that are allowed, exactly as written, whenever this op asks.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub allow: Vec<String>,
    }

    /// What an op gets anew as it goes on. The rest of its settings stay.
    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    pub struct ResumeRequest {
        /// The values of its variables, which are never stored.
        pub env: Environment,
        /// Seconds from now on; as many as before by default.
        pub timeout: Option<f64>,
        /// CNY, with what it has spent so far.
        pub max_cost: Option<Money>,
    }

    pub struct Attachment {
        /// Its ending tells an image from another file.
        pub name: String,
        /// In base64.
        pub data: String,
    }

    #[serde(deny_unknown_fields)]
    pub struct Steering {
        pub text: String,
    }

    /// A further task for an op's session.
    #[serde(deny_unknown_fields)]
    pub struct FollowUpRequest {
        pub text: String,
        /// Who the usage is booked to; the op's own caller by default, or `api` for a typed op.
        pub caller: Option<String>,
    }

    #[derive(PartialEq)]
    pub struct Summary {
        pub text: String,
        /// `final-message`, `head-tail` or `full`.
        pub summary_of: String,
        /// The length of the whole output, in UTF-16 units.
        pub full_length: i64,
    }

    pub struct ToolCall {
        pub name: String,
        /// The command or path, on one line and cut to 160 characters.
        pub brief: String,
        /// Null until the call returns.
        pub failed: Option<bool>,
        /// Of a command that ran to its end.
        pub exit_code: Option<i64>,
        /// It asked for approval, and was not allowed.
        #[serde(default)]
        pub not_run: bool,
    }

    pub struct ProjectList {
        /// Those of the latest ops, the most recent first.
        pub projects: Vec<String>,
    }

    pub struct SessionStanding {
        pub session_id: SessionId,
        pub state: SessionPresence,
    }

    pub struct OpList {
        pub ops: Vec<Op>,
        /// The `cursor` of the next page.
        pub next: Option<OpId>,
    }
}
