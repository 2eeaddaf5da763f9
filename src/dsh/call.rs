//! What we ask of dsh, and every name under which a release is known to have it.

use std::fmt;

use crate::model::Message;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    /// dsh 0.1.0 and 0.1.1.
    EventsMux,
    /// dsh 0.1.2 and later.
    RemoteMux,
}

impl Wire {
    pub const ALL: [Wire; 2] = [Wire::RemoteMux, Wire::EventsMux];

    pub fn name(self) -> &'static str {
        match self {
            Wire::EventsMux => "events.mux",
            Wire::RemoteMux => "remote.mux",
        }
    }
}

/// The spellings whose arguments differ from those of the others of their call.
pub const SESSION_EVENTS: &str = "session/events";
pub const INTERRUPT_BY_USER: &str = "subagents/interruptByUser";

/// Declares each call: what it is for, then its spellings on events.mux and on remote.mux, the
/// newest first.
macro_rules! calls {
    ($($call:ident, $purpose:expr, $events_mux:expr, $remote_mux:expr;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Call { $($call,)+ }

        impl Call {
            pub const ALL: &[Call] = &[$(Call::$call,)+];

            /// What it is for.
            pub fn to_message(&self) -> Message {
                match self { $(Call::$call => $purpose,)+ }
            }

            pub(super) fn spellings(self, wire: Wire) -> &'static [&'static str] {
                match (self, wire) {$(
                    (Call::$call, Wire::EventsMux) => &$events_mux,
                    (Call::$call, Wire::RemoteMux) => &$remote_mux,
                )+}
            }
        }

        impl fmt::Display for Call {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.to_message().fmt(f)
            }
        }
    };
}

calls! {
    Sessions, message!("call-list-sessions"), ["session.list"], ["session/list"];
    History, message!("call-read-history"), ["session.history"], [SESSION_EVENTS, "session/page"];
    CreateSession, message!("call-create-session"), ["session.create"], ["session/create"];
    Fork, message!("call-fork-session"), ["session.fork"], ["session/fork"];
    Archive, message!("call-archive-session"), ["workspace.archiveSession"], ["workspace/archiveSession"];
    Prompt, message!("call-send-prompt"), ["session.prompt"], ["session/prompt"];
    Cancel, message!("call-cancel-turn"), ["session.cancel"], ["session/cancel"];
    Command, message!("call-set-permission-mode"), ["commands/execute"], ["commands/execute"];
    Answer, message!("call-answer-approval"), [], ["$events/result"];
    Commands, message!("call-load-session"), ["commands/list"], ["commands/list"];
    Interrupt, message!("call-stop-subagent"),
        ["subagent.interrupt"], [INTERRUPT_BY_USER, "subagents/interruptByParent"];
    UpdateQueue, message!("call-withdraw-prompt"), ["session.updateQueue"], ["session/updateQueue"];
    KillJob, message!("call-end-job"), [], ["job/kill"];
    DeleteSchedule, message!("call-delete-schedule"), [], ["schedule/delete"];
    Workspaces, message!("call-list-workspaces"), ["workspace.list"], [];
    CreateWorkspace, message!("call-create-workspace"), ["workspace.create"], ["workspace/create"];
    RenameWorkspace, message!("call-rename-workspace"), ["workspace.rename"], ["workspace/rename"];
    DeleteWorkspace, message!("call-delete-workspace"), ["workspace.delete"], ["workspace/delete"];
    Presets, message!("call-list-presets"), ["agentPreset.list"], ["agentPresets/list"];
    Models, message!("call-list-models"), ["llm.models"], ["models/catalog", "session/modelCatalog"];
    SelectModel, message!("call-select-model"), ["session.selectModel"], ["session/selectModel"];
    Settings, message!("call-read-settings"), ["settings.describe"], ["settings/describe"];
    ReplaceSettings, message!("call-restore-settings"), ["settings.replace"], ["settings/replace"];
    Credentials, message!("call-describe-credentials"), ["credentials.describe"], ["credentials/describe"];
    SetCredential, message!("call-set-key"), ["credentials.set"], ["credentials/set"];
    UnsetCredential, message!("call-remove-key"), ["credentials.unset"], ["credentials/unset"];
}

impl Call {
    /// Whether there is no ledger without it.
    pub fn is_needed_to_observe(self) -> bool {
        matches!(self, Call::Sessions | Call::History)
    }

    /// Whether no op can be run and held to its limits without it. Any other call serves one
    /// feature, which is all that its absence costs.
    pub fn is_needed(self) -> bool {
        use Call::{Answer, Cancel, Command, CreateSession, Prompt};
        self.is_needed_to_observe()
            || matches!(self, CreateSession | Prompt | Cancel | Command | Answer)
    }

    /// Whether a tested release lacks it or it only tidies, so that its absence is no news.
    pub(super) fn is_recent(self) -> bool {
        use Call::{DeleteSchedule, DeleteWorkspace, KillJob, RenameWorkspace};
        matches!(
            self,
            KillJob | DeleteSchedule | RenameWorkspace | DeleteWorkspace
        )
    }

    /// Whether it changes nothing in dsh.
    pub(super) fn only_reads(self) -> bool {
        use Call::{Commands, Credentials, Models, Presets, Settings, Workspaces};
        self.is_needed_to_observe()
            || matches!(
                self,
                Commands | Workspaces | Presets | Models | Settings | Credentials
            )
    }
}
