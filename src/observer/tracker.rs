//! Knows which logs the ledger has whole, and so what must be fetched and what may be settled.
//!
//! It is pure: it is told the time, and what came of each fetch.

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    mem::take,
    time::Duration,
};

use tokio::time::Instant;

use super::family::Families;
use crate::{
    health::{Backoff, Fault},
    model::{
        Backfill, Message, Session, SessionId, State,
        log::{Ask, Event, Kind, Signal},
    },
};

pub const TICK: Duration = Duration::from_millis(250);
/// A parent wakes some milliseconds after its subagent stops. A family that is quiet for this long
/// has finished.
pub const QUIET: Duration = Duration::from_secs(1);
/// dsh says nothing when a session is deleted from disk or made by another process. Only its list
/// shows that.
pub const RELIST_EVERY: Duration = Duration::from_secs(10);
/// A list can be tens of megabytes. This keeps it under half a percent of dsh's time.
const RELIST_REST_FACTOR: u32 = 200;
/// Retries of a history that dsh will not give come after 1 s, 2 s, 4 s and so on. After this many
/// failures, about four minutes, the log is taken to be damaged and no longer holds its ops open.
pub const TRIES_BEFORE_DAMAGED: u32 = 9;
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(3600);
/// dsh announces a session and sends its first events on different sockets.
const ANNOUNCEMENT_DELAY: Duration = Duration::from_millis(100);

pub struct Tracker {
    families: Families,
    /// The next `seq` of each session whose log the ledger has whole.
    next_seq: HashMap<SessionId, i64>,
    /// Sessions that have just moved past what the ledger has, and since when.
    behind: HashMap<SessionId, Instant>,
    unreadable: HashMap<SessionId, Unreadable>,
    /// Families that have not been compared with the ledger since we connected.
    backlog: VecDeque<SessionId>,
    backlog_size: usize,
    /// Families whose logs have grown, so that an op may be over.
    unsettled: HashSet<SessionId>,
    running: HashSet<SessionId>,
    /// Families with an op that has not ended.
    at_work: HashSet<SessionId>,
    /// When each family last showed a sign of life.
    heard: HashMap<SessionId, Instant>,
    /// What dsh asked before its log, as far as we had read it, showed the call.
    early_asks: Vec<Ask>,
    relist_at: Instant,
}

/// A session whose history dsh would not give.
struct Unreadable {
    failures: u32,
    retry_at: Instant,
    fault: Fault,
}

/// What one batch of signals has for the ledger.
#[derive(Default)]
pub struct Batch {
    pub sessions: Vec<Session>,
    pub archived: Option<Vec<SessionId>>,
    /// In the order heard, as runs of one session's events.
    pub logs: Vec<(SessionId, Vec<Event>)>,
    pub asks: Vec<Ask>,
}

/// Pieces of replies that are being written, by root session.
pub type LiveText = HashMap<SessionId, String>;

/// What health shows of the observer.
pub struct Progress {
    pub backfill: Option<Backfill>,
    pub unreadable_sessions: usize,
    pub unreadable_work: BTreeMap<SessionId, Fault>,
    pub busy: bool,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.sessions.is_empty()
            && self.archived.is_none()
            && self.logs.is_empty()
            && self.asks.is_empty()
    }
}

impl Tracker {
    /// Sessions that are running, or `at_work` in the ledger, are caught up with first.
    pub fn new(sessions: Vec<Session>, at_work: Vec<SessionId>, now: Instant) -> Self {
        let running = sessions.iter().filter(|session| session.running);
        let running: HashSet<_> = running.map(|session| session.id.clone()).collect();
        let mut backlog: VecDeque<_> = sessions.iter().map(|session| session.id.clone()).collect();
        let mut families = Families::default();
        sessions
            .into_iter()
            .for_each(|session| families.add(session));
        backlog.retain(|id| families.root_of(id) == id);
        let urgent = running
            .iter()
            .chain(&at_work)
            .filter(|id| families.contains(id));
        Self {
            behind: urgent.map(|id| (id.clone(), now)).collect(),
            families,
            next_seq: HashMap::new(),
            unreadable: HashMap::new(),
            backlog_size: backlog.len(),
            backlog,
            unsettled: HashSet::new(),
            running,
            at_work: at_work.into_iter().collect(),
            heard: HashMap::new(),
            early_asks: Vec::new(),
            relist_at: now + RELIST_EVERY,
        }
    }

    /// How long to wait for a signal before there is something else to do.
    pub fn idle_time(&self) -> Duration {
        if !self.backlog.is_empty() || !self.unsettled.is_empty() {
            Duration::ZERO
        } else if self.behind.is_empty() {
            TICK
        } else {
            ANNOUNCEMENT_DELAY
        }
    }

    /// Keeps the live events that follow on from what the ledger has, and notes every gap.
    pub fn sort(&mut self, signals: Vec<Signal>, now: Instant) -> (Batch, LiveText) {
        let (mut batch, mut text) = (Batch::default(), LiveText::new());
        for signal in signals {
            match signal {
                Signal::Session(session) => {
                    self.running
                        .extend(session.running.then(|| session.id.clone()));
                    self.families.add(session.clone());
                    self.hear(&session.id, now);
                    // A fork begins with a log, and with its source's permission mode.
                    let is_fork = session.parent.is_some() && !session.is_subagent;
                    if is_fork && !self.next_seq.contains_key(&session.id) {
                        self.fall_behind(session.id.clone(), now);
                    }
                    batch.sessions.push(session);
                }
                Signal::Running {
                    session_id,
                    running,
                } => {
                    self.hear(&session_id, now);
                    if running {
                        self.retry_if_subagent(&session_id, now);
                        self.running.insert(session_id);
                    } else {
                        self.running.remove(&session_id);
                    }
                }
                Signal::Logged { session_id, event } => {
                    if let Kind::Text(piece) = &event.kind {
                        text.entry(session_id.clone()).or_default().push_str(piece);
                    }
                    self.sort_event(session_id, event, &mut batch, now);
                }
                Signal::Moved { session_id, seq } => {
                    let next_seq = self.next_seq.get(&session_id);
                    if seq
                        .zip(next_seq)
                        .is_none_or(|(seq, next_seq)| seq >= *next_seq)
                    {
                        self.fall_behind(session_id, now);
                    }
                }
                Signal::Text {
                    session_id,
                    text: piece,
                } => text.entry(session_id).or_default().push_str(&piece),
                Signal::Asked(ask) => batch.asks.push(ask),
                Signal::Archived(ids) => batch.archived = Some(ids),
            }
        }
        text.retain(|id, _| self.families.root_of(id) == id);
        (batch, text)
    }

    fn sort_event(&mut self, session_id: SessionId, event: Event, batch: &mut Batch, now: Instant) {
        // A subagent's turn is attributed from its parent's log, which may lag on another stream.
        let is_subagent = || *self.families.root_of(&session_id) != session_id;
        let needs_parent = matches!(event.kind, Kind::TurnStarted(_)) && is_subagent();
        match self.next_seq.get_mut(&session_id) {
            Some(next_seq) if event.seq < *next_seq => return,
            Some(next_seq) if event.seq == *next_seq && !needs_parent => *next_seq += 1,
            _ => return self.fall_behind(session_id, now),
        }
        if !event.kind.matters() {
            return;
        }
        self.hear(&session_id, now);
        if matches!(event.kind, Kind::TurnEnded(_)) {
            self.unsettled
                .insert(self.families.root_of(&session_id).clone());
        }
        match batch.logs.last_mut().filter(|(id, _)| *id == session_id) {
            Some((_, events)) => events.push(event),
            None => batch.logs.push((session_id, vec![event])),
        }
    }

    /// dsh 0.1.5 announces a subagent before it runs, and refuses its log until it does. So one that
    /// starts to run was not refused for good.
    fn retry_if_subagent(&mut self, session_id: &SessionId, now: Instant) {
        let is_subagent = self.families.root_of(session_id) != session_id;
        if is_subagent && self.unreadable.remove(session_id).is_some() {
            self.fall_behind(session_id.clone(), now);
        }
    }

    fn fall_behind(&mut self, session_id: SessionId, now: Instant) {
        self.next_seq.remove(&session_id);
        self.behind.entry(session_id).or_insert(now);
    }

    fn hear(&mut self, session_id: &SessionId, now: Instant) {
        self.heard
            .insert(self.families.root_of(session_id).clone(), now);
    }

    pub fn running(&self) -> Vec<SessionId> {
        self.running.iter().cloned().collect()
    }

    pub fn is_running(&self, session_id: &SessionId) -> bool {
        self.running.contains(session_id)
    }

    /// Keeps what dsh asked until the log has been read further.
    pub fn defer(&mut self, ask: Ask, now: Instant) {
        self.fall_behind(ask.session_id.clone(), now);
        self.early_asks.push(ask);
    }

    /// The deferred asks whose sessions' logs are now whole.
    pub fn take_due_asks(&mut self) -> Vec<Ask> {
        self.early_asks
            .extract_if(.., |ask| self.next_seq.contains_key(&ask.session_id))
            .collect()
    }

    pub fn needs_list(&self, now: Instant) -> bool {
        let is_unannounced = |(id, since): (&SessionId, &Instant)| {
            !self.families.contains(id) && now - *since > ANNOUNCEMENT_DELAY
        };
        self.relist_at < now || self.behind.iter().any(is_unannounced)
    }

    pub fn listed(&mut self, sessions: &[Session], asked_at: Instant, now: Instant) {
        self.relist_at = now + RELIST_EVERY.max((now - asked_at) * RELIST_REST_FACTOR);
        for session in sessions {
            if !self.families.contains(&session.id) {
                self.families.add(session.clone());
                self.fall_behind(session.id.clone(), now);
            }
        }
        self.families
            .retain(&sessions.iter().map(|session| &session.id).collect());
        self.behind.retain(|id, _| self.families.contains(id));
        self.unreadable.retain(|id, _| self.families.contains(id));
    }

    /// The families that have fallen behind, or whose history is due for another try.
    pub fn take_behind(&mut self, now: Instant) -> HashSet<SessionId> {
        let retries = self
            .unreadable
            .iter()
            .filter(|(_, unreadable)| unreadable.retry_at <= now);
        let behind = self.behind.extract_if(|id, _| self.families.contains(id));
        let due = behind
            .map(|(id, _)| id)
            .chain(retries.map(|(id, _)| id.clone()));
        due.map(|id| self.families.root_of(&id).clone()).collect()
    }

    pub fn take_from_backlog(&mut self) -> Option<SessionId> {
        self.backlog.pop_front()
    }

    /// The families to read so that this one is current: first those that it was forked from, whose
    /// events it must not count again.
    pub fn stale_lineage(&self, root: &SessionId, now: Instant) -> Vec<SessionId> {
        let mut lineage = self.families.lineage(root);
        lineage.retain(|root| !self.is_current(root, now));
        lineage
    }

    fn is_stale(&self, id: &SessionId, now: Instant) -> bool {
        let is_resting = self
            .unreadable
            .get(id)
            .is_some_and(|unreadable| now < unreadable.retry_at);
        !self.next_seq.contains_key(id) && !is_resting
    }

    fn is_current(&self, root: &SessionId, now: Instant) -> bool {
        !self
            .families
            .members(root)
            .iter()
            .any(|member| self.is_stale(&member.id, now))
    }

    /// Whether part of a family's history is missing for now.
    pub fn is_in_doubt(&self, root: &SessionId) -> bool {
        let members = self.families.members(root);
        let mut unreadable = members
            .iter()
            .filter_map(|member| self.unreadable.get(&member.id));
        unreadable.any(|unreadable| unreadable.failures < TRIES_BEFORE_DAMAGED)
    }

    /// A family's stale and running sessions, and with `root_too` its root in any case. Subagents
    /// come first: fetched in this order, a parent's log is never older than theirs.
    pub fn sessions_to_fetch(
        &self,
        root: &SessionId,
        root_too: bool,
        now: Instant,
    ) -> Vec<Session> {
        let is_wanted = |Session { id, .. }: &&Session| {
            let may_have_grown = self.running.contains(id) || root_too && id == root;
            self.is_stale(id, now) || may_have_grown && self.next_seq.contains_key(id)
        };
        self.families
            .members(root)
            .into_iter()
            .rev()
            .filter(is_wanted)
            .cloned()
            .collect()
    }

    pub fn fetched(&mut self, session_id: &SessionId, next_seq: i64) {
        self.unreadable.remove(session_id);
        self.next_seq.insert(session_id.clone(), next_seq);
    }

    /// Returns whether this is the first failure in a row.
    pub fn fetch_failed(
        &mut self,
        session: &Session,
        was_refused: bool,
        why: &Message,
        now: Instant,
    ) -> bool {
        let id = &session.id;
        self.next_seq.remove(id);
        // 0.2.1 refuses, for good, the log of every subagent that 0.1.0 ran.
        let is_lasting = was_refused && session.is_subagent && !self.running.contains(id);
        let is_first = !self.unreadable.contains_key(id);
        let cause = message!("session-history-unreadable", id, why);
        let unreadable = self.unreadable.entry(id.clone()).or_insert(Unreadable {
            failures: if is_lasting { TRIES_BEFORE_DAMAGED } else { 0 },
            retry_at: now,
            fault: Fault {
                state: State::Unobserved,
                cause,
                since: now,
            },
        });
        let backoff = Backoff::new(FIRST_RETRY, LAST_RETRY);
        unreadable.retry_at = now + backoff.after_failures(unreadable.failures);
        unreadable.failures += 1;
        is_first
    }

    /// A family's histories have been fetched, so its ops may be settled.
    pub fn family_fetched(&mut self, root: &SessionId, has_news: bool, now: Instant) {
        self.unsettled.insert(root.clone());
        if has_news {
            self.hear(root, now);
        }
    }

    /// The families whose logs have grown, and are whole.
    pub fn take_settleable(&mut self, now: Instant) -> Vec<SessionId> {
        let mut settleable = Vec::new();
        for root in take(&mut self.unsettled) {
            if !self.is_current(&root, now) {
                self.behind.insert(root, now);
            } else if !self.is_in_doubt(&root) {
                settleable.push(root);
            }
        }
        settleable
    }

    /// Of the families at work, those in which nothing has run or been logged for a while. Each is
    /// named at most once in that time.
    pub fn take_quiet(&mut self, at_work: Vec<SessionId>, now: Instant) -> Vec<SessionId> {
        self.at_work = at_work.iter().cloned().collect();
        self.heard.retain(|_, heard_at| now - *heard_at < QUIET);
        let busy: HashSet<_> = self
            .running
            .iter()
            .map(|id| self.families.root_of(id))
            .collect();
        let mut quiet = at_work;
        quiet.retain(|root| !busy.contains(root) && !self.heard.contains_key(root));
        self.heard
            .extend(quiet.iter().map(|root| (root.clone(), now)));
        quiet
    }

    pub fn progress(&self) -> Progress {
        let mut unreadable_work = BTreeMap::new();
        for (id, unreadable) in &self.unreadable {
            let root = self.families.root_of(id);
            let holds_an_op =
                unreadable.failures < TRIES_BEFORE_DAMAGED && self.at_work.contains(root);
            if holds_an_op || self.running.contains(id) {
                unreadable_work.insert(root.clone(), unreadable.fault.clone());
            }
        }
        let (left, total) = (self.backlog.len(), self.backlog_size);
        Progress {
            backfill: (left > 0).then_some(Backfill {
                done: total - left,
                total,
            }),
            unreadable_sessions: self.unreadable.len(),
            unreadable_work,
            busy: !self.running.is_empty(),
        }
    }
}
