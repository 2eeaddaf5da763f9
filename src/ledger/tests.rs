//! The ledger as a file, and its format.

use std::{fs, io::Read, sync::mpsc};

use serde_json::{Value, json};

use super::{stored::*, *};
use crate::{
    books,
    lifecycle::{OpDetails, OpState, Order, SessionState},
    model::{ErrorCode, NoticeType, Problem, Time},
};

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with_ledger() -> Self {
        let folder = Self::new();
        file::create(&folder.ledger()).unwrap();
        folder
    }

    fn with_format_1() -> Self {
        let folder = Self::new();
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
        for name in ["ledger.sqlite", "ledger.sqlite-wal"] {
            let packed = fs::File::open(fixture.join(format!("{name}.gz"))).unwrap();
            let mut bytes = Vec::new();
            flate2::read::GzDecoder::new(packed)
                .read_to_end(&mut bytes)
                .unwrap();
            fs::write(folder.0.path().join(name), bytes).unwrap();
        }
        folder
    }

    fn ledger(&self) -> PathBuf {
        self.0.path().join("ledger.sqlite")
    }

    async fn open(&self) -> Outcome<Ledger> {
        Ledger::open(&self.ledger(), Tariffs::default(), Vec::new()).await
    }
}

async fn note(ledger: &Ledger) {
    ledger
        .write(|db| db.audit().add("test", "me", ""))
        .await
        .unwrap();
}

async fn notes(ledger: &Ledger) -> usize {
    ledger.read(|db| db.audit().latest(9)).await.unwrap().len()
}

/// Every column and index.
async fn shape(ledger: &Ledger) -> Vec<String> {
    let sql =
        "SELECT concat_ws(' ', tables.name, columns.name, columns.type, `notnull`, dflt_value, pk)
        FROM sqlite_schema tables, pragma_table_info(tables.name) columns
        UNION SELECT coalesce(sql, name) FROM sqlite_schema WHERE type = 'index' ORDER BY 1";
    ledger.read(|db| db.sql.values(sql, [])).await.unwrap()
}

#[tokio::test]
async fn format_1_migrates_to_what_a_new_ledger_has_and_every_op_reads() {
    let (old, new) = (Folder::with_format_1(), Folder::with_ledger());
    let count = "SELECT count(*) FROM ops";
    let stored: i64 = file::connect(&old.ledger())
        .unwrap()
        .query_row(count, [], |row| row.get(0))
        .unwrap();
    let migrated = old.open().await.unwrap();
    assert_eq!(
        shape(&migrated).await,
        shape(&new.open().await.unwrap()).await
    );

    let filter = OpFilter {
        limit: 500,
        ..OpFilter::default()
    };
    let ops = migrated
        .read(move |db| books::view::ops(db, &filter))
        .await
        .unwrap()
        .ops;
    assert_eq!(ops.len() as i64, stored);
    assert_eq!(ops.iter().filter(|op| op.queued).count(), 1);
    let dangling = migrated.read(|db| db.sql.exists("PRAGMA foreign_key_check", []));
    assert!(!dangling.await.unwrap());
}

#[tokio::test]
async fn format_2_keeps_its_devices_and_links_and_no_spent_link_opens_again() {
    let folder = Folder::with_format_1();
    let format_2 = concat!(
        include_str!("migrations/1-to-2.sql"),
        r#"DELETE FROM devices;
        INSERT INTO devices VALUES ('dev_1', 'Phone', 'hash', 5, 9000000000000, 0);
        REPLACE INTO meta VALUES ('login_links', '[["a",7,null,null],["b",8,"try","dev_1"]]');
        PRAGMA user_version = 2"#
    );
    let connection = file::connect(&folder.ledger()).unwrap();
    connection
        .pragma_update(None, "foreign_keys", false)
        .unwrap();
    connection.execute_batch(format_2).unwrap();
    let ledger = folder.open().await.unwrap();
    let read = ledger.read(|db| Ok((db.devices().all()?, db.devices().links()?)));
    let (devices, links) = read.await.unwrap();
    assert_eq!(devices[0].1.last_used_at, Some(Time(5)));
    let links = links
        .iter()
        .map(|it| (&*it.code_hash, it.expires_at.0, it.cookie_hash.as_deref()));
    assert_eq!(
        Vec::from_iter(links),
        [("a", 7, None), ("b", 8, Some("dev_1"))]
    );
}

#[tokio::test]
async fn a_request_is_due_again_only_while_it_is_pending_and_its_link_leads_elsewhere() {
    let folder = Folder::with_ledger();
    let phone = Subscription {
        target: "phone".into(),
        types: vec![NoticeType::ApprovalRequested],
    };
    let path = folder.ledger();
    let ledger = Ledger::open(&path, Tariffs::default(), vec![phone]);
    let play = |db: Db| {
        let notices = db.notices();
        for (subject, base) in [("a", Some("old")), ("unlinked", None), ("b", Some("old"))] {
            notices.publish(NoticeType::ApprovalRequested, subject, &subject)?;
            let seq = notices.last_seq()?;
            notices.note_sent_request("phone", seq, base)?;
            notices.reschedule("phone", seq, None)?;
        }
        let due_at = |base, since| {
            notices.resend_requests("phone", base, since)?;
            notices.undelivered()
        };
        let mut counts = vec![due_at("new", Time(i64::MAX))?];
        for base in ["old", "new", "new", "old"] {
            counts.push(due_at(base, Time(0))?);
        }
        notices.withdraw("a")?;
        counts.push(due_at("new", Time(0))?);
        Ok(counts)
    };
    let counts = ledger.await.unwrap().write(play).await.unwrap();
    assert_eq!(counts, [0, 1, 3, 3, 1, 2]);
}

#[tokio::test]
async fn a_ledger_that_is_lost_damaged_or_too_new_is_refused_untouched() {
    let folder = Folder::with_ledger();
    let path = folder.ledger();
    let whole = fs::read(&path).unwrap();
    let (mut garbled, mut newer) = (whole.clone(), whole.clone());
    garbled[8192..16384].fill(0xff);
    // The last byte of `user_version`.
    newer[63] = 99;
    for (bytes, expected) in [
        (Vec::new(), "is empty"),
        (b"not a database".repeat(99), "is damaged"),
        (whole[..whole.len() / 2].to_vec(), "is damaged"),
        (garbled, "is damaged"),
        (newer, "has format 99"),
    ] {
        fs::write(&path, &bytes).unwrap();
        let refusal = folder.open().await.err().unwrap().to_string();
        assert!(refusal.contains(expected), "{refusal}");
        assert!(fs::read(&path).unwrap() == bytes);
    }
    fs::remove_file(&path).unwrap();
    assert!(matches!(folder.open().await, Err(Error::Missing)));
}

#[tokio::test]
async fn a_failed_statement_is_not_taken_for_a_full_disk() {
    let folder = Folder::with_ledger();
    let ledger = folder.open().await.unwrap();
    for sql in [
        "SELECT * FROM no_such_table",
        "INSERT INTO meta VALUES ('created_at', 1)",
        "INSERT INTO changes (op, since) VALUES (404, 1)",
        "SELECT abs(-9223372036854775807 - 1)",
        "SELECT zeroblob(2000000000)",
        "SELECT 'not a number'",
    ] {
        let failed = ledger.write(move |db| db.sql.value::<i64>(sql, [])).await;
        let problem = Problem::from(failed.unwrap_err());
        assert_eq!(problem.code, ErrorCode::Internal, "{sql}");
        assert_eq!(ledger.fault(), None, "{sql}");
    }

    let fill = |db: Db| {
        db.sql.count("PRAGMA max_page_count = 1", [])?;
        db.audit().add("test", "me", &"x".repeat(1 << 20))
    };
    let problem = Problem::from(ledger.write(fill).await.unwrap_err());
    assert_eq!(problem.code, ErrorCode::LedgerUnavailable);
    assert!(ledger.fault().is_some());
}

#[tokio::test]
async fn a_deferred_change_that_cannot_be_stored_leaves_nothing_and_holds_up_no_other() {
    let folder = Folder::with_ledger();
    let ledger = folder.open().await.unwrap();
    ledger.defer(OpKey(1), OpState::Queued, |db| {
        db.audit().add("half", "me", "")?;
        db.sql.run("DELETE FROM no_such_table", [])
    });
    ledger.defer(OpKey(2), OpState::Queued, |db| {
        db.audit().add("whole", "me", "")
    });
    note(&ledger).await;
    note(&ledger).await;
    assert_eq!(notes(&ledger).await, 3);
}

#[tokio::test]
async fn a_ledger_that_its_migration_fails_on_is_refused() {
    let folder = Folder::with_format_1();
    let connection = file::connect(&folder.ledger()).unwrap();
    connection
        .execute_batch("CREATE TABLE folders (in_the_way)")
        .unwrap();
    assert!(matches!(folder.open().await, Err(Error::Statement(_))));
}

#[tokio::test]
async fn a_backup_and_the_file_after_a_close_are_each_whole() {
    let (live, backup, copy) = (Folder::with_ledger(), Folder::new(), Folder::new());
    let ledger = live.open().await.unwrap();
    note(&ledger).await;
    file::back_up(&live.ledger(), &backup.ledger()).unwrap();
    note(&ledger).await;
    assert_eq!(notes(&ledger).await, 2);
    ledger.close().await.unwrap();
    fs::copy(live.ledger(), copy.ledger()).unwrap();
    assert_eq!(notes(&backup.open().await.unwrap()).await, 1);
    assert_eq!(notes(&copy.open().await.unwrap()).await, 2);
}

#[tokio::test]
async fn a_read_waits_neither_for_a_write_nor_for_other_reads() {
    let folder = Folder::with_ledger();
    let ledger = folder.open().await.unwrap();
    let mut stuck = tokio::task::JoinSet::new();
    let mut releases = Vec::new();
    for number in 0..=IDLE_READERS + 1 {
        let (release, released) = mpsc::channel::<()>();
        let (enter, entered) = tokio::sync::oneshot::channel();
        let hold = move |db: Db| {
            db.audit().latest(1)?;
            enter.send(()).unwrap();
            Ok(released.recv().is_ok())
        };
        let ledger = ledger.clone();
        stuck.spawn(async move {
            if number == 0 {
                ledger.write(hold).await
            } else {
                ledger.read(hold).await
            }
        });
        entered.await.unwrap();
        releases.push(release);
    }
    assert_eq!(notes(&ledger).await, 0);
}

/// Reads JSON as the ledger has it, passes it through the rules' type, and writes it back.
fn is_stable<Stored, Live>(stored: Value)
where
    Stored: serde::Serialize + serde::de::DeserializeOwned + From<Live>,
    Live: From<Stored>,
{
    let live = Live::from(serde_json::from_value::<Stored>(stored.clone()).unwrap());
    let written = json!(Stored::from(live));
    assert!(has_all_of(&written, &stored), "{written}");
}

fn has_all_of(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => fields
            .iter()
            .all(|(name, value)| has_all_of(&whole[name], value)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .all(|(at, item)| has_all_of(&whole[at], item)),
        _ => whole == part,
    }
}

#[test]
fn the_json_columns_keep_their_spelling() {
    for state in [
        json!({"is": "queued"}),
        json!({"is": "running", "since": 1}),
        json!({"is": "stopping", "since": 1, "cause": "budget", "why": "w"}),
        json!({"is": "completed", "at": 2}),
        json!({"is": "maxTokens", "at": 2}),
        json!({"is": "stopped", "at": 2, "cause": "timeout", "why": "w"}),
        json!({"is": "failed", "at": 2, "cause": "blocked", "why": "w"}),
        json!({"is": "interrupted", "at": 2, "why": "w"}),
        json!({"is": "imported", "status": "ok", "stopReason": "end_turn", "error": "e", "at": 2}),
    ] {
        is_stable::<StoredState, OpState>(state);
    }
    let summary = json!({"text": "t", "summaryOf": "full", "fullLength": 1});
    is_stable::<StoredDetails, OpDetails>(
        json!({"model": "m", "contextTokens": 3, "summary": summary}),
    );
    is_stable::<StoredOrder, Order>(json!({
        "selection": {"provider": "p", "model": "m", "reasoningEffort": "high"},
        "permissionMode": "read-only", "timeoutMs": 1, "approvalTimeoutMs": 2, "maxCost": 3,
    }));
}

#[test]
fn the_readers_checkpoint_keeps_its_spelling() {
    let origins = json!([{"Prompt": "op"}, "Retry", {"Goal": "g"}, {"Agent": "s"}, {"Job": "j"}, "Injected", "Schedule"]);
    let message = |origin| json!({"id": "m", "text": "t", "origin": origin});
    let messages: Vec<_> = origins.as_array().unwrap().iter().map(message).collect();
    is_stable::<SessionState, SessionState>(json!({
        "turn": {
            "started_at": "2026-12-31T00:00:00.000Z", "number": 1, "inherited": true, "op": 2,
            "op_is_final": true, "requests": 3, "open_request": "2026-12-31T00:00:01.000Z",
            "calls": 4, "open_calls": [{"call_id": "c", "key": "k", "about": "j", "searches": 5,
                "purpose": "Command", "unallowed": "a"}],
        },
        "schedules": {"s": {"op": 2, "repeats": true}}, "mode": "read-only",
        "workflows": {"w": [2, "2026-12-31T00:00:00.000Z"]},
        "model": {"provider": "p", "model": "m"}, "next_turn": messages, "next_step": messages,
        "last_op": 2, "jobs": {"j": 2}, "goal": ["g", 2], "subagents": {"a": "s"}, "folder": "/p",
    }));
}
