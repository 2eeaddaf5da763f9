//! The store's format, and what it does about damage.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{NewEdit, Store, Tables, Writer};
use crate::{changes::tree::Entry, config::DataDir};

impl Tables<'_> {
    pub fn count_blobs(self) -> rusqlite::Result<i64> {
        self.0.count("SELECT count(*) FROM blobs", [])
    }
}

fn assert_round_trip<T: Serialize + DeserializeOwned>(stored: Value) {
    assert_eq!(
        json!(serde_json::from_value::<T>(stored.clone()).unwrap()),
        stored
    );
}

#[test]
fn edits_writers_and_entries_keep_their_format() {
    let identity = json!({"inode": 7, "born": 8});
    for version in [
        json!({"is": "absent"}),
        json!({"is": "folder", "mode": 448}),
        json!({"is": "file", "blob": 1, "mode": 420}),
        json!({"is": "link", "blob": 2}),
        json!({"is": "unstored", "kind": "remade", "identity": identity, "state": [0, 0]}),
    ] {
        assert_round_trip::<NewEdit>(json!({
            "before": version, "after": version, "isIgnored": true, "doubt": "job-running",
            "rivals": [-3], "movedFrom": null,
        }));
        let status = json!({
            "kind": "file", "mode": 420, "identity": identity, "size": 1, "modified": 2, "changed": 3,
            "has_other_names": false,
        });
        assert_round_trip::<Entry>(
            json!({"version": version, "status": status, "ignoring": "tracked", "isRacy": false}),
        );
    }
    for (role, gap) in [
        (json!("fileTool"), json!("notStored")),
        (json!("command"), json!("tooWide")),
        (json!("job"), json!({"unreadable": "/p/x"})),
        (json!("wholeOp"), json!("restarted")),
        (json!({"undo": "undone"}), json!({"earlier": "why"})),
        (json!({"apply": "in-project"}), Value::Null),
    ] {
        assert_round_trip::<Writer>(json!({
            "id": 1, "sessionId": "s", "turn": 2, "at": "2027-01-02T03:04:05.678Z", "role": role,
            "project": "/p", "folder": "/p/api", "tree": "/p", "command": "make",
            "hasFullAccess": true, "gap": gap, "commits": ["1a2b3c4 commit: x"],
        }));
    }
}

#[test]
fn any_bytes_come_back_and_damaged_ones_never_do() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(&DataDir::new(Some(folder.path().into())).unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    for size in [0, 1, 256 << 10, (256 << 10) + 1, 3 << 20] {
        for bytes in [
            vec![0; size],
            Vec::from_iter((0..size).map(|_| random.u8(..))),
        ] {
            let blob = store.put(&bytes).unwrap();
            assert!(store.bytes_of(blob).unwrap() == bytes, "{size}");
            assert_eq!(store.put(&bytes).unwrap(), blob);
        }
    }
    let large = store.put(&vec![0; 3 << 20]).unwrap();
    store
        .write(|tables| tables.0.run("DELETE FROM pieces WHERE position = 1", []))
        .unwrap();
    assert!(store.bytes_of(large).is_err());
}
