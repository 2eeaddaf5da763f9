//! The one error type that reaches clients.

use http::StatusCode;

use super::{Approval, ErrorCode, Message};

/// A refusal or failure: a stable code, and what happened and what to do about it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    pub status: StatusCode,
    pub code: ErrorCode,
    pub detail: Message,
    pub paths: Vec<String>,
    pub approval: Option<Box<Approval>>,
}

impl Problem {
    pub fn new(code: ErrorCode, detail: impl Into<Message>) -> Self {
        Self {
            status: code.status(),
            code,
            detail: detail.into(),
            paths: Vec::new(),
            approval: None,
        }
    }

    /// See [`Quote`](super::Quote).
    pub fn to_message(&self) -> Message {
        self.detail.clone()
    }
}
