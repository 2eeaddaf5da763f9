//! The record of each addition that a caller has made to an op.

use crate::{
    ledger::{Db, Place, Result},
    lifecycle::{Entry, OpHead, OpKey},
    model::Steer,
};

/// `id` is the request's idempotency key, or else is made for it.
pub fn record(db: Db, op: &OpHead, id: &str, steer: Steer) -> Result<()> {
    let place = Place {
        op: op.key,
        session_id: &op.session_id.clone().unwrap_or_default(),
        key: &entry_key(op.key, id),
        time: steer.sent_at,
    };
    let Steer { text, by, .. } = steer;
    db.entries().add(place, Entry::Steer { text, by })
}

/// For one that dsh did not take.
pub fn withdraw(db: Db, op: OpKey, id: &str) -> Result<()> {
    db.entries().remove_steer(op, &entry_key(op, id))
}

pub fn text_of(db: Db, op: OpKey, id: &str) -> Result<Option<String>> {
    db.entries().text_of_steer(op, &entry_key(op, id))
}

/// Entries of all a session's ops share one set of keys.
fn entry_key(OpKey(op): OpKey, id: &str) -> String {
    format!("steer:{op}:{id}")
}
