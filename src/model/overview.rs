//! What dsh's own page shows of a session.

use super::{Approval, BudgetReport, OpId, OpStatus, Standing, StopReason, Time, Usage};

records! {
    pub struct SessionOverview {
        /// Subagents included, and turns inherited from another session left out.
        pub usage: Usage,
        pub budget: BudgetReport,
        /// Oldest first. A fork has those of the sessions that it descends from too.
        pub turns: Vec<TurnOverview>,
        /// All that waits for a decision, in any session.
        pub approvals: Vec<Approval>,
        /// The op of the session's turn under way, which may be a subagent's.
        pub op_in_turn: Option<OpId>,
        /// The ledger is behind dsh or cannot be written, so the real figures may be higher.
        pub stale: bool,
    }

    pub struct TurnOverview {
        /// With `startedAt`, it names the turn in dsh's log.
        pub number: i64,
        pub started_at: Time,
        /// Its share of its op's usage: all from its start until the op's next turn.
        pub usage: Usage,
        /// It ran in a session that this one descends from, and is booked there.
        pub inherited: bool,
        /// Null for a subagent's turn, and for one that belongs to no op.
        pub op: Option<OpOverview>,
    }

    pub struct OpOverview {
        pub op_id: OpId,
        /// Which of the op's turns this is, from 1.
        pub turn: usize,
        /// The op's turns so far, without those of its subagents.
        pub turn_count: usize,
        pub running: bool,
        pub status: OpStatus,
        pub stop_reason: Option<StopReason>,
        /// Whether it waits for a decision.
        pub waiting: bool,
        /// Whether the session is at rest, and a rewind to before it covers this session's later turns.
        pub can_rewind: bool,
        /// Whether it has not ended well, and is the last op of this session.
        pub can_resume: bool,
        pub changes: Option<ChangesOverview>,
    }

    pub struct ChangesOverview {
        /// The first three.
        pub paths: Vec<String>,
        /// Those that git ignores included.
        pub file_count: usize,
        /// Lines. Null if there are more files than an op lists.
        pub added: Option<u32>,
        pub deleted: Option<u32>,
        /// Whether there is a file that git does not ignore.
        pub has_diff: bool,
        /// Whether it did something that undo cannot take back.
        pub has_irreversible: bool,
        pub complete: bool,
        pub state: Standing,
    }
}
