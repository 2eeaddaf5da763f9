//! All checkpoints, in one SQLite file beside the ledger.
//!
//! It stores and loads, and decides nothing. A write outlives a kill of the gateway, and after
//! [`Store::sync`] a loss of power too.

mod blobs;
mod space;
#[cfg(test)]
mod tests;
mod trees;
mod worktrees;
mod writers;

use std::path::{Path, PathBuf};

use anyhow::ensure;
use parking_lot::{Mutex, RecursiveRwLock, RecursiveRwLockReadGuard};
use rusqlite::{
    Connection, Result, ToSql,
    types::{Assign, FromSql, FromSqlResult, ValueRef},
};

pub use self::{
    blobs::Packed,
    space::Holder,
    writers::{Gap, NewEdit, Role, StoredEdit, Writer},
};
use super::faults;
use crate::{
    config::DataDir,
    ledger::Sql,
    platform::{self, files},
};

const FORMAT: u32 = 1;
const FILE: &str = "checkpoints.sqlite";
/// A large scan makes the log grow, and it is cut back to this.
const SETTINGS: &str =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;
    PRAGMA journal_size_limit = 1048576; PRAGMA secure_delete = FAST";

pub struct Store {
    file: PathBuf,
    /// Opened on first use, so that a full disk fails a step's record and not the gateway's start.
    connection: Mutex<Option<Connection>>,
    /// Shared while blobs are in hand that no row names yet, and held alone to delete unnamed ones.
    /// With this kind, a step does not queue behind a sweep that is waiting for a long scan.
    unnamed_blobs: RecursiveRwLock<()>,
}

/// The store inside one transaction.
#[derive(Clone, Copy)]
pub struct Tables<'a>(Sql<'a>);

impl Store {
    pub fn new(data: &DataDir) -> Self {
        Self {
            file: data.join(FILE),
            connection: Mutex::default(),
            unnamed_blobs: RecursiveRwLock::default(),
        }
    }

    pub fn exists(&self) -> bool {
        self.file.exists()
    }

    /// No blob is deleted while this lives.
    pub fn keep_blobs(&self) -> RecursiveRwLockReadGuard<'_, ()> {
        self.unnamed_blobs.read()
    }

    pub fn read<T>(&self, work: impl FnOnce(Tables) -> Result<T>) -> anyhow::Result<T> {
        self.connected(|connection| work(Tables(Sql::on(connection))))
    }

    pub fn write<T>(&self, work: impl FnOnce(Tables) -> Result<T>) -> anyhow::Result<T> {
        faults::before_writing()?;
        self.connected(|connection| {
            let transaction = connection.transaction()?;
            let value = work(Tables(Sql::on(&transaction)))?;
            transaction.commit()?;
            Ok(value)
        })
    }

    pub fn sync(&self) -> anyhow::Result<()> {
        self.connected(|connection| connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)"))
    }

    /// Gives its cache back. The next use opens it again.
    pub fn close(&self) {
        self.connection.lock().take();
    }

    fn connected<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> anyhow::Result<T> {
        let mut slot = self.connection.lock();
        let connection = match &mut *slot {
            Some(connection) => connection,
            None => slot.insert(open(&self.file)?),
        };
        Ok(work(connection)?)
    }
}

fn open(file: &Path) -> anyhow::Result<Connection> {
    if !file.exists() {
        platform::create_private_file(file)?;
    }
    let connection = Connection::open(file)?;
    connection.set_prepared_statement_cache_capacity(64);
    let format: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(format <= FORMAT, message!("checkpoints-too-new"));
    if format == 0 {
        let schema = include_str!("schema.sql");
        connection.execute_batch(&format!(
            "PRAGMA auto_vacuum = FULL; BEGIN; {schema} PRAGMA user_version = {FORMAT}; COMMIT"
        ))?;
    }
    connection.execute_batch(SETTINGS)?;
    Ok(connection)
}

/// A column that holds a path.
struct PathBytes<P>(P);

impl<P: AsRef<Path>> ToSql for PathBytes<P> {
    fn to_sql(&self, to: Assign) -> Result<()> {
        files::path_to_bytes(self.0.as_ref()).to_sql(to)
    }
}

impl FromSql for PathBytes<PathBuf> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Ok(Self(files::path_from_bytes(value.as_blob()?)))
    }
}
