//! What an op shows of dsh's retries, of steers typed in dsh's page, and of its follow-ups.

use std::time::Duration;

use super::*;
use crate::model::{PermissionMode, Retry, RetryCause};

fn retry(at: Time) -> Retry {
    Retry {
        cause: RetryCause::ServerError,
        status: Some(503),
        attempt: 1,
        max_attempts: Some(5),
        at,
    }
}

/// The op of a typed turn that has not ended, after these events.
fn op_after(middle: Vec<Kind>) -> Op {
    let mut kinds = turn(1, "task", middle);
    kinds.pop();
    let ledger = InMemory::default();
    let db = ledger.db();
    add_session(db, "a", None, false);
    read_whole(db, "a", &log(LATE_EVENING, kinds));
    all_ops(db).remove(0)
}

#[test]
fn a_retry_is_shown_until_a_reply_the_turns_end_or_a_long_silence() {
    let now = retry(Time::now());
    let scheduled = Kind::RetryScheduled(now);
    let during = op_after(vec![scheduled.clone(), Kind::RequestStarted]);
    assert_eq!(during.retry, Some(now));
    assert_eq!(during.standing(), "retrying");

    let long_ago = retry(Time::now().before(Duration::from_secs(60)));
    for after in [
        reply("r", 1),
        Kind::TurnEnded(Ending::Aborted),
        Kind::RetryScheduled(long_ago),
    ] {
        assert_eq!(op_after(vec![scheduled.clone(), after]).retry, None);
    }
}

#[test]
fn a_further_prompt_in_a_turn_is_one_steer_and_the_first_is_none() {
    let seen = |text| Kind::Message(message(text, Origin::Prompt(None)));
    let op = op_after(vec![seen("task"), seen("tabs"), seen("tabs")]);
    let steers = Vec::from_iter(op.steers.iter().map(|it| (&*it.text, &*it.by)));
    assert_eq!(steers, [("tabs", "web")]);
}

#[test]
fn a_typed_ops_follow_up_is_no_wider_than_the_op_was_or_its_session_is() {
    use PermissionMode::{DangerFullAccess, ReadOnly, WorkspaceWrite};
    for (then, now, expected) in [
        (None, WorkspaceWrite, ReadOnly),
        (Some(ReadOnly), WorkspaceWrite, ReadOnly),
        (Some(ReadOnly), DangerFullAccess, ReadOnly),
        (Some(WorkspaceWrite), ReadOnly, ReadOnly),
        (Some(WorkspaceWrite), DangerFullAccess, WorkspaceWrite),
        (Some(DangerFullAccess), DangerFullAccess, WorkspaceWrite),
    ] {
        let mut kinds = Vec::from_iter(then.map(Kind::ModeChanged));
        kinds.extend(turn(1, "task", Vec::new()));
        kinds.push(Kind::ModeChanged(now));
        let ledger = InMemory::default();
        let db = ledger.db();
        add_session(db, "a", None, false);
        read_whole(db, "a", &log(LATE_EVENING, kinds));
        let mode = all_ops(db)[0].follow_up_mode;
        assert_eq!(mode, Some(expected), "{then:?}, and then {now}");
    }
}
