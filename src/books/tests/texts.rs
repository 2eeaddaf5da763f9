use super::*;
use crate::{
    model::SearchResults,
    search::{self, Query},
};

pub(super) fn find(db: Db, query: &str, page: usize) -> SearchResults {
    search::find(db, &Query::parse(query).unwrap(), page).unwrap()
}

#[test]
fn search_pages_newest_first_with_short_snippets() {
    let ledger = InMemory::default();
    let db = ledger.db();
    for number in 0..25 {
        let id = format!("s{number}");
        let prompt = format!("{}会议{number}{}", "前".repeat(500), "😀".repeat(500));
        add_session(db, &id, None, false);
        read_whole(db, &id, &log(number * 100, turn(1, &prompt, Vec::new())));
    }
    let pages = [0, 1].map(|page| find(db, "会议", page));
    assert_eq!(
        pages
            .each_ref()
            .map(|page| (page.items.len(), page.has_more)),
        [(20, true), (5, false)]
    );
    let hit = &pages[0].items[0];
    assert_eq!(&*hit.session_id, "s24");
    assert!(hit.snippet.contains("会议24") && hit.snippet.encode_utf16().count() <= 240);
}

#[test]
fn a_forgotten_session_keeps_its_spend_and_stays_forgotten_when_its_log_is_read_again() {
    let ledger = InMemory::default();
    let db = ledger.db();
    let events = log(
        0,
        turn(1, "private", [call(None), vec![reply("m1", 5)]].concat()),
    );
    add_session(db, "a", None, false);
    read_whole(db, "a", &events);
    assert!(matches!(
        forget(db, &"a".into(), Time(100)).unwrap(),
        Forgetting::Busy
    ));
    settle(db, "a", Activity::Recent);
    let spend = total(db);
    assert!(matches!(
        forget(db, &"a".into(), Time(100)).unwrap(),
        Forgetting::Done(_)
    ));

    read_whole(db, "a", &events);
    let shown = json!(all_ops(db)).to_string();
    assert!(
        ["private", "said", "diary"]
            .iter()
            .all(|text| !shown.contains(text)),
        "{shown}"
    );
    assert!(find(db, "private", 0).items.is_empty());
    assert_eq!(total(db), spend);
}

#[test]
fn a_session_that_dsh_no_longer_lists_loses_nothing() {
    let ledger = InMemory::default();
    let db = ledger.db();
    add_session(db, "a", None, false);
    read_whole(db, "a", &log(0, turn(1, "kept", vec![reply("m1", 5)])));
    let before = json!(all_ops(db));
    db.sessions().set_listed(&[]).unwrap();
    assert_eq!(json!(all_ops(db)), before);
    add_session(db, "a", None, false);
    assert_eq!(find(db, "kept", 0).items.len(), 1);
}
