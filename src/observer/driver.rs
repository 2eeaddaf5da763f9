//! One connection's worth of observing: does for the tracker what it cannot do itself.

use std::{convert::Infallible, time::Duration};

use tokio::time::Instant;

use super::{
    Failure, Observer, Output,
    source::Source,
    tracker::{Batch, LiveText, TICK, Tracker},
};
use crate::{
    books,
    dsh::Error,
    ledger::{self, Db},
    lifecycle::settle::Activity,
    model::{
        Session, SessionId, Time,
        log::{Ask, Event, History, Kind},
    },
};

/// The duration of an op that is interrupted is right to within this.
const NOTE_WORK_EVERY: Duration = Duration::from_secs(2);

pub struct Driver<'a, S> {
    observer: &'a Observer,
    source: S,
    tracker: Tracker,
}

impl<'a, S: Source> Driver<'a, S> {
    /// Returns once the ledger's view of every running session is current. Nothing may act on that
    /// view before.
    pub async fn begin(
        observer: &'a Observer,
        source: S,
        sessions: Vec<Session>,
    ) -> Result<Self, Failure> {
        let running = sessions.iter().filter(|session| session.running);
        observer
            .drafts
            .begin_midway(running.map(|session| session.id.clone()));
        let listed = sessions.clone();
        let dsh_started_at = observer.status.get().dsh_started_at;
        let at_work = observer.ledger.write(move |db| {
            if let Some(at) = dsh_started_at {
                db.meta().set_dsh_started_at(at)?;
            }
            db.sessions().set_listed(&listed)?;
            books::settling::sessions_at_work(db)
        });
        let tracker = Tracker::new(sessions, at_work.await?, Instant::now());
        let mut driver = Self {
            observer,
            source,
            tracker,
        };
        driver.catch_up_behind().await?;
        driver.report();
        Ok(driver)
    }

    pub async fn run(mut self) -> Result<Infallible, Failure> {
        let mut last_tick = Instant::now();
        let mut last_noted = last_tick;
        loop {
            let signals = self.source.signals(self.tracker.idle_time()).await?;
            self.observer.drafts.follow(&signals);
            let (batch, text) = self.tracker.sort(signals, Instant::now());
            // Before the batch is stored, in which the turn that the text belongs to may end.
            let unplaced = self.pass_on(text).await?;
            self.store(batch).await?;
            self.pass_on_late(unplaced).await?;
            // Only now has every subagent that the last catch-up could mention been announced.
            self.settle().await?;
            if last_tick.elapsed() >= TICK {
                self.settle_quiet().await?;
                last_tick = Instant::now();
            }
            if last_noted.elapsed() >= NOTE_WORK_EVERY {
                self.note_work().await?;
                last_noted = Instant::now();
            }
            self.catch_up_behind().await?;
            if let Some(root) = self.tracker.take_from_backlog() {
                self.catch_up(&root).await?;
            }
            self.report();
        }
    }

    async fn note_work(&self) -> Result<(), Failure> {
        let running = self.tracker.running();
        if !running.is_empty() {
            let note = move |db: Db| books::settling::note_at_work(db, &running, Time::now());
            self.observer.ledger.write_routine(note).await?;
        }
        Ok(())
    }

    fn report(&self) {
        let progress = self.tracker.progress();
        self.observer.status.update(|facts| {
            facts.backfill = progress.backfill;
            facts.unreadable_sessions = progress.unreadable_sessions;
            facts.unreadable_work = progress.unreadable_work;
            facts.busy = progress.busy;
        });
    }

    async fn store(&mut self, batch: Batch) -> Result<(), Failure> {
        if batch.is_empty() {
            return Ok(());
        }
        batch
            .logs
            .iter()
            .for_each(|(_, events)| self.count_unknown(events));
        for ask in self
            .observer
            .ledger
            .write(|db| store_batch(db, batch))
            .await?
        {
            self.tracker.defer(ask, Instant::now());
        }
        Ok(())
    }

    fn count_unknown(&self, events: &[Event]) {
        for event in events {
            if let Kind::Unknown(name) = &event.kind {
                self.observer.upstream.anomalies.count_unknown_event(name);
            }
        }
    }

    /// Gives live text to whoever listens. Returns that of sessions in no turn that we know of.
    async fn pass_on(&self, text: LiveText) -> Result<LiveText, Failure> {
        let listeners = self.observer.output.clone();
        if text.is_empty() || listeners.receiver_count() == 0 {
            return Ok(LiveText::new());
        }
        let unplaced = self.observer.ledger.read(move |db| {
            let mut unplaced = LiveText::new();
            for (session_id, text) in text {
                match books::view::op_in_turn(db, &session_id)? {
                    // The last listener may just have left.
                    Some(op_id) => drop(listeners.send(Output {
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

    async fn pass_on_late(&mut self, mut text: LiveText) -> Result<(), Failure> {
        if !text.is_empty() {
            self.catch_up_behind().await?;
            text.retain(|session_id, _| self.tracker.is_running(session_id));
            self.pass_on(text).await?;
        }
        Ok(())
    }

    async fn catch_up_behind(&mut self) -> Result<(), Failure> {
        let asked_at = Instant::now();
        if self.tracker.needs_list(asked_at) {
            let sessions = self.source.sessions().await?;
            self.tracker.listed(&sessions, asked_at, Instant::now());
            self.observer
                .ledger
                .write(move |db| db.sessions().set_listed(&sessions))
                .await?;
        }
        for root in self.tracker.take_behind(Instant::now()) {
            self.catch_up(&root).await?;
        }
        let asks = self.tracker.take_due_asks();
        if !asks.is_empty() {
            // What the whole log has no open call for was answered in the meantime.
            self.observer
                .ledger
                .write(|db| store_asks(db, asks))
                .await?;
        }
        Ok(())
    }

    async fn catch_up(&mut self, root: &SessionId) -> Result<(), Failure> {
        for root in self.tracker.stale_lineage(root, Instant::now()) {
            self.read_history(&root, false).await?;
        }
        Ok(())
    }

    /// Returns whether anything was new.
    async fn read_history(&mut self, root: &SessionId, root_too: bool) -> Result<bool, Failure> {
        let ledger = &self.observer.ledger;
        let mut logs = Vec::new();
        for session in self
            .tracker
            .sessions_to_fetch(root, root_too, Instant::now())
        {
            let id = session.id.clone();
            let mark = ledger.read(move |db| db.sessions().mark(&id)).await?;
            match self.source.history(&session, mark).await {
                Ok(history) => {
                    self.count_unknown(&history.events);
                    if history.events.is_empty() {
                        self.tracker.fetched(&session.id, history.next_seq);
                    } else {
                        logs.push((session, history));
                    }
                }
                Err(error) if error.is_outage() => return Err(error.into()),
                Err(error) => {
                    let was_refused = matches!(error, Error::Refused { .. });
                    if self.tracker.fetch_failed(
                        &session,
                        was_refused,
                        &error.to_message(),
                        Instant::now(),
                    ) {
                        tracing::warn!(session = %session.id, "cannot read a session's history: {error}");
                    }
                }
            }
        }
        let has_news = !logs.is_empty() && self.store_histories(logs).await?;
        self.tracker.family_fetched(root, has_news, Instant::now());
        Ok(has_news)
    }

    /// Returns whether they were stored. Logs that the ledger has no way to store count as
    /// unreadable, so that other families are still observed.
    async fn store_histories(&mut self, logs: Vec<(Session, History)>) -> Result<bool, Failure> {
        let fetched: Vec<_> = logs
            .iter()
            .map(|(session, history)| (session.clone(), history.next_seq))
            .collect();
        let parents_first = logs.into_iter().rev();
        let read_all = |db: Db| {
            for (session, history) in parents_first {
                books::read_log(db, &session.id, &history.events, history.from_start)?;
            }
            Ok(())
        };
        match self.observer.ledger.write(read_all).await {
            Ok(()) => {
                for (session, next_seq) in fetched {
                    self.tracker.fetched(&session.id, next_seq);
                }
                Ok(true)
            }
            Err(error @ ledger::Error::Statement(_)) => {
                let (why, now) = (error.to_string().into(), Instant::now());
                for (session, _) in fetched {
                    self.tracker.fetch_failed(&session, false, &why, now);
                }
                Ok(false)
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn settle(&mut self) -> Result<(), Failure> {
        for root in self.tracker.take_settleable(Instant::now()) {
            let settle =
                move |db: Db| books::settling::settle(db, &root, Activity::Recent, Time::now());
            self.observer.ledger.write(settle).await?;
        }
        Ok(())
    }

    /// Ends the ops that only silence can end: those with a subagent or a goal, and those that dsh
    /// died in.
    async fn settle_quiet(&mut self) -> Result<(), Failure> {
        let ledger = &self.observer.ledger;
        let at_work = ledger.read(books::settling::sessions_at_work).await?;
        for root in self.tracker.take_quiet(at_work, Instant::now()) {
            if self.read_history(&root, true).await? || self.tracker.is_in_doubt(&root) {
                continue;
            }
            let idle = root.clone();
            let abandoned = ledger
                .write(move |db| books::settling::settle(db, &idle, Activity::Idle, Time::now()));
            for prompt in abandoned.await? {
                if let Err(error) = self.source.unqueue(&root, &prompt).await {
                    tracing::warn!(session = %root, "an ended op's prompt is still in dsh's queue: {error}");
                }
            }
        }
        Ok(())
    }
}

/// Returns the asks that came before their calls.
fn store_batch(db: Db, batch: Batch) -> ledger::Result<Vec<Ask>> {
    for session in &batch.sessions {
        db.sessions().add(session)?;
    }
    if let Some(archived) = &batch.archived {
        db.sessions().set_archived(archived)?;
    }
    for (session_id, events) in &batch.logs {
        books::read_log(db, session_id, events, false)?;
    }
    store_asks(db, batch.asks)
}

/// Returns those for which the log has no open call.
fn store_asks(db: Db, asks: Vec<Ask>) -> ledger::Result<Vec<Ask>> {
    let mut unmatched = Vec::new();
    for ask in asks {
        if !books::approvals::ask(db, &ask, Time::now())? {
            unmatched.push(ask);
        }
    }
    Ok(unmatched)
}
