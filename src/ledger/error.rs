//! The ways in which the ledger fails, each with what to do about it.

use rusqlite::ErrorCode as Sqlite;

use crate::model::{ErrorCode, Problem};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The disk or another program is in the way, which may pass.
    #[error("{}", t!("ledger-unavailable", cause = _0))]
    Unavailable(String),
    /// One statement or one stored value is at fault. The same work would fail again, and other work
    /// goes on.
    #[error("{}", t!("ledger-statement-failed", cause = _0))]
    Statement(String),
    #[error(
        "{}", t!("ledger-too-new", cause = _0)
    )]
    TooNew(u32),
    #[error("{}", t!("ledger-damaged", cause = _0, remedy = t!("ledger-restore-remedy")))]
    Damaged(String),
    #[error("{}", t!("ledger-missing", remedy = t!("ledger-restore-remedy")))]
    Missing,
    #[error("{}", t!("ledger-empty", remedy = t!("ledger-restore-remedy")))]
    Empty,
    #[error("{}", t!("ledger-closed"))]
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
