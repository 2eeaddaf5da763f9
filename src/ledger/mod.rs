//! The ledger: one SQLite file, touched only off the async threads.
//!
//! Besides storing and loading, it prices each request and queues each notice for its targets. It
//! may use `model`, `lifecycle` and `tariff`. Each table has a file here, and is reached from [`Db`].

mod approvals;
mod background;
mod changes;
mod deferred;
mod devices;
mod entries;
mod error;
pub mod file;
mod holds;
mod loans;
mod meta;
mod notices;
mod ops;
mod orders;
mod requests;
mod rounds;
mod sessions;
mod shares;
mod spend;
mod sql;
mod stored;
#[cfg(test)]
mod tests;
mod turns;
mod usage;

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::watch;

use self::deferred::Deferred;
pub use self::{
    entries::Place,
    error::Error,
    notices::{Delivery, Subscription},
    ops::{NewOp, OpFilter},
    orders::Receipt,
    requests::StoredRequest,
    sessions::StoredSession,
    sql::{Json, Sql},
    turns::StoredTurn,
};
use crate::{
    lifecycle::{OpKey, OpState},
    tariff::Tariffs,
};

/// What work inside a transaction returns.
pub type Result<T> = rusqlite::Result<T>;
type Outcome<T> = std::result::Result<T, Error>;

/// More are opened whenever all are busy. Each keeps a page cache, so few stay open.
const IDLE_READERS: usize = 3;

#[derive(Clone)]
pub struct Ledger(Arc<Shared>);

struct Shared {
    path: PathBuf,
    terms: Mutex<Terms>,
    /// Opened on first use and again after a failure, so that a disk that comes back is picked up.
    writer: Mutex<Option<Connection>>,
    idle_readers: Mutex<Vec<Connection>>,
    /// Whether the file is in today's format, which it must be before it is read.
    is_migrated: AtomicBool,
    is_closed: AtomicBool,
    changes: watch::Sender<()>,
    news: watch::Sender<()>,
    /// Why writes fail, and since when.
    fault: Mutex<Option<(Instant, String)>>,
    /// The last [`Error::Statement`] that was logged, so that a loop does not flood the log.
    logged_error: Mutex<String>,
    deferred: Deferred,
}

/// What the settings say of prices and notices. A transaction sees one state of them.
#[derive(Clone)]
struct Terms {
    tariffs: Arc<Tariffs>,
    subscriptions: Arc<[Subscription]>,
}

impl Terms {
    fn new(tariffs: Tariffs, subscriptions: Vec<Subscription>) -> Self {
        Self {
            tariffs: tariffs.into(),
            subscriptions: subscriptions.into(),
        }
    }

    fn db<'a>(&'a self, connection: &'a Connection) -> Db<'a> {
        Db {
            sql: Sql(connection),
            tariffs: &self.tariffs,
            subscriptions: &self.subscriptions,
            deferred: None,
        }
    }
}

/// The ledger inside one transaction.
#[derive(Clone, Copy)]
pub struct Db<'a> {
    /// For `search`, whose tables are its own.
    pub sql: Sql<'a>,
    pub tariffs: &'a Tariffs,
    subscriptions: &'a [Subscription],
    /// For a read. A write stores these first.
    deferred: Option<&'a Deferred>,
}

impl<'a> Db<'a> {
    pub fn approvals(self) -> approvals::Approvals<'a> {
        approvals::Approvals(self.sql)
    }

    pub fn background(self) -> background::BackgroundWork<'a> {
        background::BackgroundWork(self.sql)
    }

    pub fn changes(self) -> changes::ChangeRecords<'a> {
        changes::ChangeRecords(self.sql)
    }

    pub fn folders(self) -> changes::Folders<'a> {
        changes::Folders(self.sql)
    }

    pub fn holds(self) -> holds::Holds<'a> {
        holds::Holds(self.sql)
    }

    pub fn loans(self) -> loans::Loans<'a> {
        loans::Loans(self.sql)
    }

    pub fn meta(self) -> meta::Meta<'a> {
        meta::Meta(self.sql)
    }

    pub fn devices(self) -> devices::Devices<'a> {
        devices::Devices(self.sql)
    }

    pub fn audit(self) -> devices::Audit<'a> {
        devices::Audit(self.sql)
    }

    pub fn entries(self) -> entries::Entries<'a> {
        entries::Entries(self.sql)
    }

    pub fn notices(self) -> notices::Notices<'a> {
        notices::Notices(self.sql, self.subscriptions)
    }

    pub fn ops(self) -> ops::Ops<'a> {
        ops::Ops(self.sql, self.deferred)
    }

    pub fn orders(self) -> orders::Orders<'a> {
        orders::Orders(self.sql)
    }

    pub fn requests(self) -> requests::Requests<'a> {
        requests::Requests(self.sql, self.tariffs)
    }

    pub fn rounds(self) -> rounds::RoundRecords<'a> {
        rounds::RoundRecords(self.sql)
    }

    pub fn sessions(self) -> sessions::Sessions<'a> {
        sessions::Sessions(self.sql)
    }

    pub fn turns(self) -> turns::Turns<'a> {
        turns::Turns(self.sql)
    }

    pub fn usage(self) -> usage::Totals<'a> {
        usage::Totals(self.sql, self.tariffs)
    }
}

/// A panic is passed on, so that the owner of the calling task learns of it.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Outcome<T> + Send + 'static,
) -> Outcome<T> {
    match tokio::task::spawn_blocking(work).await {
        Ok(outcome) => outcome,
        Err(failure) if failure.is_panic() => std::panic::resume_unwind(failure.into_panic()),
        Err(_) => Err(Error::Closed),
    }
}

/// Reads the whole file, and changes nothing in it.
pub async fn verify(path: PathBuf) -> Outcome<()> {
    off_thread(move || file::verify(&path)).await
}

impl Ledger {
    /// Refuses a ledger that is lost, damaged or too new, or that its migration fails on. A full
    /// disk is only a [`Ledger::fault`].
    pub async fn open(
        path: &Path,
        tariffs: Tariffs,
        subscriptions: Vec<Subscription>,
    ) -> Outcome<Self> {
        match verify(path.to_owned()).await {
            Ok(()) | Err(Error::Unavailable(_)) => {}
            Err(error) => return Err(error),
        }
        let ledger = Self(Arc::new(Shared {
            path: path.to_owned(),
            terms: Terms::new(tariffs, subscriptions).into(),
            writer: Mutex::default(),
            idle_readers: Mutex::default(),
            is_migrated: AtomicBool::new(false),
            is_closed: AtomicBool::new(false),
            changes: watch::Sender::new(()),
            news: watch::Sender::new(()),
            fault: Mutex::default(),
            logged_error: Mutex::default(),
            deferred: Deferred::default(),
        }));
        match ledger.write(|_| Ok(())).await {
            Ok(()) => {}
            Err(error @ Error::Statement(_)) => return Err(error),
            Err(error) => tracing::warn!("{error}"),
        }
        Ok(ledger)
    }

    pub fn tariffs(&self) -> Arc<Tariffs> {
        self.0.terms().tariffs
    }

    /// Takes new settings, and prices what it has by them.
    pub async fn follow(&self, tariffs: Tariffs, subscriptions: Vec<Subscription>) {
        *self.0.terms.lock() = Terms::new(tariffs, subscriptions);
        // A writer that fails is opened again, which does the same.
        let _ = self.write(|db| db.requests().follow_tariffs()).await;
        self.0.announce(Write::News);
    }

    /// Why the file could not be written, until a write succeeds.
    pub fn fault(&self) -> Option<String> {
        self.lasting_fault().map(|(_, cause)| cause)
    }

    /// The same, with how long writes have been failing.
    pub fn lasting_fault(&self) -> Option<(Duration, String)> {
        self.0
            .fault
            .lock()
            .clone()
            .map(|(since, cause)| (since.elapsed(), cause))
    }

    /// Has reads show a state that could not be written. `store` runs before the next write.
    pub fn defer(
        &self,
        op: OpKey,
        state: OpState,
        store: impl Fn(Db) -> Result<()> + Send + Sync + 'static,
    ) {
        self.0.deferred.add(op, state, Arc::new(store));
        self.0.announce(Write::News);
    }

    /// Fires after every write that changed something, and when writes begin to fail.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.0.changes.subscribe()
    }

    /// The same, except after [`Self::write_routine`].
    pub fn news(&self) -> watch::Receiver<()> {
        self.0.news.subscribe()
    }

    /// Runs `work` in one transaction, which is on disk when this returns.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(Db) -> Result<T> + Send + 'static,
    ) -> Outcome<T> {
        self.write_as(Write::News, work).await
    }

    /// For what is written at intervals and shown nowhere, so that no page loads again for it.
    pub async fn write_routine(
        &self,
        work: impl FnOnce(Db) -> Result<()> + Send + 'static,
    ) -> Outcome<()> {
        self.write_as(Write::Routine, work).await
    }

    async fn write_as<T: Send + 'static>(
        &self,
        kind: Write,
        work: impl FnOnce(Db) -> Result<T> + Send + 'static,
    ) -> Outcome<T> {
        let shared = self.0.clone();
        let outcome = off_thread(move || shared.write(kind, work)).await;
        outcome.inspect_err(|error| self.0.log_statement_error(error))
    }

    /// Runs `work` on one consistent view. It waits neither for a write nor for another read.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(Db) -> Result<T> + Send + 'static,
    ) -> Outcome<T> {
        let shared = self.0.clone();
        let outcome = off_thread(move || shared.read(work)).await;
        outcome.inspect_err(|error| self.0.log_statement_error(error))
    }

    /// Looks again after every change, until `look` finds something.
    pub async fn until<T: Send + 'static>(
        &self,
        look: impl FnOnce(Db) -> Result<Option<T>> + Clone + Send + 'static,
    ) -> Outcome<T> {
        let mut changes = self.changes();
        loop {
            if let Some(found) = self.read(look.clone()).await? {
                return Ok(found);
            }
            // The sender is in `self`, so the channel cannot close.
            let _ = changes.changed().await;
        }
    }

    /// Rewrites the file, so that nothing deleted stays in its free pages.
    pub async fn scrub(&self) -> Outcome<()> {
        let shared = self.0.clone();
        let statements = "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)";
        off_thread(move || shared.with_writer(|writer| Ok(writer.execute_batch(statements)?))).await
    }

    /// Moves all that is in the `-wal` file into the ledger itself, and takes no more work.
    pub async fn close(&self) -> Outcome<()> {
        let shared = self.0.clone();
        off_thread(move || {
            let mut slot = shared.writer.lock();
            shared.is_closed.store(true, Ordering::SeqCst);
            shared.idle_readers.lock().clear();
            let writer = slot
                .take()
                .map_or_else(|| file::connect(&shared.path), Ok)?;
            Ok(writer.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
        })
        .await
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Write {
    News,
    Routine,
}

impl Shared {
    fn terms(&self) -> Terms {
        self.terms.lock().clone()
    }

    fn log_statement_error(&self, error: &Error) {
        let mut logged = self.logged_error.lock();
        if let Error::Statement(cause) = error
            && *cause != *logged
        {
            tracing::error!("{error}");
            logged.clone_from(cause);
        }
    }

    fn ensure_open(&self) -> Outcome<()> {
        if self.is_closed.load(Ordering::SeqCst) {
            Err(Error::Closed)
        } else {
            Ok(())
        }
    }

    fn read<T>(&self, work: impl FnOnce(Db) -> Result<T>) -> Outcome<T> {
        self.ensure_open()?;
        let look = |connection: &mut Connection| {
            let transaction = connection.transaction()?;
            work(Db {
                deferred: Some(&self.deferred),
                ..self.terms().db(&transaction)
            })
        };
        if !self.is_migrated.load(Ordering::SeqCst)
            && let Err(error) = self.with_writer(|_| Ok(()))
        {
            return Ok(look(&mut file::connect_frozen(&self.path).ok_or(error)?)?);
        }
        let idle = self.idle_readers.lock().pop();
        let mut reader = idle.map_or_else(|| file::connect(&self.path), Ok)?;
        let value = look(&mut reader)?;
        let mut idle = self.idle_readers.lock();
        if idle.len() < IDLE_READERS && self.ensure_open().is_ok() {
            idle.push(reader);
        }
        Ok(value)
    }

    fn announce(&self, kind: Write) {
        self.changes.send_replace(());
        if kind == Write::News {
            self.news.send_replace(());
        }
    }

    fn write<T>(&self, kind: Write, work: impl FnOnce(Db) -> Result<T>) -> Outcome<T> {
        self.with_writer(|writer| {
            let changes_before = writer.total_changes();
            let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let terms = self.terms();
            let stored = self.deferred.store(terms.db(&transaction))?;
            let value = work(terms.db(&transaction))?;
            transaction.commit()?;
            self.deferred.forget_first(stored);
            if writer.total_changes() != changes_before {
                *self.fault.lock() = None;
                self.announce(kind);
            }
            Ok(value)
        })
    }

    fn with_writer<T>(&self, work: impl FnOnce(&mut Connection) -> Outcome<T>) -> Outcome<T> {
        let mut slot = self.writer.lock();
        self.ensure_open()?;
        let writer = slot.take().map_or_else(|| self.open_writer(), Ok);
        let outcome = writer.and_then(|mut writer| {
            let value = work(&mut writer)?;
            *slot = Some(writer);
            Ok(value)
        });
        outcome.inspect_err(|error| {
            if matches!(error, Error::Statement(_)) {
                return;
            }
            let mut fault = self.fault.lock();
            if fault.is_none() {
                self.announce(Write::News);
            }
            let since = fault.take().map_or_else(Instant::now, |(since, _)| since);
            *fault = Some((since, error.to_string()));
        })
    }

    fn open_writer(&self) -> Outcome<Connection> {
        let mut writer = file::open_writer(&self.path)?;
        self.is_migrated.store(true, Ordering::SeqCst);
        let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let terms = self.terms();
        let db = terms.db(&transaction);
        db.requests().follow_tariffs()?;
        db.notices().forget_old()?;
        transaction.commit()?;
        Ok(writer)
    }
}

/// A ledger with no file and no threads, for tests of the rules.
#[cfg(test)]
pub struct InMemory(Connection, &'static Tariffs);

#[cfg(test)]
impl Default for InMemory {
    fn default() -> Self {
        static TARIFFS: std::sync::LazyLock<Tariffs> = std::sync::LazyLock::new(Tariffs::default);
        let connection = Connection::open_in_memory().unwrap();
        connection.set_prepared_statement_cache_capacity(128);
        file::create_tables(&connection).unwrap();
        // So that made-up logs of any date are news.
        connection.execute("DELETE FROM meta", []).unwrap();
        Self(connection, &TARIFFS)
    }
}

#[cfg(test)]
impl InMemory {
    pub fn db(&self) -> Db<'_> {
        Db {
            sql: Sql(&self.0),
            tariffs: self.1,
            subscriptions: &[],
            deferred: None,
        }
    }
}
