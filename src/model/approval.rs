//! What waits for a decision, and the decision.

use serde_json::Value;

use super::{ApprovalId, ApprovalKind, Limit, OpId, Outcome, SessionId, Time, Verdict};

records! {
    /// Something that waits for a decision: an approval, a question, or a typed op at a budget.
    pub struct Approval {
        pub approval_id: ApprovalId,
        pub kind: ApprovalKind,
        pub op_id: Option<OpId>,
        pub session_id: SessionId,
        /// The start of its op's task, up to 200 characters.
        pub task: Option<String>,
        pub project: Option<String>,
        pub cwd: Option<String>,
        pub tool_name: Option<String>,
        /// The call's real arguments; null if they are unknown.
        pub args: Value,
        /// dsh's or the model's stated reason, which proves nothing.
        pub reason: Option<String>,
        pub questions: Option<Vec<Question>>,
        /// What holds the op, if the kind is `budget`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub limits: Vec<Limit>,
        pub requested_at: Time,
        pub expires_at: Option<Time>,
        /// Null while pending.
        pub outcome: Option<Outcome>,
        /// Such as `hana/person`, `mcp/model`, a device, or `timeout`.
        pub decided_by: Option<String>,
        pub decided_at: Option<Time>,
        /// The decision that counted, with its answers or its reason. Null if that is unknown.
        pub decision: Option<Decision>,
    }

    #[derive(PartialEq)]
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

    #[derive(PartialEq)]
    pub struct QuestionOption {
        pub label: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub description: Option<String>,
    }

    pub struct ApprovalList {
        pub approvals: Vec<Approval>,
    }

    /// `outcome` for an approval or a budget, `answers` for a question.
    #[derive(Default, PartialEq)]
    #[serde(deny_unknown_fields)]
    pub struct Decision {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub outcome: Option<Verdict>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub answers: Option<Vec<Answer>>,
        /// Why it is rejected, for the agent to read.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub reason: Option<String>,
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
}

impl From<Verdict> for Decision {
    fn from(verdict: Verdict) -> Self {
        Self {
            outcome: Some(verdict),
            ..Self::default()
        }
    }
}

impl From<Vec<Answer>> for Decision {
    fn from(answers: Vec<Answer>) -> Self {
        Self {
            answers: Some(answers),
            ..Self::default()
        }
    }
}
