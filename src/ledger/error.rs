//! The ways in which the ledger fails, each with what to do about it.

use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};

use crate::model::{ErrorCode, Problem};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", t!("ledger-failed-check-free-space", cause = _0))]
    Unavailable(String),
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
