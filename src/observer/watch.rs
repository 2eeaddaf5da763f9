//! One connection's worth of observing: live events where they follow on, history wherever they do not.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    mem::take,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{Failure, Observer, Output, family::Families};
use crate::{
    dsh::{self, Ask, Client, Event, Feed, Kind, Session, Signal},
    ledger::Abandoned,
    model::{Backfill, State},
    status::Fault,
};

const TICK: Duration = Duration::from_millis(250);
/// A parent wakes some milliseconds after its subagent stops. A family that is quiet for this long has finished.
const QUIET: Duration = Duration::from_secs(1);
/// dsh says nothing when a session is deleted from disk or made by another process; only its list shows that.
const RELIST_EVERY: Duration = Duration::from_secs(10);
/// Retries of a history that dsh will not give come after 1 s, 2 s, 4 s and so on. After this many failures, about
/// four minutes, the log is taken to be damaged and no longer holds its ops open.
const TRIES_BEFORE_DAMAGED: u32 = 9;
/// dsh announces a session and sends its first events on different sockets.
const ANNOUNCEMENT_DELAY: Duration = Duration::from_millis(100);

pub struct Watch<'a> {
    observer: &'a Observer,
    client: Arc<Client>,
    feed: Feed,
    families: Families,
    /// The next `seq` of each session whose log the ledger has whole.
    next_seq: HashMap<String, i64>,
    /// Sessions that have just moved past what the ledger has, and since when.
    behind: HashMap<String, Instant>,
    /// Sessions whose history dsh would not give: how often, and when to ask again.
    unreadable: HashMap<String, (u32, Instant)>,
    faults: HashMap<String, Fault>,
    /// Root sessions with an op that has not ended.
    at_work: HashSet<String>,
    /// Families that have not been compared with the ledger since we connected.
    backlog: VecDeque<String>,
    backlog_size: usize,
    /// Families whose logs have grown, so that an op may be over.
    unsettled: HashSet<String>,
    running: HashSet<String>,
    /// When each family last showed a sign of life.
    heard: HashMap<String, Instant>,
    /// What dsh asked before its log, as far as we had read it, showed the call.
    early_asks: Vec<Ask>,
    relist_at: Instant,
}

/// What one batch of signals has for the ledger.
#[derive(Default)]
struct Batch {
    sessions: Vec<Session>,
    archived: Option<Vec<String>>,
    /// In the order heard, as runs of one session's events.
    logs: Vec<(String, Vec<Event>)>,
    asks: Vec<Ask>,
    text: HashMap<String, String>,
}

impl<'a> Watch<'a> {
    pub async fn begin(observer: &'a Observer, client: Arc<Client>) -> Result<Self, Failure> {
        let (feed, sessions) = client.observe().await?;
        let listed = sessions.clone();
        let at_work = observer
            .ledger
            .write(move |db| {
                db.list_sessions(&listed)
                    .and_then(|()| db.sessions_at_work())
            })
            .await?;
        let running: HashSet<_> = sessions
            .iter()
            .filter(|it| it.running)
            .map(|it| it.id.clone())
            .collect();
        let mut families = Families::default();
        sessions
            .iter()
            .cloned()
            .for_each(|session| families.add(session));
        let backlog: VecDeque<_> = sessions
            .into_iter()
            .map(|it| it.id)
            .filter(|id| families.root_of(id) == id)
            .collect();
        let urgent = running
            .iter()
            .cloned()
            .chain(at_work.into_iter().filter(|id| families.get(id).is_some()));
        let mut watch = Self {
            observer,
            client,
            feed,
            behind: urgent.map(|id| (id, Instant::now())).collect(),
            families,
            next_seq: HashMap::new(),
            unreadable: HashMap::new(),
            faults: HashMap::new(),
            at_work: HashSet::new(),
            backlog_size: backlog.len(),
            backlog,
            unsettled: HashSet::new(),
            running,
            heard: HashMap::new(),
            early_asks: Vec::new(),
            relist_at: Instant::now() + RELIST_EVERY,
        };
        watch.report();
        // Nothing may act on the ledger's view of a running session before that view is current.
        watch.catch_up_behind().await?;
        Ok(watch)
    }

    pub async fn run(mut self) -> Result<std::convert::Infallible, Failure> {
        let mut last_tick = Instant::now();
        loop {
            let has_work = !(self.backlog.is_empty() && self.unsettled.is_empty());
            let patience = if has_work {
                Duration::ZERO
            } else if self.behind.is_empty() {
                TICK
            } else {
                ANNOUNCEMENT_DELAY
            };
            let signals = self.feed.take(patience).await?;
            let batch = self.sort(signals);
            self.store(batch).await?;
            // Only now has every subagent that the last catch-up could have mentioned been announced.
            self.settle().await?;
            if last_tick.elapsed() >= TICK {
                self.settle_idle().await?;
                let due = self
                    .unreadable
                    .iter()
                    .filter(|(_, (_, retry_at))| *retry_at <= Instant::now());
                self.behind
                    .extend(due.map(|(id, _)| (id.clone(), Instant::now())));
                last_tick = Instant::now();
            }
            self.catch_up_behind().await?;
            if let Some(root) = self.backlog.pop_front() {
                self.catch_up(&root).await?;
            }
            self.report();
        }
    }

    fn report(&self) {
        let (left, total) = (self.backlog.len(), self.backlog_size);
        self.observer.status.update(|facts| {
            facts.backfill = (left > 0).then_some(Backfill {
                done: total - left,
                total,
            });
            facts.unreadable_sessions = self.unreadable.len();
            let at_work = self.faults.iter().filter(|(id, _)| {
                let has_op = self.at_work.contains(self.families.root_of(id))
                    && self.is_in_doubt(self.families.root_of(id));
                self.unreadable.contains_key(*id) && (self.running.contains(*id) || has_op)
            });
            facts.unreadable_work = at_work
                .map(|(id, fault)| (self.families.root_of(id).to_owned(), fault.clone()))
                .collect();
            facts.busy = !self.running.is_empty();
        });
    }

    fn sort(&mut self, signals: Vec<Signal>) -> Batch {
        let mut batch = Batch::default();
        for signal in signals {
            match signal {
                Signal::Session(session) => {
                    if session.running {
                        self.running.insert(session.id.clone());
                    }
                    self.families.add(session.clone());
                    self.hear(&session.id);
                    batch.sessions.push(session);
                }
                Signal::Running {
                    session_id,
                    running,
                } => {
                    self.hear(&session_id);
                    if running {
                        self.running.insert(session_id)
                    } else {
                        self.running.remove(&session_id)
                    };
                }
                Signal::Logged { session_id, event } => {
                    self.sort_event(session_id, event, &mut batch)
                }
                Signal::Moved { session_id, seq } => {
                    if seq
                        .zip(self.next_seq.get(&session_id))
                        .is_none_or(|(seq, next)| seq >= *next)
                    {
                        self.fall_behind(session_id);
                    }
                }
                Signal::Text { session_id, text } => {
                    batch.text.entry(session_id).or_default().push_str(&text)
                }
                Signal::Asked(ask) => batch.asks.push(ask),
                Signal::Archived(ids) => batch.archived = Some(ids),
            }
        }
        batch
    }

    fn sort_event(&mut self, session_id: String, event: Event, batch: &mut Batch) {
        if let Kind::Text(text) = &event.kind {
            batch
                .text
                .entry(session_id.clone())
                .or_default()
                .push_str(text);
        }
        // A subagent's turn is attributed from its parent's log, which may be lagging on another stream.
        let needs_parent = matches!(event.kind, Kind::TurnStarted(_))
            && self.families.root_of(&session_id) != session_id;
        match self.next_seq.get_mut(&session_id) {
            Some(next) if event.seq < *next => return,
            Some(next) if event.seq == *next && !needs_parent => *next += 1,
            _ => return self.fall_behind(session_id),
        }
        self.count_if_unknown(&event);
        if event.kind.matters() {
            self.hear(&session_id);
            if matches!(event.kind, Kind::TurnEnded(_)) {
                self.unsettled
                    .insert(self.families.root_of(&session_id).to_owned());
            }
            match batch.logs.last_mut().filter(|(id, _)| *id == session_id) {
                Some((_, events)) => events.push(event),
                None => batch.logs.push((session_id, vec![event])),
            }
        }
    }

    fn count_if_unknown(&self, event: &Event) {
        if let Kind::Unknown(name) = &event.kind {
            self.observer.upstream.anomalies.count_unknown_event(name);
        }
    }

    fn fall_behind(&mut self, session_id: String) {
        self.next_seq.remove(&session_id);
        self.behind.entry(session_id).or_insert_with(Instant::now);
    }

    fn hear(&mut self, session_id: &str) {
        self.heard
            .insert(self.families.root_of(session_id).to_owned(), Instant::now());
    }

    async fn store(
        &mut self,
        Batch {
            sessions,
            archived,
            logs,
            asks,
            text,
        }: Batch,
    ) -> Result<(), Failure> {
        let ledger = &self.observer.ledger;
        // Before the write, in which the turn that the text belongs to may end.
        let mut unplaced = self.stream(text).await?;
        if !(sessions.is_empty() && archived.is_none() && logs.is_empty() && asks.is_empty()) {
            let early = ledger.write(move |db| {
                sessions
                    .iter()
                    .try_for_each(|session| db.add_session(session))?;
                archived.map_or(Ok(()), |ids| db.set_archived(&ids))?;
                logs.iter()
                    .try_for_each(|(session_id, events)| db.read_log(session_id, events, false))?;
                asks.into_iter()
                    .filter_map(|ask| {
                        db.ask(&ask)
                            .map(|found| (!found).then_some(ask))
                            .transpose()
                    })
                    .collect()
            });
            let early: Vec<Ask> = early.await?;
            early
                .iter()
                .for_each(|ask| self.fall_behind(ask.session_id.clone()));
            self.early_asks.extend(early);
        }
        if !unplaced.is_empty() {
            self.catch_up_behind().await?;
            unplaced.retain(|id, _| self.running.contains(id));
            self.stream(unplaced).await?;
        }
        Ok(())
    }

    /// Passes live text on to whoever listens. Returns the text of sessions that are in no turn that we know of.
    async fn stream(
        &self,
        mut text: HashMap<String, String>,
    ) -> Result<HashMap<String, String>, Failure> {
        text.retain(|id, _| {
            self.observer.output.receiver_count() > 0 && self.families.root_of(id) == id
        });
        if text.is_empty() {
            return Ok(text);
        }
        let output = self.observer.output.clone();
        let unplaced = self.observer.ledger.read(move |db| {
            let mut unplaced = HashMap::new();
            for (session_id, text) in text {
                match db.op_in_turn(&session_id)? {
                    // The last listener may just have left.
                    Some(op_id) => drop(output.send(Output {
                        op_id,
                        session_id,
                        text,
                    })),
                    None => drop(unplaced.insert(session_id, text)),
                }
            }
            Ok(unplaced)
        });
        Ok(unplaced.await?)
    }

    async fn catch_up_behind(&mut self) -> Result<(), Failure> {
        let unannounced = |(id, since): (&String, &Instant)| {
            self.families.get(id).is_none() && since.elapsed() > ANNOUNCEMENT_DELAY
        };
        if self.behind.iter().any(unannounced) || self.relist_at < Instant::now() {
            self.relist().await?;
        }
        let known = self
            .behind
            .extract_if(|id, _| self.families.get(id).is_some());
        let roots: HashSet<_> = known
            .map(|(id, _)| self.families.root_of(&id).to_owned())
            .collect();
        for root in roots {
            self.catch_up(&root).await?;
        }
        let asks: Vec<_> = self
            .early_asks
            .extract_if(.., |ask| self.next_seq.contains_key(&ask.session_id))
            .collect();
        if !asks.is_empty() {
            // What the whole log has no open call for was answered in the meantime.
            self.observer
                .ledger
                .write(move |db| asks.iter().try_for_each(|ask| db.ask(ask).map(drop)))
                .await?;
        }
        Ok(())
    }

    async fn relist(&mut self) -> Result<(), Failure> {
        let began = Instant::now();
        let sessions = self.client.sessions().await?;
        // A list can be tens of megabytes. This keeps it under half a percent of dsh's time.
        self.relist_at = Instant::now() + RELIST_EVERY.max(began.elapsed() * 200);
        for session in &sessions {
            if self.families.get(&session.id).is_none() {
                self.families.add(session.clone());
                self.fall_behind(session.id.clone());
            }
        }
        self.behind.retain(|id, _| self.families.get(id).is_some());
        self.families
            .retain(&sessions.iter().map(|session| session.id.as_str()).collect());
        self.unreadable
            .retain(|id, _| self.families.get(id).is_some());
        Ok(self
            .observer
            .ledger
            .write(move |db| db.list_sessions(&sessions))
            .await?)
    }

    /// Brings a family's logs up to date, after those that it was forked from, whose events it must not count again.
    async fn catch_up(&mut self, root: &str) -> Result<(), Failure> {
        for root in self.families.lineage(root) {
            if !self.is_current(&root) {
                self.read_history(&root, false).await?;
            }
        }
        Ok(())
    }

    fn is_stale(&self, session: &Session) -> bool {
        let resting = self
            .unreadable
            .get(&session.id)
            .is_some_and(|(_, retry_at)| Instant::now() < *retry_at);
        !self.next_seq.contains_key(&session.id) && !resting
    }

    fn is_current(&self, root: &str) -> bool {
        !self
            .families
            .members(root)
            .into_iter()
            .any(|member| self.is_stale(member))
    }

    /// Whether part of a family's history is missing for now.
    fn is_in_doubt(&self, root: &str) -> bool {
        let mut failures = self
            .families
            .members(root)
            .into_iter()
            .filter_map(|member| self.unreadable.get(&member.id));
        failures.any(|(failures, _)| *failures < TRIES_BEFORE_DAMAGED)
    }

    /// Reads the family's stale and running sessions, and with `root_too` its root in any case. Returns whether
    /// anything was new.
    async fn read_history(&mut self, root: &str, root_too: bool) -> Result<bool, Failure> {
        let wanted = |it: &&Session| {
            self.is_stale(it)
                || self.next_seq.contains_key(&it.id)
                    && (self.running.contains(&it.id) || root_too && it.id == root)
        };
        let members: Vec<_> = self
            .families
            .members(root)
            .into_iter()
            .filter(wanted)
            .cloned()
            .collect();
        let mut logs = Vec::new();
        // Subagents are fetched first and read last, so that a parent's log is never older than theirs.
        for session in members.into_iter().rev() {
            let id = session.id.clone();
            let mark = self.observer.ledger.read(move |db| db.mark(&id)).await?;
            match self.client.history(&session, mark).await {
                Ok(history) => {
                    self.unreadable.remove(&session.id);
                    self.faults.remove(&session.id);
                    history
                        .events
                        .iter()
                        .for_each(|event| self.count_if_unknown(event));
                    self.next_seq.insert(session.id.clone(), history.next_seq);
                    logs.extend((!history.events.is_empty()).then_some((session.id, history)));
                }
                Err(error) if error.is_outage() => return Err(error.into()),
                Err(error) => {
                    self.next_seq.remove(&session.id);
                    // 0.2.1 refuses, for good, the log of every subagent that 0.1.0 ran.
                    let lasting = session.is_subagent
                        && !self.running.contains(&session.id)
                        && matches!(error, dsh::Error::Refused { .. });
                    let cause = format!(
                        "the history of the session {} cannot be read: {error}",
                        session.id
                    );
                    let fault = Fault {
                        state: State::Unobserved,
                        cause,
                        since: tokio::time::Instant::now(),
                    };
                    self.faults.entry(session.id.clone()).or_insert(fault);
                    let first = if lasting { TRIES_BEFORE_DAMAGED } else { 0 };
                    let failures = self
                        .unreadable
                        .get(&session.id)
                        .map_or(first, |(failures, _)| *failures);
                    let retry_at = Instant::now() + Duration::from_secs(1 << failures.min(12));
                    if self
                        .unreadable
                        .insert(session.id.clone(), (failures + 1, retry_at))
                        .is_none()
                    {
                        tracing::warn!(
                            session = session.id,
                            "cannot read a session's history: {error}"
                        );
                    }
                }
            }
        }
        self.unsettled.insert(root.to_owned());
        if logs.is_empty() {
            return Ok(false);
        }
        self.hear(root);
        let read = self.observer.ledger.write(move |db| {
            logs.iter()
                .rev()
                .try_for_each(|(id, history)| db.read_log(id, &history.events, history.from_start))
        });
        Ok(read.await.map(|()| true)?)
    }

    async fn settle(&mut self) -> Result<(), Failure> {
        let (mut current, stale): (Vec<_>, Vec<_>) = take(&mut self.unsettled)
            .into_iter()
            .partition(|root| self.is_current(root));
        self.behind
            .extend(stale.into_iter().map(|root| (root, Instant::now())));
        current.retain(|root| !self.is_in_doubt(root));
        if current.is_empty() {
            return Ok(());
        }
        let settle = self.observer.ledger.write(move |db| {
            current
                .iter()
                .try_for_each(|root| db.settle(root, false).map(drop))
        });
        Ok(settle.await?)
    }

    /// Ends the ops that only silence can end: those with a subagent or a goal, and those that dsh died in.
    async fn settle_idle(&mut self) -> Result<(), Failure> {
        self.heard.retain(|_, at| at.elapsed() < QUIET);
        let busy: HashSet<_> = self
            .running
            .iter()
            .map(|id| self.families.root_of(id).to_owned())
            .collect();
        let mut quiet = self
            .observer
            .ledger
            .read(|db| db.sessions_at_work())
            .await?;
        self.at_work = quiet.iter().cloned().collect();
        quiet.retain(|root| !busy.contains(root) && !self.heard.contains_key(root));
        for root in quiet {
            self.hear(&root);
            if self.read_history(&root, true).await? || self.is_in_doubt(&root) {
                continue;
            }
            for Abandoned {
                session_id,
                message_id,
            } in self
                .observer
                .ledger
                .write(move |db| db.settle(&root, true))
                .await?
            {
                if let Err(error) = self.client.unqueue(&session_id, &message_id).await {
                    tracing::warn!(
                        session = session_id,
                        "an ended op's prompt is still in dsh's queue: {error}"
                    );
                }
            }
        }
        Ok(())
    }
}
