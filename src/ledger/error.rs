//! The ways in which the ledger fails, each with what to do about it.

use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};

use crate::{model::ErrorCode, problem::Problem};

const REMEDY: &str = "Stop the gateway and copy a backup to ledger.sqlite in the data folder, \
    deleting any ledger.sqlite-wal and -shm there. With no backup, start once with \
    `dsh-gateway --new-ledger`: what dsh's own logs have is read again, but callers, devices \
    and the spend of deleted sessions are gone";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the ledger failed: {0}. Check the free space and permissions of the data folder")]
    Unavailable(String),
    #[error(
        "the ledger has format {0}, from a newer dsh-gateway; upgrade, or use another data folder"
    )]
    TooNew(u32),
    #[error("the ledger is damaged: {0}. {REMEDY}")]
    Damaged(String),
    #[error("the ledger is missing, although this data folder had one. {REMEDY}")]
    Missing,
    #[error("the ledger is empty, as a copy made without its -wal file can be. {REMEDY}")]
    Empty,
    #[error("the ledger is closed, since the gateway is stopping")]
    Closed,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(DatabaseCorrupt | NotADatabase) => Self::Damaged(error.to_string()),
            _ => Self::Unavailable(error.to_string()),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Problem::new(ErrorCode::LedgerUnavailable, error.to_string())
    }
}
