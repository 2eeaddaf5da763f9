//! The tools' parameters. The doc comments are what the model reads, line breaks included, so a
//! long one is a `description` instead.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::{self, Money, OpStatus, PermissionMode, SessionChoice, Verdict};

macro_rules! parameters {
    ($(pub struct $name:ident $fields:tt)+) => {$(
        #[derive(Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        pub struct $name $fields
    )+};
}

parameters! {
    pub struct Run {
        /// A complete brief: dsh sees nothing of your conversation.
        pub task: String,
        /// Absolute path of the project folder. Defaults to the folder that this server runs in.
        pub cwd: Option<String>,
        /// Seconds of work allowed; 1800 by default.
        pub timeout: Option<f64>,
        #[schemars(description = "True waits until the op ends or needs a decision. Otherwise \
                                  the opId comes back at once, for dsh_wait.")]
        pub wait: Option<bool>,
        /// standard, code, minimal or cordis. Fixed when a session is made.
        pub agent_preset: Option<String>,
        /// off, low, high or max.
        pub reasoning_effort: Option<String>,
        /// Resume this session, in its own folder.
        pub session_id: Option<String>,
        #[schemars(description = "`one-off` by default; `continue` uses the folder's current \
                                  session, and `new` replaces that.")]
        pub session: Option<SessionChoice>,
        pub provider: Option<String>,
        pub model: Option<String>,
        /// `workspace-write` by default.
        pub permission_mode: Option<PermissionMode>,
        /// Seconds after which an unanswered approval is rejected; 300 by default, 0 for never.
        pub approval_timeout: Option<f64>,
        /// Stop once the op has cost this many CNY.
        pub max_cost: Option<Money>,
    }

    pub struct Wait {
        pub op_id: String,
        /// Give up waiting after this many seconds; 50 by default. The op goes on.
        pub seconds: Option<u32>,
    }

    pub struct Approve {
        /// The op that asked, as a check.
        pub op_id: Option<String>,
        pub approval_id: String,
        pub outcome: Verdict,
    }

    pub struct Answer {
        /// The op that asked, as a check.
        pub op_id: Option<String>,
        pub approval_id: String,
        /// One for each question.
        pub answers: Vec<model::Answer>,
    }

    pub struct Cancel {
        pub op_id: Option<String>,
        /// Instead of opId: cancels the ops that were delegated over MCP to this session.
        pub session_id: Option<String>,
    }

    pub struct Ops {
        /// Show this op instead of listing.
        pub op_id: Option<String>,
        /// With opId: give the whole output instead of the summary.
        pub full_output: Option<bool>,
        pub status: Option<OpStatus>,
        /// 50 by default.
        pub limit: Option<u32>,
    }

    pub struct Search {
        /// 1 to 500 characters: any Chinese substring, or English words.
        pub query: String,
        /// From 1.
        pub page: Option<u32>,
    }
}
