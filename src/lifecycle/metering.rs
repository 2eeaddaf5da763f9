//! Makes one record of a request out of what dsh's log and the guard each tell of it.
//!
//! The two share no id, so they are paired by session, purpose and time, one with one. The guard's
//! word wins, so a wrong pair costs nothing, while a missed one would count a request twice. The
//! rules are generous for that reason.

use std::time::Duration;

use super::{OpKey, Request};
use crate::model::{
    MessageId, Purpose, SessionId, Time, Tokens,
    charge::{Charge, Completion},
    log::Model,
};

/// How far a log's line may be from the request that it tells of. dsh gives a title or a search one
/// minute, and logs it either just before or just after.
pub const MAX_DISTANCE: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, PartialEq)]
pub struct RequestRecord {
    /// Empty if no session made it.
    pub session_id: SessionId,
    pub slot: String,
    pub message_id: Option<MessageId>,
    pub op: Option<OpKey>,
    pub by_subagent: bool,
    pub purpose: Purpose,
    pub turn: Option<i64>,
    pub time: Time,
    pub model: Model,
    pub tokens: Option<Tokens>,
    /// These three come from the guard alone.
    pub charge_id: Option<String>,
    pub completion: Option<Completion>,
    pub cwd: Option<String>,
    /// While only one side has told of it, from when until when that one saw it.
    pub unpaired: Option<(Time, Time)>,
}

impl RequestRecord {
    pub fn logged(session_id: &SessionId, request: &Request) -> Self {
        Self {
            session_id: session_id.clone(),
            slot: request.slot.clone(),
            message_id: request.message_id.clone(),
            op: request.op,
            by_subagent: request.by_subagent,
            purpose: request.purpose,
            turn: request.turn,
            time: request.time,
            model: request.model.clone(),
            tokens: request.tokens,
            charge_id: None,
            completion: None,
            cwd: None,
            unpaired: Some(span(request.time, request.logged_at)),
        }
    }

    pub fn charged(charge: &Charge, op: Option<OpKey>) -> Self {
        let session = charge.session.clone().unwrap_or_default();
        Self {
            session_id: session.id,
            slot: charge.id.clone(),
            message_id: None,
            op,
            by_subagent: session.is_subagent,
            purpose: charge.purpose,
            turn: charge.turn,
            time: charge.sent_at,
            model: charge.model.clone(),
            tokens: charge.tokens,
            charge_id: Some(charge.id.clone()),
            completion: Some(charge.completion),
            cwd: session.cwd,
            unpaired: Some(span(charge.begun_at, charge.ended_at)),
        }
    }

    /// A log may tell of a request several times, and may be read again.
    pub fn logged_again(&self, later: Self) -> Self {
        let mut record = self.clone();
        record.message_id = record.message_id.or(later.message_id);
        if later.tokens.is_some() && self.charge_id.is_none() {
            (record.model, record.tokens) = (later.model, later.tokens);
        }
        record
    }

    /// The guard tells again of a request that was last seen in flight, or whose first report it
    /// could not confirm.
    pub fn charged_again(&self, later: Self) -> Self {
        if self.tokens.is_some() && later.tokens.is_none() {
            return self.clone();
        }
        Self {
            time: later.time,
            tokens: later.tokens,
            completion: later.completion,
            unpaired: self.unpaired.and(later.unpaired),
            ..self.clone()
        }
    }
}

/// A request ends before it began if the clock is set back meanwhile.
fn span(began: Time, ended: Time) -> (Time, Time) {
    (began.min(ended), began.max(ended))
}

/// Which of the `others`, oldest first, tells of the same request. They are the other side's.
pub fn counterpart<'a>(
    record: &RequestRecord,
    others: impl Iterator<Item = &'a RequestRecord> + Clone,
) -> Option<usize> {
    let fits = |other: &RequestRecord| match record.charge_id {
        Some(_) => can_be_one(other, record),
        None => can_be_one(record, other),
    };
    let is_exact = |other| fits(other) && record.tokens.is_some() && other.tokens == record.tokens;
    let exact = others.clone().position(is_exact);
    exact.or_else(|| others.clone().position(fits))
}

fn can_be_one(logged: &RequestRecord, charged: &RequestRecord) -> bool {
    let Some(((logged_from, logged_to), (charged_from, charged_to))) =
        logged.unpaired.zip(charged.unpaired)
    else {
        return false;
    };
    let is_near =
        logged_from - charged_to <= MAX_DISTANCE && charged_from - logged_to <= MAX_DISTANCE;
    if is_near && logged.tokens.is_some() && logged.tokens == charged.tokens {
        // Even where a later dsh names its calls in a way that the guard does not know.
        return true;
    }
    if logged.purpose != charged.purpose || !is_near {
        return false;
    }
    // A pair keeps the guard's word, which must not take the place of a known cost.
    if logged.tokens.is_some() && charged.tokens.is_none() {
        return false;
    }
    let is_same_turn = charged.turn.is_none() || charged.turn == logged.turn;
    let began_first = logged_from <= charged_from;
    match (logged.purpose, logged.tokens) {
        // After a crash dsh dates the end of a request at the last line that it kept.
        (Purpose::Turn, None) => is_same_turn && began_first,
        (Purpose::Turn, Some(_)) => is_same_turn && began_first && charged_from <= logged_to,
        (Purpose::Compaction, _) => began_first || logged.tokens.is_some(),
        _ => true,
    }
}

/// The one record of a pair.
pub fn merge(one: RequestRecord, other: RequestRecord) -> RequestRecord {
    let (logged, charged) = match one.charge_id {
        Some(_) => (other, one),
        None => (one, other),
    };
    RequestRecord {
        slot: logged.slot,
        message_id: logged.message_id,
        op: logged.op.or(charged.op),
        purpose: logged.purpose,
        unpaired: None,
        ..charged
    }
}
