//! The ways in which the ledger fails, each with what to do about it.

use rusqlite::ErrorCode as Sqlite;

use crate::model::{ErrorCode, Problem};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The disk or another program is in the way, which may pass.
    #[error("{}", t!("ledger-failed-check-free-space", cause = _0))]
    Unavailable(String),
    /// One statement or one stored value is at fault. The same work would fail again, and other work
    /// goes on.
    #[error("{}", t!("ledger-statement-failed", cause = _0))]
    Statement(String),
    #[error(
        "{}", t!("ledger-has-format-from-newer", cause = _0)
    )]
    TooNew(u32),
    #[error("{}", t!("ledger-is-damaged", cause = _0, remedy = t!("stop-gateway-and-copy-backup")))]
    Damaged(String),
    #[error("{}", t!("ledger-is-missing-although-this-data", remedy = t!("stop-gateway-and-copy-backup")))]
    Missing,
    #[error("{}", t!("ledger-is-empty-as-copy", remedy = t!("stop-gateway-and-copy-backup")))]
    Empty,
    #[error("{}", t!("ledger-is-closed-since-gateway"))]
    Closed,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(Sqlite::DatabaseCorrupt | Sqlite::NotADatabase) => {
                Self::Damaged(error.to_string())
            }
            Some(
                Sqlite::DiskFull
                | Sqlite::SystemIoFailure
                | Sqlite::CannotOpen
                | Sqlite::ReadOnly
                | Sqlite::PermissionDenied
                | Sqlite::DatabaseBusy
                | Sqlite::FileLockingProtocolFailed
                | Sqlite::NoLargeFileSupport
                | Sqlite::OutOfMemory,
            ) => Self::Unavailable(error.to_string()),
            _ => Self::Statement(error.to_string()),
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
        let code = match error {
            Error::Statement(_) => ErrorCode::Internal,
            _ => ErrorCode::LedgerUnavailable,
        };
        Problem::new(code, error.to_string())
    }
}
