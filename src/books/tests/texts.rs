use super::*;
use crate::{
    lifecycle::{Cause, Stop},
    model::{Hint, Language, Note, SearchResults},
    search::{self, Query},
    text::messages::with_language,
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
    assert_eq!(hit.matched.as_deref(), Some("会议"));
    assert!(hit.active_at.is_some());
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

#[test]
fn an_op_and_its_notice_read_the_same_in_each_language_whichever_they_were_stored_in() {
    let ledger = InMemory::default();
    let db = ledger.db();
    let op = delegate(db, json!({})).key;
    let note = Note::RanInNewSession {
        why: message!("dsh-login-refused"),
    };
    db.ops()
        .update_details(op, |details| details.notes.push(note))
        .unwrap();
    let why = Hint::NoKey.after(message!("turn-failed-no-key", said = "as dsh put it"));
    let end = || ops::stop(db, op, Stop::new(Cause::Error, why), Time::now());
    with_language(Language::Zh, end).unwrap();

    for language in [Language::En, Language::Zh] {
        let (_, notice) = db.notices().after(0).unwrap().remove(0);
        let shown = with_language(language, || json!(view::op(db, op).unwrap()));
        assert_eq!(with_language(language, || notice.worded().data), shown);

        let [error, note, advice] = ["/error", "/notes/0", "/advice/0/text"]
            .map(|place| shown.pointer(place).unwrap().as_str().unwrap());
        for text in [error, note, advice] {
            assert_eq!(text.is_ascii(), language == Language::En, "{text}");
        }
        assert!(error.contains("as dsh put it") && error.ends_with(advice));
        assert_eq!(shown["advice"][0]["code"], "no_key");
    }
}
