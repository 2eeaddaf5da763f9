//! Gathers the facts on a step, asks the rules for its verdict, and records what follows from that.

use std::{collections::HashMap, time::Duration};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::meter::Meter;
use crate::{
    books,
    dsh::Answer,
    lifecycle::{
        Cause, OpKey, Stop,
        limits::{self, UNRECORDED_LIMIT},
        verdict::{Facts, Log, Unbooked, Verdict, verdict},
    },
    model::{
        ErrorCode, Limit, Message, Note, PermissionMode, Problem, Session, SessionId, State, Time,
        step::Step,
    },
    ops::Ops,
};

/// Of one op. The gateway's log has any further ones.
const MAX_NOTES: usize = 50;
const RETRY: Duration = Duration::from_millis(200);
/// After this the guard is told to ask again, so that a step that is cancelled leaves no task behind.
const HOLD_ROUND: Duration = Duration::from_secs(20);
/// Keeps a held step from being judged again for each of a busy ledger's writes.
const SETTLING: Duration = Duration::from_millis(50);
/// Longer than the ledger may refuse writes before a delegated op is stopped for that.
const BOOKING_TIMEOUT: Duration = Duration::from_secs(10);
/// As long as an op may be out of sight.
const CATCH_UP_TIMEOUT: Duration = limits::BLINDNESS_LIMIT;
/// Beyond this many, all are forgotten, which costs each running turn one reading of its log.
const MAX_READ_TURNS: usize = 1000;

pub struct Judge {
    ops: Ops,
    meter: Meter,
    /// Each session's latest turn in which its log was read.
    read_turns: Mutex<HashMap<SessionId, i64>>,
}

impl Judge {
    pub fn new(ops: Ops, meter: Meter) -> Self {
        Self {
            ops,
            meter,
            read_turns: Mutex::default(),
        }
    }

    /// A dsh that has crashed may number a turn as it did one that it lost.
    pub fn forget_turns(&self) {
        self.read_turns.lock().clear();
    }

    pub async fn judge(&self, step: &Step) -> Answer {
        let mut step = step.clone();
        let mut log = self.log_of(&step);
        let mut is_for_a_child = false;
        let mut hold = None;
        let mut unbooked = self.meter.unbooked();
        let mut changes = self.ops.edges.ledger.changes();
        let round_ends = Instant::now() + HOLD_ROUND;
        loop {
            let facts = self.facts(&step, log.clone(), unbooked).await;
            let verdict = verdict(&step, &facts);
            if let Some((op, since)) = hold.take_if(|_| !matches!(verdict, Verdict::Hold(_))) {
                self.note_hold(op, since, facts.now).await;
            }
            match verdict {
                Verdict::Hold(op) => {
                    if hold.is_none() {
                        self.note_hold(op, facts.now, facts.now + HOLD_ROUND + RETRY * 5)
                            .await;
                    }
                    let (_, since) = hold.get_or_insert((op, facts.now));
                    if facts.now - *since >= HOLD_ROUND {
                        return Answer::held();
                    }
                    sleep(RETRY).await;
                }
                Verdict::Ask(op, limits) => {
                    if let Err(refusal) = self.ask(op, limits).await {
                        return refusal;
                    }
                    sleep(SETTLING).await;
                }
                Verdict::Wait => {
                    if timeout_at(round_ends, changes.changed()).await.is_err() {
                        return Answer::held();
                    }
                    sleep(SETTLING).await;
                }
                Verdict::Book => match timeout(BOOKING_TIMEOUT, self.meter.until_booked()).await {
                    // What has come in since is of other requests than this step's forerunners.
                    Ok(()) => unbooked = Unbooked::default(),
                    Err(_) => return Answer::refusing(t!("budget-unrecorded")),
                },
                Verdict::Decline(why) => return Answer::refusing(why.to_string()),
                Verdict::ReadLog { may_retry } => {
                    if let Some(parents) = self.parents_in_place_of(&step).await {
                        (step, is_for_a_child) = (parents, true);
                    }
                    log = match facts.log {
                        Log::Read => Log::Unreadable(message!("session-log-unreadable")),
                        _ => self.catch_up(&step, may_retry).await,
                    };
                }
                // A new subagent has just been given its parent's mode.
                Verdict::Run { op, mode } => {
                    return self.run(op, mode.filter(|_| !is_for_a_child), &facts).await;
                }
                Verdict::Refuse(op, stop) => return self.refuse(op, stop).await,
                Verdict::RefuseBlindly(cause) => return self.refuse_blindly(&step, cause).await,
            }
            if Instant::now() >= round_ends + CATCH_UP_TIMEOUT {
                return Answer::held();
            }
        }
    }

    /// A question that cannot be stored reaches nobody, so the step is refused and says why.
    async fn ask(&self, op: OpKey, limits: Vec<Limit>) -> Result<(), Answer> {
        let ledger = &self.ops.edges.ledger;
        let asked = ledger.write(move |db| books::budget::ask(db, op, limits, Time::now()));
        let refusal = |_| Answer::refusing(t!("budget-unrecorded"));
        asked.await.map_err(refusal)
    }

    /// On the op whose turn the session is in, or was in last.
    pub async fn add_notes(&self, session: &Session, notes: Vec<Note>) -> Result<(), Problem> {
        // Should the log be out of reach, the op that the ledger knows of is the best guess.
        let _ = timeout(CATCH_UP_TIMEOUT / 4, self.until_read(session)).await;
        let id = session.id.clone();
        let noted = self.ops.edges.ledger.write(move |db| {
            let state = db.sessions().state(&id)?;
            let Some(op) = state.current_op().or(state.last_op()) else {
                return Ok(());
            };
            db.ops().update_details(op, |details| {
                let new = notes
                    .into_iter()
                    .filter(|note| !details.notes.contains(note));
                let room = MAX_NOTES.saturating_sub(details.notes.len());
                details.notes.extend(Vec::from_iter(new.take(room)));
            })
        });
        Ok(noted.await?)
    }

    /// If this fails, the wait counts against the op's timeout.
    async fn note_hold(&self, op: OpKey, since: Time, until: Time) {
        let ledger = &self.ops.edges.ledger;
        let _ = ledger
            .write(move |db| db.holds().set(op, since, until))
            .await;
    }

    fn log_of(&self, step: &Step) -> Log {
        let read_turn = self.read_turns.lock().get(&step.session_id).copied();
        match step.turn.is_some() && step.turn == read_turn {
            true => Log::ReadInThisTurn,
            false => Log::Unchecked,
        }
    }

    async fn facts(&self, step: &Step, log: Log, unbooked: Unbooked) -> Facts {
        let Ops { edges, planner, .. } = &self.ops;
        let (asked, budgets, now) = (step.clone(), planner.budgets(), planner.clock.now().await);
        let records = edges
            .ledger
            .read(move |db| books::step::records(db, &asked, budgets, now));
        let records = records.await.ok();
        let known = edges.status.get();
        let is_in_sight = known.state == State::Ready && known.fault().is_none();
        Facts {
            records,
            log,
            is_observed: is_in_sight && edges.ledger.fault().is_none(),
            has_sent_an_op: self.ops.prompter.has_sent_an_op(),
            unbooked,
            now,
        }
    }

    async fn run(&self, op: Option<OpKey>, mode: Option<PermissionMode>, facts: &Facts) -> Answer {
        let known = op.zip(facts.records.as_ref());
        let head = known.and_then(|(op, records)| records.head_of(op));
        let Some((op, order)) = head.and_then(|head| Some((head.key, head.order.as_ref()?))) else {
            return Answer {
                mode,
                asks_before_paying: self.ops.planner.budgets().any(),
                ..Answer::default()
            };
        };
        match self.ops.environments.of(op, order) {
            Ok(env) => Answer {
                mode,
                env,
                ..Answer::default()
            },
            Err(why) => self.refuse(op, Stop::new(Cause::Error, why)).await,
        }
    }

    /// The stop is stored first, so that the op ends for this reason and not as a turn that dsh
    /// blocked.
    async fn refuse(&self, op: OpKey, stop: Stop) -> Answer {
        let head = self.ops.edges.head(op).await;
        if head.is_ok_and(|head| head.halted_by().is_none()) {
            // The step is refused whether or not that can be recorded.
            let _ = self.ops.stopper.stop(op, stop.clone()).await;
        }
        Answer::refusing(stop.why.to_string())
    }

    async fn refuse_blindly(&self, step: &Step, cause: Message) -> Answer {
        let id = step.session_id.clone();
        let unended = self
            .ops
            .edges
            .ledger
            .read(move |db| db.ops().unended_in(&id));
        let unended = unended.await.unwrap_or_default();
        for op in unended.iter().filter(|op| op.order.is_some()) {
            let _ = self
                .ops
                .stopper
                .stop(op.key, limits::unobserved(&cause))
                .await;
        }
        Answer::refusing(cause.to_string())
    }

    /// dsh 0.1.5 does not give a foreground subagent's log before its first step, so that step is
    /// judged as its parent's.
    async fn parents_in_place_of(&self, step: &Step) -> Option<Step> {
        let edges = &self.ops.edges;
        let parent_id = step.parent_id.clone().filter(|_| step.is_subagent)?;
        let id = step.session_id.clone();
        let stored = edges
            .ledger
            .read(move |db| Ok((db.sessions().mark(&id)?, db.sessions().get(&parent_id)?)));
        let (None, Some(parent)) = stored.await.ok()? else {
            return None;
        };
        let client = edges.upstream.client()?;
        let refusal = edges.unread(&step.session(), &client).await.err()?;
        (refusal.code == ErrorCode::RefusedByDsh).then(|| Step {
            session_id: parent.session.id,
            parent_id: parent.session.parent,
            is_subagent: parent.session.is_subagent,
            turn: None,
            prompt_id: None,
            ..step.clone()
        })
    }

    /// Waits until the ledger has all that the session has logged, and so knows whose turn it is.
    async fn catch_up(&self, step: &Step, may_retry: bool) -> Log {
        let session = step.session();
        let tries = async {
            loop {
                let cause = match self.ops.edges.ledger.lasting_fault() {
                    Some((lasted, fault)) if lasted > UNRECORDED_LIMIT => return Err(fault.into()),
                    Some((_, fault)) => fault.into(),
                    None => match timeout(CATCH_UP_TIMEOUT / 4, self.until_read(&session)).await {
                        Ok(Ok(true)) => return Ok(()),
                        Ok(Err(problem)) => problem.detail,
                        _ => continue,
                    },
                };
                if !may_retry {
                    return Err(cause);
                }
                sleep(RETRY).await;
            }
        };
        match timeout(CATCH_UP_TIMEOUT, tries).await {
            Err(_) => Log::Unreadable(message!("session-log-unreadable")),
            Ok(Err(cause)) => Log::Unreadable(cause),
            Ok(Ok(())) => {
                let mut read_turns = self.read_turns.lock();
                if read_turns.len() >= MAX_READ_TURNS {
                    read_turns.clear();
                }
                read_turns.extend(step.turn.map(|turn| (session.id, turn)));
                Log::Read
            }
        }
    }

    /// Gives up, with `false`, if the ledger cannot be written.
    async fn until_read(&self, session: &Session) -> Result<bool, Problem> {
        let edges = &self.ops.edges;
        let Some(last) = edges.unread(session, &*edges.client()?).await?.pop() else {
            return Ok(true);
        };
        let (id, ledger) = (session.id.clone(), edges.ledger.clone());
        let has_read_it = edges.ledger.until(move |db| {
            if ledger.fault().is_some() {
                return Ok(Some(false));
            }
            let mark = db.sessions().mark(&id)?;
            let is_past = mark.is_some_and(|mark| mark.seq >= last.seq && mark.time >= last.time);
            Ok(is_past.then_some(true))
        });
        Ok(has_read_it.await?)
    }
}
