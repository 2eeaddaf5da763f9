//! Tells work from the time in which the machine slept, the gateway was paused, or the clock was set.

use std::time::Duration;

use super::{OpState, world::World};
use crate::model::Time;

/// How often the clock is looked at.
pub const TICK: Duration = Duration::from_secs(1);
/// A look that comes later than this was not just slow.
const LONGEST_GAP: Duration = Duration::from_secs(5);
/// Less is the drift of two clocks.
const SMALLEST_JUMP: Duration = Duration::from_secs(3);
/// So that the machine is awake for an op that is to start in the night.
const AWAKE_BEFORE_START: Duration = Duration::from_secs(12 * 3600);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Jump {
    /// Nothing could work between the two.
    Forward {
        from: Time,
        to: Time,
    },
    Back(Duration),
}

/// Between two looks at the clock, `passed` apart by the monotonic one. On Windows that one runs on
/// in sleep, as it does anywhere while the gateway is paused, so a missed tick counts too.
pub fn jump(before: Time, after: Time, passed: Duration, is_ticking: bool) -> Option<Jump> {
    let expected = before + passed;
    if expected - after >= SMALLEST_JUMP {
        return Some(Jump::Back(expected - after));
    }
    let from = match is_ticking && passed > LONGEST_GAP {
        true => before + TICK,
        false => expected,
    };
    (after - from >= SMALLEST_JUMP).then_some(Jump::Forward { from, to: after })
}

/// Whether the machine is to be kept from idle sleep. An op that waits for a person does not keep it.
pub fn needs_the_machine(world: &World, now: Time) -> bool {
    world.ops.iter().any(|op| {
        let is_asking = world
            .pending_approvals
            .iter()
            .any(|asked| asked.op_id.as_ref() == Some(&op.head.id) && asked.expires_at.is_none());
        let starts_at = op.head.order.as_ref().and_then(|order| order.not_before);
        match op.head.state {
            OpState::Queued => starts_at.is_none_or(|at| at - now < AWAKE_BEFORE_START),
            _ => !is_asking && (!op.head.state.has_ended() || !op.working.is_empty()),
        }
    })
}
