//! Reads a session's log into the ledger.

use super::{approvals, ops, requests};
use crate::{
    ledger::{Db, NewOp, Place, Result, StoredSession},
    lifecycle::{Change, OpKey, OpState, SessionState, TurnKey, WEB_CALLER, WebOp, reader},
    model::{
        MessageId, Session, SessionId, Time,
        log::{Ending, Event, Mark},
    },
    search::Index,
    text,
};

/// Reads `events`, which follow the session's mark or, with `from_start`, begin its log.
pub fn read_log(db: Db, session_id: &SessionId, events: &[Event], from_start: bool) -> Result<()> {
    let Some((stored, last)) = db.sessions().get(session_id)?.zip(events.last()) else {
        return Ok(());
    };
    let StoredSession {
        number,
        session,
        state,
        forgotten_through,
        ..
    } = stored;
    let mut state = if from_start {
        SessionState::default()
    } else {
        state
    };
    let index = Index::of(db, number);
    for event in events {
        let store = Store {
            db,
            session_id,
            index: &index,
            at: event.time,
        };
        let is_forgotten = Some(event.time) <= forgotten_through;
        for change in reader::read(&session, &mut state, event, &db)? {
            let kept = if is_forgotten {
                change.without_text()
            } else {
                Some(change)
            };
            if let Some(change) = kept {
                store.apply(change)?;
            }
        }
        if is_forgotten {
            state.forget_text();
        }
    }
    db.sessions().set_checkpoint(
        session_id,
        Mark {
            seq: last.seq,
            time: last.time,
        },
        &state,
    )
}

/// The state that a session would have after `events`. It stores nothing, so it works on a full
/// disk, and is exact only about ops that the ledger already has.
pub fn peek(db: Db, session: &Session, events: &[Event]) -> Result<SessionState> {
    let mut state = db.sessions().state(&session.id)?;
    for event in events {
        reader::read(session, &mut state, event, &db)?;
    }
    Ok(state)
}

/// Stores the changes of one event.
struct Store<'a> {
    db: Db<'a>,
    session_id: &'a SessionId,
    index: &'a Index<'a>,
    at: Time,
}

impl Store<'_> {
    fn apply(&self, change: Change) -> Result<()> {
        let Self {
            db,
            session_id,
            index,
            at,
        } = *self;
        match change {
            Change::TurnStarted(turn) => {
                ops::interrupt_turns(db, session_id, at, at)?;
                db.turns().insert(session_id, turn)
            }
            Change::TurnAssigned(turn, op) => {
                requests::assign(db, session_id, turn, op)?;
                db.turns().assign(session_id, turn, op)
            }
            Change::TurnDisowned(turn) => db.turns().remove(session_id, turn),
            Change::TurnEnded(turn, ending, op) => self.end_turn(turn, ending, op),
            Change::OpOpened(op) => self.open_op(op),
            Change::OpAdopted {
                op,
                message_id,
                task,
            } => self.adopt(op, &message_id, &task),
            Change::PromptLogged { op, message_id } => {
                // A restored backup can hold as queued an op that has been sent since.
                if !db.ops().head(op)?.is_logged {
                    ops::transition(db, op, |state| state.send(at))?;
                }
                db.ops().set_prompt(op, &message_id)
            }
            Change::Replied {
                op,
                model,
                context_tokens,
            } => db.ops().update_details(op, |details| {
                details.model = Some(model);
                details.retry = None;
                details.context_tokens = context_tokens.or(details.context_tokens);
            }),
            Change::RetryScheduled(op, retry) => db
                .ops()
                .update_details(op, |details| details.retry = Some(retry)),
            Change::Delegated { child, since, op } => db.turns().delegate(&child, since, op),
            Change::Scheduled { run, by } => ops::adopt_run(db, run, by, at),
            Change::SubagentHeard(child) => db.turns().set_heard(&child, at),
            Change::WorkflowHeard { op, since } => db.turns().set_workflow_heard(op, since, at),
            Change::LoanInherited(loan) => db.loans().add(&loan),
            Change::InheritedLoanEnded => db.loans().end_inherited(session_id, at),
            Change::Requested(request) => requests::record_logged(db, session_id, &request),
            Change::Logged { op, key, entry } => db.entries().add(
                Place {
                    op,
                    session_id,
                    key: &key,
                    time: at,
                },
                entry,
            ),
            Change::CallReturned { key, ending } => db.entries().end_call(session_id, &key, ending),
            Change::BackgroundStarted { op, kind, id, call } => {
                let call = Place {
                    op,
                    session_id,
                    key: &call,
                    time: at,
                };
                db.background().add(call, kind, &id)
            }
            Change::BackgroundEnded(id) => db.background().set_ended(session_id, &id, at),
            Change::ApprovalLogged(approval) => {
                db.approvals().insert_logged(session_id, &approval, at)
            }
            Change::ApprovalDecided(id, outcome) => approvals::resolve(db, &id, outcome, None, at),
            Change::QuestionReturned {
                call_id,
                outcome,
                result,
            } => {
                for id in db.approvals().open_questions(session_id, &call_id, at)? {
                    approvals::resolve(db, &id, outcome, serde_json::from_str(&result).ok(), at)?;
                }
                Ok(())
            }
            Change::Said(message_id, text) => index.add(&message_id, &text, at),
            Change::Titled(title) => {
                db.sessions().set_title(session_id, &title)?;
                index.set_title(&title)
            }
            Change::Flagged(kind) => {
                if db.sessions().flag(session_id, at, &kind)? {
                    tracing::warn!(session = %session_id, "skipped a malformed event: {}", text::visible(&kind));
                }
                Ok(())
            }
        }
    }

    fn end_turn(&self, turn: TurnKey, ending: Ending, op: Option<OpKey>) -> Result<()> {
        let Self {
            db, session_id, at, ..
        } = *self;
        let is_failure = matches!(ending, Ending::Failed(_) | Ending::Unavailable(_));
        let is_new_failure = is_failure
            && db
                .turns()
                .open()?
                .iter()
                .any(|(open, _)| open == session_id);
        db.turns().end(session_id, turn, at, ending)?;
        if let Some(op) = op {
            db.ops()
                .update_details(op, |details| details.retry = None)?;
        }
        // The end that dsh writes after a crash is dated at the last event that it kept, which can
        // be before what we heard it ask.
        let next_turn = db.turns().next_start(session_id, turn.started_at)?;
        approvals::cancel_before(db, session_id, next_turn.unwrap_or(Time::MAX), at)?;
        approvals::withdraw_budget_questions(db, at)?;
        // A turn after an op's end, as when a background job wakes it, renews its summary.
        match op {
            Some(op) if db.ops().head(op)?.state.has_ended() => {
                ops::summarize(db, op)?;
                match is_new_failure {
                    true => ops::announce_late_failure(db, op),
                    false => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    fn open_op(&self, op: WebOp) -> Result<()> {
        self.db.requests().remove_imported(self.session_id)?;
        let mode = op.mode;
        let op = NewOp {
            key: Some(op.key),
            id: &op.id,
            session_id: Some(&op.session_id),
            message_id: Some(&op.message_id),
            task: &op.task,
            cwd: op.cwd.as_deref(),
            caller: WEB_CALLER,
            started_at: self.at,
            state: OpState::Running { since: self.at },
        };
        let op = self.db.ops().insert(op)?;
        self.db
            .ops()
            .update_details(op, |details| details.typed_in_mode = mode)?;
        // No gateway was there to record an earlier one.
        if self
            .db
            .meta()
            .recording_since()?
            .is_some_and(|since| since <= self.at)
        {
            self.db.changes().open(op, self.at)?;
        }
        Ok(())
    }

    fn adopt(&self, op: OpKey, message_id: &MessageId, task: &str) -> Result<()> {
        let db = self.db;
        db.requests().remove_imported(self.session_id)?;
        db.entries().remove_of_op(op)?;
        db.ops().set_task(op, task)?;
        db.ops().set_prompt(op, message_id)?;
        ops::transition(db, op, |state| state.adopt(self.at)).map(drop)
    }
}
