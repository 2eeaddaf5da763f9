use super::*;
use crate::{
    lifecycle::loan::{self, Loan},
    model::Session,
};

#[test]
fn a_turn_has_no_more_permission_than_its_op() {
    use PermissionMode::{DangerFullAccess as Full, ReadOnly, WorkspaceWrite as Write};
    for (mode, is_lent, given, lowered) in [
        (Full, true, Some(Full), None),
        (Full, true, Some(ReadOnly), Some(ReadOnly)),
        (Write, false, Some(ReadOnly), Some(ReadOnly)),
        (ReadOnly, false, Some(Full), None),
        (Full, true, None, Some(Write)),
        (Full, false, None, None),
    ] {
        assert_eq!(
            loan::lowered_mode(Some(mode), given, is_lent),
            lowered,
            "{mode} {given:?}"
        );
    }
}

#[test]
fn a_child_inherits_only_the_full_access_that_its_parent_was_lent() {
    // Lent at 10, and its op began at 12.
    for (is_subagent, raised_at, returned_at, is_inherited) in [
        (false, 9, None, false),
        (false, 11, None, true),
        (false, 11, Some(20), true),
        (false, 15, None, false),
        (true, 9, None, false),
        (true, 15, None, true),
        (true, 15, Some(20), true),
        (true, 20, Some(20), false),
    ] {
        let parents = Loan {
            session_id: "parent".into(),
            op: Some(OpKey(1)),
            is_inherited: false,
            lent_at: at(10),
            returned_at: returned_at.map(at),
        };
        let child = Session {
            is_subagent,
            ..Session::with_id("child".into())
        };
        let loan = parents.inherited_by(&child, at(raised_at), Some(at(12)));
        assert_eq!(
            loan.is_some(),
            is_inherited,
            "{is_subagent} {raised_at} {returned_at:?}"
        );
    }
}
