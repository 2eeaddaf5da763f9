//! The records of the HTTP API. Their doc comments become the OpenAPI descriptions.

mod describe;
mod error;
mod money;
mod rehearsal;
mod words;

use std::ops::AddAssign;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{error::*, money::Money, rehearsal::*, words::*};

/// A moment, in Unix milliseconds inside and RFC 3339 (UTC) outside.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(into = "String", try_from = "String")]
pub struct Time(pub i64);

impl Time {
    pub fn now() -> Self {
        Self(Timestamp::now().as_millisecond())
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or_default()
    }
}

impl From<Time> for String {
    fn from(time: Time) -> String {
        format!("{:.3}", time.timestamp())
    }
}

impl TryFrom<String> for Time {
    type Error = jiff::Error;

    fn try_from(text: String) -> Result<Self, jiff::Error> {
        Ok(Self(text.parse::<Timestamp>()?.as_millisecond()))
    }
}

/// Declares a record with camel-case fields.
macro_rules! records {
    ($($(#[$meta:meta])* pub struct $name:ident $fields:tt)+) => {$(
        #[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $(#[$meta])*
        pub struct $name $fields
    )+};
}

records! {
    pub struct Health {
        /// dsh answers, is observed and takes tasks, and the ledger can be written.
        pub ok: bool,
        pub port: u16,
        pub timestamp: Time,
        pub state: State,
        pub wire: Option<String>,
        pub dsh_version: Option<String>,
        pub detail: Option<String>,
        /// Present while stored sessions are being read into the ledger.
        pub backfill: Option<Backfill>,
        /// Why the ledger cannot be written, if it cannot.
        pub ledger_error: Option<String>,
        /// Sessions whose history dsh does not give, so that the ledger may lack some of it. They are retried.
        pub unreadable_sessions: usize,
        /// Entries of dsh's logs that were skipped as malformed.
        pub flagged_events: i64,
        /// Progress or failure of a move to another dsh release.
        pub release_switch: Option<String>,
        pub compatibility: Compatibility,
        /// What this dsh has no call for. Each costs the feature that uses it.
        pub missing_calls: Vec<String>,
        /// Events of a type that this gateway does not know, since it started.
        pub unknown_events: u64,
        /// Frames from dsh that did not parse, since the gateway started.
        pub unparsed_frames: u64,
    }

    #[derive(Copy)]
    pub struct Backfill {
        pub done: usize,
        pub total: usize,
    }

    /// One prompt and all that it sets off.
    pub struct Op {
        pub op_id: String,
        pub session_id: Option<String>,
        pub task: String,
        pub cwd: Option<String>,
        /// `web` for dsh's own UI.
        pub caller: String,
        pub status: OpStatus,
        /// Running, but still waiting for its session to be idle.
        pub queued: bool,
        pub stop_reason: Option<StopReason>,
        pub error: Option<String>,
        pub started_at: Time,
        pub duration_ms: Option<i64>,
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
        pub pending_approvals: Vec<Approval>,
        /// Subagents included.
        pub usage: Usage,
        /// The part of `usage` that subagents made.
        pub subagent_usage: Usage,
        pub cost_detail: CostDetail,
        /// The size of the session's context at the op's latest request.
        pub context_tokens: Option<i64>,
    }

    /// A task to delegate.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct OpRequest {
        pub task: String,
        /// An absolute path of an existing folder. A resumed session keeps its own.
        pub cwd: Option<String>,
        /// Resume this session.
        pub session_id: Option<String>,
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
    }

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
    }

    #[derive(Default, PartialEq)]
    pub struct Usage {
        /// Requests that reported usage.
        pub requests: i64,
        /// Cache hits are left out.
        pub input_tokens: i64,
        pub cache_read_tokens: i64,
        pub cache_write_tokens: i64,
        /// Reasoning is included.
        pub output_tokens: i64,
        pub reasoning_tokens: i64,
        /// CNY over the priced requests; null if there are requests and none is priced.
        pub cost: Option<Money>,
        pub unpriced_requests: i64,
        /// Requests that dsh made and reported nothing for.
        pub unmetered_requests: i64,
        /// Cache hits as a share of all input; null with no input.
        pub cache_hit_rate: Option<f64>,
    }

    /// An op's cost in CNY by kind of token.
    #[derive(Default)]
    pub struct CostDetail {
        pub hit: Money,
        pub miss: Money,
        pub output: Money,
        pub peak_requests: i64,
        pub prices_checked: String,
    }

    pub struct OpList {
        pub ops: Vec<Op>,
        /// The `cursor` of the next page.
        pub next: Option<String>,
    }

    /// Something that waits for a decision: an approval or a question.
    pub struct Approval {
        pub approval_id: String,
        pub kind: ApprovalKind,
        pub op_id: Option<String>,
        pub session_id: String,
        pub cwd: Option<String>,
        pub tool_name: Option<String>,
        /// The call's real arguments; null if they are unknown.
        pub args: Value,
        /// dsh's or the model's stated reason, which proves nothing.
        pub reason: Option<String>,
        pub questions: Option<Vec<Question>>,
        pub requested_at: Time,
        pub expires_at: Option<Time>,
        /// Null while pending.
        pub outcome: Option<Outcome>,
        pub decided_by: Option<String>,
    }

    pub struct Question {
        pub id: String,
        pub question: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub header: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub detail: Option<String>,
        #[serde(default)]
        pub options: Vec<QuestionOption>,
        #[serde(default)]
        pub multi_select: bool,
    }

    pub struct QuestionOption {
        pub label: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub description: Option<String>,
    }

    pub struct ApprovalList {
        pub approvals: Vec<Approval>,
    }

    /// `outcome` for an approval, `answers` for a question.
    #[derive(Default, PartialEq)]
    #[serde(deny_unknown_fields)]
    pub struct Decision {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub outcome: Option<Verdict>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub answers: Option<Vec<Answer>>,
    }

    #[derive(PartialEq)]
    pub struct Answer {
        /// The question's id.
        pub id: String,
        /// Labels of the chosen options.
        #[serde(default)]
        pub selected: Vec<String>,
        /// Free text.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub custom: Option<String>,
    }

    pub struct Notice {
        /// The same on every delivery.
        pub id: String,
        #[serde(rename = "type")]
        pub kind: NoticeType,
        pub timestamp: Time,
        /// The approval or the op.
        pub data: Value,
        /// In a delivery to a notifier: the approval's own page, or the op in the console.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub link: Option<String>,
    }

    pub struct UsageReport {
        pub total: Usage,
        pub groups: Vec<UsageGroup>,
        /// The day on which the shipped prices were last checked.
        pub prices_checked: String,
    }

    pub struct UsageGroup {
        /// The day, model, project, caller or session id.
        pub key: String,
        /// A session's title.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub title: Option<String>,
        #[serde(flatten)]
        pub usage: Usage,
    }

    pub struct SearchResults {
        pub items: Vec<SearchHit>,
        pub has_more: bool,
    }

    pub struct SearchHit {
        pub session_id: String,
        pub title: Option<String>,
        pub snippet: String,
    }

    #[derive(Default)]
    pub struct ImportReport {
        pub imported: usize,
        pub already_present: usize,
        pub broken: Vec<BrokenRecord>,
    }

    pub struct BrokenRecord {
        /// `line 3` of a JSON Lines file, or `entry 3` of an array.
        pub place: String,
        pub why: String,
    }

    /// A browser that has logged in.
    pub struct Device {
        pub device_id: String,
        pub name: String,
        pub created_at: Time,
        pub expires_at: Time,
        /// Whether it is the one asking.
        pub current: bool,
    }

    pub struct AuditEntry {
        pub time: Time,
        pub action: String,
        pub actor: String,
        pub detail: String,
    }

    pub struct KeyStatus {
        /// Where dsh gets its DeepSeek API key, such as `env`; null if it has none.
        pub source: Option<String>,
    }

    pub struct KeyRequest {
        pub key: String,
    }

    pub struct DeviceList {
        pub devices: Vec<Device>,
    }

    pub struct AuditList {
        /// The latest 200, newest first.
        pub entries: Vec<AuditEntry>,
    }

    pub struct CheckRequest {
        /// Also send a test notice to every notifier.
        #[serde(default)]
        pub notify: bool,
    }

    pub struct CheckList {
        pub checks: Vec<Check>,
    }

    pub struct Check {
        pub name: String,
        pub grade: Grade,
        pub detail: String,
        pub remedy: Option<String>,
    }

    pub struct LinkRequest {
        /// For another device, at the public address.
        #[serde(default)]
        pub remote: bool,
    }

    pub struct LoginLink {
        pub url: String,
        /// The SHA-256 of the certificate that the device will be shown, if the gateway serves it itself.
        pub fingerprint: Option<String>,
        pub expires_at: Time,
    }
}

impl KeyRequest {
    /// The key without the white space or quotes that were pasted around it.
    pub fn checked(&self) -> Result<&str, &'static str> {
        let key = self.key.trim().trim_matches(['"', '\'']);
        if key.is_empty() {
            return Err("the key is empty");
        }
        // It goes into an HTTP header.
        let is_plain = key.bytes().all(|byte| byte.is_ascii_graphic());
        is_plain
            .then_some(key)
            .ok_or("an API key is one word in ASCII, such as sk-…")
    }
}

impl Usage {
    /// Fills in the fields that follow from the counts.
    pub fn derived(mut self) -> Self {
        let input = self.input_tokens + self.cache_read_tokens + self.cache_write_tokens;
        self.cache_hit_rate = (input > 0).then(|| self.cache_read_tokens as f64 / input as f64);
        let none_priced = self.requests > 0 && self.requests == self.unpriced_requests;
        self.cost = (!none_priced).then(|| self.cost.unwrap_or_default());
        self
    }
}

impl AddAssign<&Usage> for Usage {
    fn add_assign(&mut self, other: &Usage) {
        self.requests += other.requests;
        self.input_tokens += other.input_tokens;
        self.cache_read_tokens += other.cache_read_tokens;
        self.cache_write_tokens += other.cache_write_tokens;
        self.output_tokens += other.output_tokens;
        self.reasoning_tokens += other.reasoning_tokens;
        self.cost = Some(self.cost.unwrap_or_default() + other.cost.unwrap_or_default());
        self.unpriced_requests += other.unpriced_requests;
        self.unmetered_requests += other.unmetered_requests;
    }
}
