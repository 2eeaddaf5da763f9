//! Books each request once, whether dsh's log tells of it, or the guard, or both.

use crate::{
    ledger::{Db, Result, StoredRequest},
    lifecycle::{
        OpKey, Request, TurnKey,
        metering::{self, RequestRecord},
        reader::Past,
    },
    model::{SessionId, charge::Charge},
};

pub(super) fn record_logged(db: Db, session_id: &SessionId, request: &Request) -> Result<()> {
    let (requests, logged) = (db.requests(), RequestRecord::logged(session_id, request));
    match requests.logged_as(session_id, request)? {
        Some(known) if known.record.session_id == *session_id => {
            let record = known.record.logged_again(logged);
            store(db, Some(known), record)
        }
        // A fork's copy, whose usage may have been stored before its message showed what it was.
        Some(_) => requests.remove_slot(session_id, &request.slot),
        None => store(db, None, logged),
    }
}

pub fn record_charge(db: Db, charge: &Charge) -> Result<()> {
    let charged = RequestRecord::charged(charge, op_of(db, charge)?);
    let known = db.requests().charged_as(&charge.id)?;
    let record = match &known {
        Some(known) => known.record.charged_again(charged),
        None => charged,
    };
    store(db, known, record)
}

/// What is newly known of a stored request may be what shows its counterpart.
fn store(db: Db, stored: Option<StoredRequest>, record: RequestRecord) -> Result<()> {
    let requests = db.requests();
    if stored.as_ref().is_some_and(|it| it.record == record) {
        return Ok(());
    }
    match (counterpart(db, &record)?, stored) {
        (None, None) => requests.insert(&record),
        (None, Some(stored)) => requests.replace(&stored, &record),
        (Some(other), stored) => {
            if let Some(StoredRequest { record, .. }) = stored {
                requests.remove_slot(&record.session_id, &record.slot)?;
            }
            requests.replace(&other, &metering::merge(record, other.record.clone()))
        }
    }
}

/// The guard may tell of a turn's requests before the log has shown whose turn it is.
pub(super) fn assign(db: Db, session_id: &SessionId, turn: TurnKey, op: OpKey) -> Result<()> {
    let requests = db.requests();
    for stored in requests.only_charged(session_id, turn.started_at)? {
        if stored.record.turn == Some(turn.number) {
            let assigned = RequestRecord {
                op: Some(op),
                ..stored.record.clone()
            };
            requests.replace(&stored, &assigned)?;
        }
    }
    Ok(())
}

fn counterpart(db: Db, record: &RequestRecord) -> Result<Option<StoredRequest>> {
    let Some((since, _)) = record.unpaired else {
        return Ok(None);
    };
    let (session_id, from) = (&record.session_id, since.before(metering::MAX_DISTANCE));
    let others = match record.charge_id {
        Some(_) => db.requests().only_logged(session_id, from)?,
        None => db.requests().only_charged(session_id, from)?,
    };
    let found = metering::counterpart(record, others.iter().map(|other| &other.record));
    Ok(found.and_then(|index| others.into_iter().nth(index)))
}

fn op_of(db: Db, charge: &Charge) -> Result<Option<OpKey>> {
    let Some(session) = charge.session.as_ref().filter(|_| charge.turn.is_some()) else {
        return Ok(None);
    };
    let turns = db.turns();
    if let Some(op) = turns.op_of_step(&session.id, charge.turn, charge.begun_at)? {
        return Ok(Some(op));
    }
    let Some(prompt_id) = &charge.prompt_id else {
        return Ok(None);
    };
    db.op_with_id(&prompt_id.op(), &session.id)
}
