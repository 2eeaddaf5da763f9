//! The tools' parameters. The doc comments are what the model reads, line breaks included, so a
//! long one is a `description` instead.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::{self, Grouping, OpStatus, PermissionMode, SessionChoice, Verdict};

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
        /// Absolute path of the project folder. Defaults to your first root.
        pub cwd: Option<String>,
        /// Seconds of work allowed; 1800 unless the user has set another default.
        pub timeout: Option<f64>,
        /// True waits up to 50 s for the op to end or need a decision. Then use dsh_wait.
        #[serde(default)]
        pub wait: bool,
        /// standard, code, minimal or cordis. Fixed when a session is made.
        pub agent_preset: Option<String>,
        /// off, low, high or max.
        pub reasoning_effort: Option<String>,
        /// For a follow-up: the sessionId of the earlier result. Without it dsh remembers nothing.
        pub session_id: Option<String>,
        #[schemars(description = "`one-off` by default; `continue` uses the folder's current \
                                  session, and `new` replaces that.")]
        pub session: Option<SessionChoice>,
        pub provider: Option<String>,
        pub model: Option<String>,
        /// `workspace-write` by default.
        pub permission_mode: Option<PermissionMode>,
        /// Seconds after which an unanswered approval is rejected; usually 300, and 0 for never.
        pub approval_timeout: Option<f64>,
        /// Stop once the op has cost this many CNY.
        pub max_cost: Option<f64>,
        /// Run at once in a copy of the project, for dsh_apply to merge. Use it for tasks side by side.
        #[serde(default)]
        pub worktree: bool,
        /// A command that runs in the sandbox before the agent starts, such as `npm run build`.
        pub setup: Option<String>,
        #[schemars(description = "A command, such as `npm test`, that must pass for the op to be ok. \
                                  If it fails, dsh gets the output and tries again.")]
        pub check: Option<String>,
        /// How often the check may run; 3 by default.
        pub check_rounds: Option<u32>,
        /// When to start, such as `23:00` or `2027/1/5 9:00`.
        pub at: Option<String>,
        /// Wait out the peak hours, which cost double.
        #[serde(default)]
        pub off_peak: bool,
        /// Do not wait for other ops in the project, although they may overwrite each other.
        #[serde(default)]
        pub parallel: bool,
        /// Start only once the op with this opId has ended well.
        pub after: Option<String>,
        /// Absolute paths of images or files to send with the task.
        #[serde(default)]
        pub attachments: Vec<String>,
        /// Exact commands that dsh may run outside its sandbox without asking.
        #[serde(default)]
        pub allow: Vec<String>,
    }

    pub struct Wait {
        pub op_id: Option<String>,
        /// Instead of opId: returns with the first of these to need attention.
        #[serde(default)]
        pub op_ids: Vec<String>,
        /// Give up waiting after this many seconds; 50 at most, and by default. The op goes on.
        pub seconds: Option<u32>,
    }

    pub struct Approve {
        /// The op that asked, as a check.
        pub op_id: Option<String>,
        pub approval_id: String,
        /// `allowed-for-op` also allows exactly the same call again within its op.
        pub outcome: Verdict,
        /// With `rejected`: why, for dsh to read.
        pub reason: Option<String>,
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
        /// Instead of opId: cancels the ops that you delegated to this session.
        pub session_id: Option<String>,
    }

    pub struct Resume {
        pub op_id: String,
        /// Seconds of further work allowed; as many as before by default.
        pub timeout: Option<f64>,
        /// A new limit in CNY, which counts what it has spent so far.
        pub max_cost: Option<f64>,
    }

    pub struct Ops {
        /// Show this op instead of listing.
        pub op_id: Option<String>,
        /// With opId: give the whole output instead of the summary.
        #[serde(default)]
        pub full_output: bool,
        /// List only ops in this folder.
        pub cwd: Option<String>,
        /// Of a long result, from 1.
        pub page: Option<usize>,
        pub status: Option<OpStatus>,
        /// 50 by default.
        pub limit: Option<u32>,
    }

    pub struct Move {
        pub op_id: String,
        /// Only these files or folders, from the project's root.
        #[serde(default)]
        pub paths: Vec<String>,
        /// Take the files in doubt too. They may hold the user's own work.
        #[serde(default)]
        pub all: bool,
        /// Only say what would be done.
        #[serde(default)]
        pub dry_run: bool,
    }

    pub struct Apply {
        pub op_id: String,
        /// Only these files or folders, from the project's root.
        #[serde(default)]
        pub paths: Vec<String>,
        /// Take a worktree's ignored files too.
        #[serde(default)]
        pub all: bool,
        /// Only say what would be done.
        #[serde(default)]
        pub dry_run: bool,
        /// Make this new branch of a worktree's work, and leave the project's files alone.
        pub branch: Option<String>,
        /// After a conflict: have dsh resolve it in the worktree. Then apply again.
        #[serde(default)]
        pub resolve: bool,
    }

    pub struct Rewind {
        pub op_id: String,
        /// Take the files in doubt too. They may hold the user's own work.
        #[serde(default)]
        pub all: bool,
        /// Only say what would be done.
        #[serde(default)]
        pub dry_run: bool,
    }

    pub struct Diff {
        pub op_id: String,
        /// Only this file or folder, from the project's root.
        pub path: Option<String>,
        /// Of a long diff, from 1.
        pub page: Option<usize>,
    }

    pub struct Steer {
        pub op_id: String,
        pub text: String,
    }

    pub struct Usage {
        /// Such as 2027-01; this month by default.
        pub month: Option<String>,
        /// `day` by default.
        pub by: Option<Grouping>,
        /// Of a long result, from 1.
        pub page: Option<usize>,
    }

    pub struct Search {
        /// 1 to 500 characters: any Chinese substring, or English words.
        pub query: String,
        /// From 1.
        pub page: Option<u32>,
    }
}
