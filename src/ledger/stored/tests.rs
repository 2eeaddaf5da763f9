//! JSON as released ledgers hold it. It must still be read, and be written the same.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{StoredChanges, StoredDetails, StoredOrder};
use crate::{
    lifecycle::{OpDetails, Order},
    model::{Changes, Decision, Question},
};

/// A field that is null means the same as one that is left out.
fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, field)| !field.is_null())
            .map(|(name, field)| (name, without_nulls(field)))
            .collect(),
        other => other,
    }
}

fn assert_round_trip<Stored, Live>(golden: Value)
where
    Stored: Serialize + DeserializeOwned + From<Live>,
    Live: From<Stored>,
{
    let live = Live::from(serde_json::from_value::<Stored>(golden.clone()).unwrap());
    let written = json!(Stored::from(live));
    assert_eq!(without_nulls(written), without_nulls(golden));
}

#[test]
fn questions_keep_their_format() {
    assert_round_trip::<Vec<Question>, Vec<Question>>(json!([
        {
            "id": "a", "question": "Which?", "header": "h", "detail": "d", "multiSelect": true,
            "options": [{"label": "l", "description": "d"}, {"label": "m", "description": null}],
        },
        {
            "id": "b", "question": "Why?", "header": null, "detail": null, "multiSelect": false,
            "options": [],
        },
    ]));
}

#[test]
fn decisions_keep_their_format() {
    for outcome in ["allowed-once", "allowed-for-op", "rejected"] {
        assert_round_trip::<Decision, Decision>(json!({"outcome": outcome, "answers": null}));
    }
    assert_round_trip::<Decision, Decision>(json!({"outcome": null, "answers": [
        {"id": "a", "selected": ["l"], "custom": "c"},
        {"id": "b", "selected": [], "custom": null},
    ]}));
}

#[test]
fn changes_keep_their_format() {
    let files = json!([
        ["a", "added", 1, 0],
        ["b", "modified", null, null],
        ["c", "deleted", 0, 2]
    ]);
    for (state, gap) in [
        ("in-project", None),
        ("in-worktree", Some("why")),
        ("undone", None),
    ] {
        assert_round_trip::<StoredChanges, Changes>(
            json!({"files": files, "count": 1003, "gap": gap, "state": state}),
        );
    }
    let marks = json!({"isUncertain": true, "doubt": "job-running", "command": "make",
        "isUndone": true, "movedFrom": "b"});
    assert_round_trip::<StoredChanges, Changes>(json!({
        "files": [["a", "added", 1, 0, marks]], "count": 1, "state": "undone",
        "ignored": [[".env", "deleted", 0, 1]], "ignoredCount": 1,
        "irreversible": [["commit", "1234567 commit: x"], ["full-access", "rm x"]],
    }));
}

#[test]
fn details_keep_their_format() {
    let retry = json!({
        "cause": "server-error", "status": 503, "attempt": 1, "maxAttempts": 5,
        "at": "2027-01-01T00:00:00.000Z",
    });
    assert_round_trip::<StoredDetails, OpDetails>(
        json!({"retry": retry, "typedInMode": "read-only"}),
    );
}

#[test]
fn an_order_keeps_its_format() {
    assert_round_trip::<StoredOrder, Order>(json!({
        "selection": {"provider": "p", "model": "m", "reasoningEffort": "high"},
        "permissionMode": "danger-full-access", "timeoutMs": 1, "approvalTimeoutMs": 2,
        "maxCost": 3, "path": "/bin", "agentSocket": "/agent", "variableNames": ["TOKEN"],
        "project": "/p", "worktree": "/w", "parallel": true, "after": 4, "allow": ["make"],
        "attachments": ["/a"],
    }));
    assert_round_trip::<StoredOrder, Order>(json!({
        "selection": null, "permissionMode": "workspace-write", "timeoutMs": 1,
        "approvalTimeoutMs": null, "maxCost": null, "path": null, "variableNames": [],
    }));
}
