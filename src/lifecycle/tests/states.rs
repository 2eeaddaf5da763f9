use proptest::prelude::*;

use super::*;
use crate::{model::OpStatus, testing::fuzz::seeded};

#[test]
fn a_queued_op_ends_when_it_is_stopped_and_a_running_one_waits_for_dsh() {
    let stopped = ended(Conclusion::Stopped(cancel()));
    assert_eq!(OpState::Queued.stop(cancel(), at(1)), Some(stopped));
    assert_eq!(running().stop(cancel(), at(1)), Some(stopping()));
    assert_eq!(stopping().status(), OpStatus::Running);
}

#[test]
fn the_first_reason_to_stop_stands() {
    assert_eq!(
        stopping().stop(Stop::new(Cause::Timeout, "late"), at(2)),
        None
    );
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_prompt_is_sent_at_most_once_and_an_op_ends_once(
        steps in prop::collection::vec(0..4_u8, 0..12),
    ) {
        let (mut state, mut sent, mut ends) = (OpState::Queued, 0, 0);
        for (second, step) in (0..).zip(steps) {
            let next = match step {
                0 => state.send(at(second)),
                1 => state.stop(cancel(), at(second)),
                2 => state.end(Conclusion::Completed, at(second)),
                _ => state.adopt(at(second)),
            };
            let Some(next) = next else { continue };
            if state.has_ended() {
                let ending = |state: &OpState| (state.status(), state.stop_reason(), state.ended_at());
                prop_assert_eq!(ending(&next), ending(&state));
            }
            sent += u8::from(step == 0);
            ends += u8::from(next.has_ended() && !state.has_ended());
            state = next;
            prop_assert_eq!(state.status() == OpStatus::Running, state.ended_at().is_none());
        }
        prop_assert!(sent <= 1 && ends <= 1);
    }
}
