//! Which ops a list has.

use super::*;

#[test]
fn any_set_of_statuses_pages_through_exactly_the_ops_that_have_one() {
    use OpStatus::{Error, Interrupted, Ok, Running};
    let ledger = InMemory::default();
    let db = ledger.db();
    let endings = [Ending::Completed, Ending::Aborted, Ending::Interrupted];
    for (number, ending) in (0..).zip(endings.iter().cycle().take(9)) {
        let id = format!("s{number}");
        let mut kinds = turn(1, &id, Vec::new());
        kinds.pop();
        kinds.push(Kind::TurnEnded(ending.clone()));
        add_session(db, &id, None, false);
        read_whole(db, &id, &log(LATE_EVENING + number, kinds));
        settle(db, &id, Activity::Idle);
    }
    add_session(db, "a", None, false);
    delegate(db, json!({}));
    let (all, statuses) = (all_ops(db), [Running, Ok, Error, Interrupted]);
    for status in statuses {
        assert!(all.iter().any(|op| op.status == status), "{status}");
    }
    for set in 1..16 {
        let chosen = (0..4).filter(|bit| set >> bit & 1 == 1);
        let mut filter = OpFilter {
            statuses: chosen.map(|bit| statuses[bit]).collect(),
            limit: 2,
            ..OpFilter::default()
        };
        let mut listed = Vec::new();
        loop {
            let page = view::ops(db, &filter).unwrap();
            listed.extend(page.ops.into_iter().map(|op| op.op_id));
            let Some(next) = page.next else { break };
            filter.after = db.ops().find(&next).unwrap();
        }
        let fitting = all.iter().filter(|op| filter.statuses.contains(&op.status));
        assert_eq!(listed, Vec::from_iter(fitting.map(|op| op.op_id.clone())));
    }
}
