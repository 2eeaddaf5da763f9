//! The ledger: one SQLite file, touched only off the async threads.

mod approvals;
mod devices;
mod import;
mod notices;
mod ops;
mod orders;
mod reader;
mod requests;
mod search;
mod sessions;
mod settle;
mod sql;
mod usage;
mod words;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::watch;

pub use self::{
    approvals::Claim,
    import::ImportedOp,
    notices::{Delivery, Subscription},
    ops::OpFilter,
    orders::{NewOrder, Order, Queued, Stopping},
    search::Query,
    settle::Abandoned,
};
use crate::{
    model::{ErrorCode, Time},
    problem::Problem,
    tariff::Tariffs,
};

/// Entry `n` takes a ledger from format `n` to `n + 1`. A released entry never changes.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];

type Result<T> = rusqlite::Result<T>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the ledger failed: {0}. Check the free space and permissions of the data folder")]
    Sql(#[from] rusqlite::Error),
    #[error(
        "the ledger has format {0}, from a newer dsh-gateway; upgrade, or use another data folder"
    )]
    TooNew(usize),
    #[error("the ledger is damaged: {0}")]
    Damaged(String),
    #[error("the ledger failed: {0}")]
    Crashed(#[from] tokio::task::JoinError),
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Problem::new(ErrorCode::LedgerUnavailable, error.to_string())
    }
}

#[derive(Clone)]
pub struct Ledger(Arc<Shared>);

struct Shared {
    path: PathBuf,
    tariffs: Tariffs,
    subscriptions: Vec<Subscription>,
    /// Opened on first use and again after a failure, so that a disk that comes back is picked up.
    writer: Mutex<Option<Connection>>,
    reader: Mutex<Option<Connection>>,
    changes: watch::Sender<()>,
    fault: Mutex<Option<String>>,
}

/// The ledger inside one transaction. Its methods are spread over this folder by subject.
pub struct Db<'a> {
    sql: &'a Connection,
    shared: &'a Shared,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    // A panic rolls its transaction back, which leaves the connection sound.
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Ledger {
    /// Only a format that we cannot read is an error: a full or unwritable disk is a [`Ledger::fault`].
    pub async fn open(
        path: &Path,
        tariffs: Tariffs,
        subscriptions: Vec<Subscription>,
    ) -> std::result::Result<Self, Error> {
        let ledger = Self(Arc::new(Shared {
            path: path.to_owned(),
            tariffs,
            subscriptions,
            writer: Mutex::default(),
            reader: Mutex::default(),
            changes: watch::Sender::new(()),
            fault: Mutex::default(),
        }));
        match ledger.write(|_| Ok(())).await {
            Err(error @ Error::TooNew(_)) => Err(error),
            _ => Ok(ledger),
        }
    }

    /// Checks a ledger file without changing it.
    pub async fn verify(path: PathBuf) -> std::result::Result<(), Error> {
        tokio::task::spawn_blocking(move || {
            let connection = connect(&path)?;
            pending_migrations(&connection)?;
            let verdict: String =
                connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            if verdict == "ok" {
                Ok(())
            } else {
                Err(Error::Damaged(verdict))
            }
        })
        .await?
    }

    pub fn tariffs(&self) -> &Tariffs {
        &self.0.tariffs
    }

    /// Why the last write failed, until one succeeds.
    pub fn fault(&self) -> Option<String> {
        lock(&self.0.fault).clone()
    }

    /// Fires after every write that changed something.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.0.changes.subscribe()
    }

    /// Runs `work` in one transaction, which is on disk when this returns.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Db) -> Result<T> + Send + 'static,
    ) -> std::result::Result<T, Error> {
        let shared = self.0.clone();
        tokio::task::spawn_blocking(move || {
            let mut slot = lock(&shared.writer);
            let result = shared.write(&mut slot, work);
            if let Err(error) = &result {
                *lock(&shared.fault) = Some(error.to_string());
                *slot = None;
            }
            result
        })
        .await?
    }

    /// Looks again after every change, until `look` finds something.
    pub async fn until<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Db) -> Result<Option<T>> + Clone + Send + 'static,
    ) -> std::result::Result<T, Error> {
        let mut changes = self.changes();
        loop {
            if let Some(found) = self.read(look.clone()).await? {
                return Ok(found);
            }
            // The sender is in `self`, so the channel cannot close.
            let _ = changes.changed().await;
        }
    }

    /// Runs `work` on one consistent view.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Db) -> Result<T> + Send + 'static,
    ) -> std::result::Result<T, Error> {
        let shared = self.0.clone();
        tokio::task::spawn_blocking(move || {
            let mut slot = lock(&shared.reader);
            let mut connection = slot.take().map_or_else(|| connect(&shared.path), Ok)?;
            let value = work(&Db {
                sql: &*connection.transaction()?,
                shared: &shared,
            })?;
            *slot = Some(connection);
            Ok(value)
        })
        .await?
    }
}

impl Shared {
    fn write<T>(
        &self,
        slot: &mut Option<Connection>,
        work: impl FnOnce(&Db) -> Result<T>,
    ) -> std::result::Result<T, Error> {
        let connection = match slot {
            Some(connection) => connection,
            None => slot.insert(self.open_writer()?),
        };
        let before = connection.total_changes();
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let value = work(&Db {
            sql: &transaction,
            shared: self,
        })?;
        transaction.commit()?;
        if connection.total_changes() != before {
            *lock(&self.fault) = None;
            self.changes.send_replace(());
        }
        Ok(value)
    }

    fn open_writer(&self) -> std::result::Result<Connection, Error> {
        let mut connection = connect(&self.path)?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON",
        )?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for migration in pending_migrations(&transaction)? {
            transaction.execute_batch(migration)?;
            transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        }
        let db = Db {
            sql: &transaction,
            shared: self,
        };
        db.run(
            "INSERT OR IGNORE INTO meta VALUES ('created_at', ?)",
            [Time::now()],
        )?;
        db.follow_tariffs()?;
        db.forget_old_notices()?;
        transaction.commit()?;
        Ok(connection)
    }
}

fn pending_migrations(
    connection: &Connection,
) -> std::result::Result<&'static [&'static str], Error> {
    let format =
        connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    MIGRATIONS.get(format..).ok_or(Error::TooNew(format))
}

fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(2))?;
    connection.set_prepared_statement_cache_capacity(96);
    Ok(connection)
}

#[cfg(test)]
mod tests;
