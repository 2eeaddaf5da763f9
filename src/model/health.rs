//! The state of the gateway and of dsh, and the doctor's checks.

use super::{Advice, Compatibility, Grade, GuardStatus, Message, State, Time};

records! {
    pub struct Health {
        /// dsh answers, is observed and takes tasks, and the ledger can be written.
        pub ok: bool,
        pub port: u16,
        pub timestamp: Time,
        pub state: State,
        /// dsh was started by somebody else, and outlives the gateway.
        pub attached: bool,
        pub wire: Option<String>,
        pub dsh_version: Option<String>,
        pub detail: Option<Message>,
        /// The advice in `detail` and `releaseSwitch`, for an app that gives its own in its place.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub advice: Vec<Advice>,
        /// Present while stored sessions are being read into the ledger.
        pub backfill: Option<Backfill>,
        /// Why the ledger cannot be written, if it cannot.
        pub ledger_error: Option<String>,
        /// Sessions whose history dsh does not give, so that the ledger may lack some of it. They are retried.
        pub unreadable_sessions: usize,
        /// Entries of dsh's logs that were skipped as malformed.
        pub flagged_events: i64,
        /// Progress or failure of a move to another dsh release.
        pub release_switch: Option<Message>,
        pub release_switch_failed: bool,
        /// Present while the locked release of dsh is in use, which has published sandbox escapes.
        pub locked_release: Option<LockedRelease>,
        pub compatibility: Compatibility,
        pub guard: GuardStatus,
        /// What this dsh has no call for. Each costs the feature that uses it.
        pub missing_calls: Vec<String>,
        /// Events of a type that this gateway does not know, since it started.
        pub unknown_events: u64,
        /// Frames from dsh that did not parse, since the gateway started.
        pub unparsed_frames: u64,
        /// The latest of each task, since the gateway started.
        pub crashes: Vec<Crash>,
        /// A notifier, the tunnel or a certificate's renewal that is failing. They leave `ok` alone.
        pub warnings: Vec<Check>,
    }

    pub struct LockedRelease {
        /// `dsh-version` asks for it, so no other release is looked for.
        pub pinned: bool,
        /// A newer release that is installed and rehearsed. `POST dsh/upgrade` moves to it.
        pub offer: Option<String>,
        /// The offer that was accepted, until it takes over.
        pub moving_to: Option<String>,
    }

    pub struct UpgradeRequest {
        /// The `lockedRelease.offer` of health.
        pub release: String,
    }

    #[derive(Copy, PartialEq)]
    pub struct Backfill {
        pub done: usize,
        pub total: usize,
    }

    /// A task of the gateway's that panicked, and was started again.
    pub struct Crash {
        pub task: String,
        pub detail: String,
        pub time: Time,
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
        pub detail: Message,
        pub remedy: Option<Message>,
    }
}
