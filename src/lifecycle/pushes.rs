//! Which endings of ops a person is told of, and when.

use std::time::Duration;

use crate::model::{Op, OpStatus, StopReason, Time};

/// Whoever began an op that took less than this is most likely still there.
const BRIEF_OP_MS: i64 = 20_000;
/// Failures with a common cause come closer together than this.
const QUIET: Duration = Duration::from_secs(3);
const LONGEST_BURST: Duration = Duration::from_secs(30);

/// A cancel is somebody's wish.
pub fn is_failure(op: &Op) -> bool {
    op.failed_later || op.status != OpStatus::Ok && op.stop_reason != Some(StopReason::Aborted)
}

/// A push for every reply in a chat would use up a free quota, and annoy the owner.
pub fn is_needless(op: &Op, is_watched: bool) -> bool {
    let is_brief = op.duration_ms.is_some_and(|ms| ms < BRIEF_OP_MS);
    let is_as_hoped = !is_failure(op) && op.expired_approvals.is_empty();
    // Nobody waits for a run that a schedule began.
    is_watched || is_brief && is_as_hoped && op.parent.is_none()
}

/// When failures from `first` to `latest` are pushed together, unless another comes.
pub fn end_of_burst(first: Time, latest: Time) -> Time {
    (latest + QUIET).min(first + LONGEST_BURST)
}
