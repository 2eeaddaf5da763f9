use super::*;
use crate::{
    books::overview::TurnFilter,
    model::{Budgets, SessionOverview},
};

const ALL: TurnFilter = TurnFilter {
    from: Time(0),
    to: Time::MAX,
    limit: 100,
};

fn overview_of(db: Db, id: &str, filter: &TurnFilter) -> SessionOverview {
    overview::session(db, &id.into(), filter, Budgets::default(), Time(0)).unwrap()
}

fn outputs(overview: &SessionOverview) -> Vec<i64> {
    let turns = overview.turns.iter();
    turns.map(|turn| turn.usage.output_tokens).collect()
}

#[test]
fn the_turns_of_an_op_share_its_usage_even_with_another_op_between_them() {
    let ledger = InMemory::default();
    let db = ledger.db();
    let starts_job = call(Some(Effect::JobStarted("job".into())));
    let news = message("done", Origin::Job("job".into()));
    let turns = [
        turn(1, "p1", [vec![reply("m1", 1)], starts_job].concat()),
        turn(2, "p2", vec![reply("m2", 20)]),
        turn_begun_by(3, news, vec![reply("m3", 300)]),
    ];
    add_session(db, "a", None, false);
    read_whole(db, "a", &log(0, turns.concat()));

    let overview = overview_of(db, "a", &ALL);
    assert_eq!(outputs(&overview), [1, 20, 300]);
    assert_eq!(overview.usage.output_tokens, 321);
    let ops = overview.turns.iter().flat_map(|turn| &turn.op);
    let places: Vec<_> = ops.map(|op| (op.turn, op.turn_count)).collect();
    assert_eq!(places, [(1, 2), (1, 1), (2, 2)]);
}

#[test]
fn a_subagents_usage_is_in_its_parents_turn_and_its_own_turn_has_no_op() {
    let ledger = InMemory::default();
    let db = ledger.db();
    let starts_child = call(Some(Effect::SubagentStarted("child".into())));
    let parent = turn(1, "p", [vec![reply("m1", 100)], starts_child].concat());
    add_session(db, "a", None, false);
    add_session(db, "child", Some("a"), true);
    read_whole(db, "a", &log(0, parent));
    read_whole(db, "child", &log(20, turn(1, "q", vec![reply("m2", 20)])));

    let parent = overview_of(db, "a", &ALL);
    assert_eq!(outputs(&parent), [120]);
    assert_eq!(parent.usage.output_tokens, 120);
    let child = overview_of(db, "child", &ALL);
    let own = child.turns.last().unwrap();
    assert_eq!((own.usage.output_tokens, own.inherited), (20, false));
    assert!(own.op.is_none());
    assert_eq!(child.usage.output_tokens, 20);
}

#[test]
fn an_inherited_turn_is_booked_where_it_ran_and_rewound_only_from_the_current_fork() {
    let ledger = InMemory::default();
    let db = ledger.db();
    let past = turn(1, "p1", vec![reply("m1", 100)]);
    let forked = [past.clone(), turn(2, "p2", vec![reply("m2", 10)])].concat();
    add_session(db, "a", None, false);
    add_session(db, "fork", Some("a"), false);
    for (id, kinds) in [("a", past), ("fork", forked)] {
        read_whole(db, id, &log(0, kinds));
        settle(db, id, Activity::Idle);
    }
    let standing = || -> Vec<_> {
        let turns = overview_of(db, "fork", &ALL).turns.into_iter();
        turns
            .map(|turn| (turn.inherited, turn.op.unwrap().can_rewind))
            .collect()
    };

    let fork = overview_of(db, "fork", &ALL);
    assert_eq!(
        (outputs(&fork), fork.usage.output_tokens),
        (vec![100, 10], 10)
    );
    assert_eq!(standing(), [(true, false), (false, true)]);
    db.sessions().set_current("/p", &"fork".into()).unwrap();
    assert_eq!(standing(), [(true, true), (false, true)]);
}

#[test]
fn a_filter_gives_the_latest_turns_that_ran_in_its_span() {
    let ledger = InMemory::default();
    let db = ledger.db();
    let numbered = |n| turn(n, &format!("p{n}"), vec![reply(&format!("m{n}"), n)]);
    add_session(db, "a", None, false);
    read_whole(db, "a", &log(0, (1..=5).flat_map(numbered).collect()));
    let start_of = |index: usize| overview_of(db, "a", &ALL).turns[index].started_at;
    let between = |from, to, limit| outputs(&overview_of(db, "a", &TurnFilter { from, to, limit }));

    assert_eq!(between(Time(0), Time::MAX, 2), [4, 5]);
    assert_eq!(between(Time(start_of(1).0 + 1), start_of(3), 9), [2, 3, 4]);
}
