//! The rules by tables. `books` tests them together, by seeded properties.

mod budgets;
mod decisions;
mod loans;
mod orders;
mod planning;
mod rewinding;
mod settling;
mod states;
mod unattended;
mod verdicts;

use std::time::Duration;

use super::{world::LiveOp, *};
use crate::model::{PermissionMode, Time};

fn at(seconds: i64) -> Time {
    Time(seconds * 1000)
}

fn cancel() -> Stop {
    Stop::new(Cause::Aborted, "cancelled")
}

fn order() -> Order {
    Order {
        selection: None,
        permission_mode: PermissionMode::WorkspaceWrite,
        timeout: Duration::from_secs(100),
        approval_timeout: None,
        max_cost: None,
        setup: None,
        check: None,
        not_before: None,
        is_off_peak: false,
        parent: None,
        variables: Default::default(),
        workplace: Default::default(),
        is_parallel: false,
        after: None,
        allowed_commands: Vec::new(),
        attachments: Vec::new(),
    }
}

fn running() -> OpState {
    OpState::Running { since: at(0) }
}

fn stopping() -> OpState {
    OpState::Stopping {
        since: at(0),
        stop: cancel(),
    }
}

fn ended(conclusion: Conclusion) -> OpState {
    OpState::Ended {
        at: at(1),
        conclusion,
    }
}

fn op(key: i64, state: OpState) -> LiveOp {
    let head = OpHead {
        key: OpKey(key),
        id: format!("op_{key}").into(),
        session_id: Some("s".into()),
        cwd: None,
        caller: "api".into(),
        started_at: at(0),
        is_logged: state != OpState::Queued,
        state,
        order: Some(order()),
    };
    LiveOp::of(head)
}
