//! The enums of the API: each is one fixed word in JSON and on the command line.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)+ }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
        $(#[$meta])*
        pub enum $name { $($(#[$variant_meta])* #[serde(rename = $word)] #[value(name = $word)] $variant,)+ }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

words! {
    /// Where dsh stands.
    #[derive(Default)]
    State {
        Installing = "installing",
        #[default]
        Starting = "starting",
        Ready = "ready",
        Unobserved = "unobserved",
        Unauthorized = "unauthorized",
        Unreachable = "unreachable",
        Failed = "failed",
    }
}

words! {
    CompatibilityState {
        Tested = "tested",
        Rehearsed = "rehearsed",
        Pending = "pending",
        Failed = "failed",
    }
}

words! {
    /// A rehearsal's steps, in order.
    Step {
        Start = "start",
        Page = "page",
        Prompt = "prompt",
        Tool = "tool",
        Approval = "approval",
        Question = "question",
        Subagent = "subagent",
        Cancel = "cancel",
        History = "history",
        Guard = "guard",
        Ledger = "ledger",
    }
}

words! {
    /// A layer of the guard that keeps dsh's agent from approving itself.
    Layer {
        Port = "port",
        Gate = "gate",
        Secrets = "secrets",
    }
}

impl std::str::FromStr for Layer {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let unknown = |_| t!("guard-layer-unknown", word);
        clap::ValueEnum::from_str(word, true).map_err(unknown)
    }
}

words! {
    OpStatus {
        Running = "running",
        Ok = "ok",
        Error = "error",
        Interrupted = "interrupted",
    }
}

words! {
    StopReason {
        EndTurn = "end_turn",
        MaxTokens = "max_tokens",
        Aborted = "aborted",
        Timeout = "timeout",
        Budget = "budget",
        Blocked = "blocked",
        CheckFailed = "check_failed",
        Error = "error",
    }
}

words! {
    ApprovalKind {
        Approval = "approval",
        Question = "question",
        /// A typed op is held at a budget.
        Budget = "budget",
    }
}

words! {
    /// Why spending may not simply go on.
    LimitKind {
        /// `max-cost`, or the op's own.
        Op = "op",
        Day = "day",
        Month = "month",
        /// The model has no price, so no budget can be kept.
        Unpriced = "unpriced",
        /// The provider reports no usage, so no budget can be kept.
        Unmetered = "unmetered",
    }
}

words! {
    /// What a request was made for.
    #[derive(Default)]
    Purpose {
        /// A step of the agent or of a subagent.
        #[default]
        Turn = "turn",
        Title = "title",
        Compaction = "compaction",
        Search = "search",
        Fetch = "fetch",
        /// A model's check of a tool call before it runs.
        Review = "review",
        Other = "other",
    }
}

words! {
    /// The answers to an approval.
    Verdict {
        AllowedOnce = "allowed-once",
        /// And exactly the same call again, for as long as its op runs.
        AllowedForOp = "allowed-for-op",
        Rejected = "rejected",
    }
}

words! {
    /// How an approval or question ended, as dsh's log has it.
    Outcome {
        AllowedOnce = "allowed-once",
        Rejected = "rejected",
        Answered = "answered",
        Cancelled = "cancelled",
        Unavailable = "unavailable",
    }
}

words! {
    /// On whose behalf a client says that it acts.
    Actor {
        HanaPerson = "hana/person",
        HanaModel = "hana/model",
        McpPerson = "mcp/person",
        McpModel = "mcp/model",
        CliTerminal = "cli/terminal",
        CliScript = "cli/script",
        ApiPerson = "api/person",
        ApiModel = "api/model",
    }
}

words! {
    NoticeType {
        ApprovalRequested = "approval.requested",
        ApprovalResolved = "approval.resolved",
        OpFinished = "op.finished",
        BudgetReached = "budget.reached",
        BalanceLow = "balance.low",
    }
}

words! {
    #[derive(Default)]
    Grouping {
        #[default]
        Day = "day",
        Model = "model",
        Project = "project",
        Caller = "caller",
        Session = "session",
        Purpose = "purpose",
    }
}

words! {
    #[derive(Default)]
    SessionChoice {
        #[default]
        OneOff = "one-off",
        Continue = "continue",
        New = "new",
    }
}

words! {
    #[derive(Default)]
    /// From the least permission to the most.
    #[derive(PartialOrd, Ord)]
    PermissionMode {
        ReadOnly = "read-only",
        #[default]
        WorkspaceWrite = "workspace-write",
        DangerFullAccess = "danger-full-access",
    }
}

words! {
    Service {
        Webhook = "webhook",
        Ntfy = "ntfy",
        Bark = "bark",
        Feishu = "feishu",
        Wecom = "wecom",
        Dingtalk = "dingtalk",
        Telegram = "telegram",
    }
}

words! {
    Grade {
        Ok = "ok",
        Warning = "warning",
        Failed = "failed",
    }
}

words! {
    /// What a piece of advice is about.
    Hint {
        PortUnusable = "port_unusable",
        NoNode = "no_node",
        BadNode = "bad_node",
        InstallFailed = "install_failed",
        DshMissing = "dsh_missing",
        HomeInUse = "home_in_use",
        HomeTooNew = "home_too_new",
        NoKey = "no_key",
        KeyRefused = "key_refused",
    }
}

words! {
    Language {
        Zh = "zh",
        En = "en",
    }
}

impl Language {
    /// The language of the user's locale.
    pub fn of_system() -> Self {
        let chinese = sys_locale::get_locale().is_some_and(|locale| locale.starts_with("zh"));
        if chinese { Self::Zh } else { Self::En }
    }
}

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::AllowedOnce | Verdict::AllowedForOp => Self::AllowedOnce,
            Verdict::Rejected => Self::Rejected,
        }
    }
}

words! {
    /// What an op can leave running.
    BackgroundKind {
        Job = "job",
        Workflow = "workflow",
        Schedule = "schedule",
    }
}

words! {
    /// Why dsh repeats a request to the model.
    RetryCause {
        RateLimit = "rate-limit",
        ServerError = "server-error",
        /// The connection failed, broke or timed out.
        Unreachable = "unreachable",
        /// An empty reply, or any other failure.
        BadReply = "bad-reply",
    }
}

words! {
    /// What an op waits for.
    Obstacle {
        /// Another delegated op.
        Op = "op",
        /// A turn that was typed in dsh's page.
        Person = "person",
        /// Nothing but dsh itself.
        Dsh = "dsh",
        /// Its `at`, or the end of the peak hours. One that has begun is not `queued`.
        Time = "time",
        /// A model that is out of reach. It has begun, so it is not `queued`.
        Model = "model",
        /// Its person's word on going past a budget. It has begun, so it is not `queued`.
        Budget = "budget",
    }
}

words! {
    FileStatus {
        Added = "added",
        Modified = "modified",
        Deleted = "deleted",
    }
}

words! {
    /// Why undo leaves a file alone.
    Doubt {
        /// It changed outside the op's steps, while a job of the op was running.
        JobRunning = "job-running",
        /// Another op could write there at the same time.
        OtherOp = "other-op",
        /// git ignores it, and it was modified during a command. Other programs write such files.
        IgnoredModified = "ignored-modified",
        /// It may be the only copy of something that was there before the op.
        MovedIn = "moved-in",
        /// Somebody else changed the same lines between two of the op's steps.
        Interleaved = "interleaved",
        /// It changed at a moment that the gateway did not see, as when that was killed.
        Unobserved = "unobserved",
        /// It is in a worktree, and git ignores it.
        Ignored = "ignored",
        /// In a worktree, a command has taken back work that the user has not committed.
        UsersWork = "users-work",
        /// It is too large, unreadable, or a dependency folder. Not even `all` takes it.
        NotStored = "not-stored",
    }
}

words! {
    /// The three things that move an op's changes.
    MoveKind {
        Undo = "undo",
        Apply = "apply",
        Rewind = "rewind",
    }
}

words! {
    FileAction {
        /// It is written as it was.
        Restore = "restore",
        /// It is written, with the edits that were made to it since.
        Merge = "merge",
        Delete = "delete",
    }
}

words! {
    IrreversibleKind {
        /// Or another move of git's `HEAD`.
        Commit = "commit",
        /// A command that could write anywhere.
        FullAccess = "full-access",
    }
}

words! {
    /// Where an op's changes are.
    #[derive(Default)]
    Standing {
        #[default]
        InProject = "in-project",
        InWorktree = "in-worktree",
        /// `apply` has made a branch of them, and can still bring them into the project's files.
        InBranch = "in-branch",
        Undone = "undone",
    }
}

words! {
    /// Whether dsh's page can open a session.
    SessionPresence {
        Listed = "listed",
        Archived = "archived",
        Gone = "gone",
    }
}
