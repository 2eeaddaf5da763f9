//! The one error type that reaches clients.

use http::StatusCode;

use super::ErrorCode;

/// A refusal or failure: a stable code, and what happened and what to do about it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    pub status: StatusCode,
    pub code: ErrorCode,
    pub detail: String,
    pub paths: Vec<String>,
}

impl Problem {
    pub fn new(code: ErrorCode, detail: impl Into<String>) -> Self {
        Self {
            status: code.status(),
            code,
            detail: detail.into(),
            paths: Vec::new(),
        }
    }
}
